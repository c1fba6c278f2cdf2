// What the host offers beside WASI. A call without its grant throws.

import * as host from "banister:plugin/host@0.1.0";

/** A guardrail blocked the agent that `runAgent` ran. */
export class AgentBlocked extends Error {}

/** @param {string | undefined} json */
const parse = (json) => (json === undefined ? undefined : JSON.parse(json));

/** The structured form of what is being checked, if it has one. It needs no grant. */
export const payload = () => parse(host.payload());

/** The messages so far, in the Chat Completions form. Needs `allow.conversation`. */
export const conversation = () => parse(host.conversation());

/**
 * A value of the run's local context. Needs its key in `allow.context`.
 * @param {string} key
 */
export const context = (key) => parse(host.getContext(key));

/**
 * Changes the run's local context. Needs the key in `allow.set_context`.
 * @param {string} key
 * @param {unknown} value
 */
export const setContext = (key, value) => host.setContext(key, JSON.stringify(value ?? null));

/**
 * Runs an agent to its final output. Needs its name in `allow.agents`.
 * @param {string} name
 * @param {string} input
 */
export function runAgent(name, input) {
  try {
    return host.runAgent(name, input);
  } catch (cause) {
    const { tag, val } = /** @type {{ payload?: host.AgentError }} */ (cause).payload ?? {};
    if (tag === "blocked") throw new AgentBlocked(`the agent was blocked by \`${val}\``, { cause });
    if (tag === "failed") throw new Error(`the agent failed: ${val}`, { cause });
    if (tag === "denied") throw new Error(`the agent \`${name}\` is not in \`allow.agents\``, { cause });
    throw cause;
  }
}

/**
 * Runs `work` inside a custom span of the current trace.
 * @template T
 * @param {string} name
 * @param {unknown} data
 * @param {() => T | Promise<T>} work
 */
export async function span(name, data, work) {
  const open = new host.Span(name, JSON.stringify(data ?? null));
  try {
    return await work();
  } finally {
    open[Symbol.dispose ?? Symbol.for("dispose")]();
  }
}
