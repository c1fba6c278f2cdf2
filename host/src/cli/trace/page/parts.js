// Small pieces that the list and the waterfall share.

/**
 * @typedef {{guardrail: string, stage: string, verdict: string, triggered: boolean}} Objection
 * @typedef {{started_at: string, ended_at: string}} Period
 * @typedef {Period & {id: string, workflow_name: string, group_id: string | null, status: string,
 *   objections: Objection[]}} Summary
 */

/**
 * Strings become text nodes, so nothing that was recorded is ever read as markup.
 * @param {string} tag
 * @param {string} classes
 * @param {(Node | string)[]} children
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

/**
 * @param {string} classes
 * @param {() => void} act
 * @param {(Node | string)[]} children
 */
export function button(classes, act, ...children) {
  const made = element("button", classes, ...children);
  made.addEventListener("click", act);
  return made;
}

/** @type {Record<string, string>} */
const TONES = {
  completed: "good",
  allow: "good",
  blocked: "stop",
  tripwire: "stop",
  reject: "stop",
  failed: "fault",
  redact: "warn",
  monitor: "warn",
  denied: "warn",
};

/** The class that colours a status or a verdict. @param {string} outcome */
export const tone = (outcome) => TONES[outcome] ?? "quiet";

/** @param {string} outcome */
export const badge = (outcome) => element("span", `badge ${tone(outcome)}`, outcome);

/** Microseconds since the epoch, of which `Date` alone keeps too few. @param {string} time */
export const micros = (time) => Date.parse(time) * 1000 + Number(time.slice(23, 26));

/** @param {Period} period */
export const length = (period) => Math.max(0, micros(period.ended_at) - micros(period.started_at));

/** @param {number} microseconds */
export function duration(microseconds) {
  const rounded = Number(microseconds.toPrecision(3));
  if (rounded < 1e3) return `${Math.round(rounded)} µs`;
  return rounded < 1e6 ? `${rounded / 1e3} ms` : `${rounded / 1e6} s`;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} time */
export const when = (time) => CLOCK.format(new Date(time));
