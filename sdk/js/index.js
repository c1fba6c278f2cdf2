// Write guardrails, tools and hooks for Banister. plugin.js exports one of `guardrail(…)`,
// `tools(…)` and `hook(…)` as its default.
//
// "banister/host" works only inside the sandbox. This module works anywhere, so plain unit tests
// can call a plugin's functions. For HTTP, use `fetch`.

/**
 * What a guardrail is asked to judge.
 * @typedef {object} Subject
 * @property {string} text The messages' text, or a JSON payload decoded as `key: value` lines.
 * @property {"input" | "output" | "tool_input" | "tool_output"} stage
 * @property {string} agent
 * @property {string} [tool] The tool's name, at the two tool stages.
 */

/**
 * `subject.text.slice(start, end)`, which the host replaces with `[LABEL]`.
 * @typedef {object} Finding
 * @property {number} start
 * @property {number} end
 * @property {string} label Up to 40 of A-Z, 0-9 and _.
 */

/**
 * A guardrail's answer. Make one with `allow`, `redact`, `reject` or `tripwire`.
 * @typedef {object} Verdict
 * @property {"allow" | "redact" | "reject" | "tripwire"} action
 * @property {Finding[]} findings
 * @property {string} [message]
 * @property {unknown} [info] Any JSON worth auditing. Keep the matched text out of it.
 */

/**
 * A step of a run.
 * @typedef {object} Event
 * @property {"agent_start" | "agent_end" | "tool_start" | "tool_end" | "handoff"} kind
 * @property {string} agent
 * @property {string} [tool]
 * @property {string} [callId]
 * @property {boolean} [succeeded] For `tool_end`: whether the tool returned a result.
 * @property {string} [target] For `handoff`: the agent that takes over.
 * @property {unknown} [arguments] For `handoff`: what the model passed with it.
 */

/**
 * A JSON Schema for each key of an object. A key is required unless its schema has a `default`.
 * @typedef {Record<string, { default?: unknown, [keyword: string]: unknown }>} Fields
 */

/** @typedef {{ string: string, integer: number, number: number, boolean: boolean }} Simple */

/**
 * The object that some `Fields` describe.
 * @template {Fields} F
 * @typedef {{ [K in keyof F]: F[K]["type"] extends keyof Simple ? Simple[F[K]["type"]] : any }} Values
 */

/**
 * @template {Fields} C
 * @typedef {object} Guardrail
 * @property {C} [config] The keys of the operator's `config` table.
 * @property {boolean} [confidential] It keeps data from leaving, so it runs before the model.
 * @property {number} [reach] Lets answers stream: the most words that a decision can depend on.
 * @property {(subject: Subject, config: Values<C>) => Verdict | Promise<Verdict>} check
 */

/**
 * The model reads a string result as it is, any other as JSON, and an exception as its message.
 * @template {Fields} P
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {P} [parameters]
 * @property {(values: Values<P>, config: any) => unknown} run
 */

/**
 * The run waits for `onEvent`, and an exception fails the run.
 * @template {Fields} C
 * @typedef {object} Hook
 * @property {C} [config] The keys of the operator's `config` table.
 * @property {(event: Event, config: Values<C>) => void | Promise<void>} onEvent
 */

/**
 * A plugin that checks what enters or leaves an agent or a tool.
 * @template {Fields} const C
 * @param {Guardrail<C>} definition
 */
export const guardrail = (definition) => ({ kind: "guardrail", ...definition });

/**
 * A plugin of functions that a model may call.
 * @param {Tool<any>[]} list
 * @param {{ config?: Fields }} [options] The keys of the operator's `config` table.
 */
export const tools = (list, options) => ({ kind: "tool", list, ...options });

/**
 * One of a plugin's `tools`, with its arguments typed by its `parameters`.
 * @template {Fields} const P
 * @param {Tool<P>} definition
 */
export const tool = (definition) => definition;

/**
 * A plugin that hears of each step of a run.
 * @template {Fields} const C
 * @param {Hook<C>} definition
 */
export const hook = (definition) => ({ kind: "hook", ...definition });

/**
 * A finding for each match of `pattern`, or for one group of each.
 * @param {RegExp} pattern It needs the flag `g`, and `d` too for a group.
 * @param {string} text
 * @param {string} label
 * @param {number | string} [group]
 * @returns {Finding[]}
 */
export function find(pattern, text, label, group = 0) {
  if (group !== 0 && !pattern.hasIndices) {
    throw new TypeError("to find a group, give the pattern the flag `d`");
  }
  return [...text.matchAll(pattern)].flatMap(({ 0: matched, index, indices }) => {
    const part = typeof group === "string" ? indices?.groups?.[group] : indices?.[group];
    const [start, end] = group === 0 ? [index, index + matched.length] : (part ?? [0, 0]);
    return start < end ? [{ start, end, label }] : [];
  });
}

/**
 * Go on.
 * @param {unknown} [info]
 * @returns {Verdict}
 */
export const allow = (info) => ({ action: "allow", findings: [], info });

/**
 * Go on without these pieces. With none, this allows.
 * @param {Iterable<Finding>} findings
 * @param {unknown} [info]
 * @returns {Verdict}
 */
export function redact(findings, info) {
  const ordered = [...findings].sort((a, b) => a.start - b.start || a.end - b.end);
  return { action: ordered.length > 0 ? "redact" : "allow", findings: ordered, info };
}

/**
 * Put `message` in the subject's place. At a tool stage the run goes on.
 * @param {string} message
 * @param {unknown} [info]
 * @returns {Verdict}
 */
export const reject = (message, info) => ({ action: "reject", findings: [], message, info });

/**
 * Stop the run.
 * @param {unknown} [info]
 * @returns {Verdict}
 */
export const tripwire = (info) => ({ action: "tripwire", findings: [], info });
