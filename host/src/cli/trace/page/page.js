// The totals, the filters and the list of runs. The address's fragment names the open trace.

import { badge, button, duration, element, length, tone, when } from "./parts.js";
import { showTrace } from "./waterfall.js";

/**
 * @typedef {import("./parts.js").Summary} Summary
 * @typedef {{total: number, matching: number, statuses: Record<string, number>,
 *   blocks: Record<string, number>, workflows: string[], traces: Summary[]}} Overview
 */

/** @param {string} id */
const part = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

let guardrail = "";
/** @type {Summary[]} */
let listed = [];

/**
 * A loader of which only the latest request counts, however the answers are ordered.
 * @template T
 * @param {(answer: T) => void} show
 */
function loader(show) {
  let latest = 0;
  return async (/** @type {string} */ path) => {
    const request = ++latest;
    try {
      const response = await fetch(path);
      if (!response.ok) throw new Error(await response.text());
      const answer = await response.json();
      if (request !== latest) return;
      part("fault").textContent = "";
      show(answer);
    } catch (error) {
      part("fault").textContent = /** @type {Error} */ (error).message;
    }
  };
}

const loadOverview = loader(showOverview);
const loadTrace = loader((/** @type {import("./waterfall.js").Trace} */ trace) =>
  showTrace(part("trace"), trace),
);

function refresh() {
  const blocked = part("blocked").checked || guardrail ? "true" : "";
  const filter = {
    blocked,
    guardrail,
    workflow: part("workflow").value,
    group: part("group").value,
  };
  const chosen = Object.entries(filter).filter(([, value]) => value);
  return loadOverview(`api/traces?${new URLSearchParams(chosen)}`);
}

function openTrace() {
  const id = location.hash.slice(1) || listed[0]?.id;
  for (const link of part("runs").querySelectorAll("a")) {
    link.ariaCurrent = String(link.hash === `#${id}`);
  }
  if (id) loadTrace(`api/traces/${encodeURIComponent(id)}`);
}

/** @param {Overview} overview */
function showOverview({ total, matching, statuses, blocks, workflows, traces }) {
  part("totals").replaceChildren(
    figure("traces", total),
    ...["completed", "blocked", "failed"].map((status) => figure(status, statuses[status] ?? 0)),
  );
  showBlocks(blocks);

  const workflow = part("workflow").value;
  const options = workflows.map((name) => new Option(name, name, false, name === workflow));
  part("workflow").replaceChildren(new Option("All workflows", ""), ...options);

  listed = traces;
  part("runs").replaceChildren(...traces.map(run));
  if (matching === 0) {
    part("runs").append(note(total ? "No trace matches." : "Nothing yet. Try `banister run`."));
  } else if (matching > traces.length) {
    part("runs").append(note(`The newest ${traces.length} of ${matching.toLocaleString()}.`));
  }
  openTrace();
}

/** @param {string} text */
const note = (text) => element("p", "note", text);

/** @param {string} label @param {number} count */
function figure(label, count) {
  const number = element("strong", count ? tone(label) : "quiet", count.toLocaleString());
  return element("div", "", number, label);
}

/** @param {Record<string, number>} blocks */
function showBlocks(blocks) {
  const counts = Object.entries(blocks).sort(([, a], [, b]) => b - a);
  const rows = counts.map(([name, count]) => {
    const bar = element("i", "");
    bar.style.width = `${(100 * count) / counts[0][1]}%`;
    const toggle = () => {
      guardrail = guardrail === name ? "" : name;
      refresh();
    };
    const cells = [element("span", "clip", name), element("span", "meter", bar)];
    const row = button("block", toggle, ...cells, element("b", "", count.toLocaleString()));
    row.ariaPressed = String(guardrail === name);
    return row;
  });
  part("blocks").replaceChildren(...(rows.length ? rows : [note("Nothing was blocked.")]));
}

/** @param {Summary} trace */
function run(trace) {
  const chips = new Map(
    trace.objections.map(({ guardrail, verdict }) => [
      `${guardrail} ${verdict}`,
      element("span", `chip ${tone(verdict)}`, guardrail),
    ]),
  );
  const link = element(
    "a",
    "run",
    element("strong", "clip", trace.workflow_name),
    badge(trace.status),
    element("span", "clip", when(trace.started_at), ...chips.values()),
    element("span", "time", duration(length(trace))),
  );
  link.setAttribute("href", `#${trace.id}`);
  return link;
}

part("filters").addEventListener("input", refresh);
part("refresh").addEventListener("click", refresh);
addEventListener("hashchange", openTrace);
refresh();
