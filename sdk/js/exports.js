// The contract's interfaces, over what plugin.js exports.

/** @import { Event, Fields, Finding, Guardrail, Hook, Subject, Tool } from "./index.js" */
import { checkPartial } from "./stream.js";

const encoder = new TextEncoder();
/** @param {string} text */
const bytes = (text) => encoder.encode(text).length;

/** @param {Fields} fields */
function schemaOf(fields = {}) {
  const required = Object.keys(fields).filter((key) => !("default" in fields[key]));
  const schema = { type: "object", properties: fields, required, additionalProperties: false };
  return JSON.stringify(schema);
}

/** @type {(json: string, fields?: Fields) => any} */
function withDefaults(json, fields = {}) {
  const defaults = Object.entries(fields).map(([key, field]) => [key, field.default]);
  return { ...Object.fromEntries(defaults), ...JSON.parse(json) };
}

/**
 * Turns an exception into the call's error, and prints where it came from.
 * @template T
 * @param {() => Promise<T>} work
 */
async function reported(work) {
  try {
    return await work();
  } catch (error) {
    // The bundler's configuration says where each of its lines came from.
    const origins = Reflect.get(globalThis, "banisterOrigins") ?? [];
    const stack = error instanceof Error ? (error.stack ?? "") : "";
    for (const [, name, line] of stack.matchAll(/^(.*)@.*entry\.js:(\d+):\d+$/gm)) {
      if (origins[line]) console.error(`  at ${name || "<anonymous>"} (${origins[line]})`);
    }
    // The bindings take a thrown string as the error of a `result`, and trap on an `Error`.
    throw String(error);
  }
}

/**
 * Findings by their offsets in UTF-8. They are in order, so each stretch is encoded once.
 * @param {Finding[]} findings
 * @param {string} text
 */
function lower(findings, text) {
  /** @param {number} index */
  const splitsPair = (index) => (text.codePointAt(index - 1) ?? 0) > 0xffff;
  let [position, offset] = [0, 0];
  return findings.map(({ start, end, label }) => {
    if (!(position <= start && start < end && end <= text.length)) {
      throw new RangeError("a finding is not a piece of the text");
    }
    // A pattern without the flag `u` can match half an emoji. All of it goes.
    const [from, to] = [start - Number(splitsPair(start)), end + Number(splitsPair(end))];
    offset += bytes(text.slice(position, from));
    position = from;
    return { start: offset, text: text.slice(from, to), label };
  });
}

/**
 * @param {{ tag: string, val: any }} event
 * @returns {Event}
 */
function lift({ tag, val }) {
  switch (tag) {
    case "agent-start":
      return { kind: "agent_start", agent: val };
    case "agent-end":
      return { kind: "agent_end", agent: val };
    case "tool-start":
      return { kind: "tool_start", ...val };
    case "tool-end":
      return { kind: "tool_end", ...val.call, succeeded: val.succeeded };
    default:
      return {
        kind: "handoff",
        agent: val.source,
        target: val.target,
        arguments: JSON.parse(val.arguments),
      };
  }
}

/**
 * Every interface. The world that is built takes the two that its kind has.
 * @param {{ kind: string, list: Tool<Fields>[] } & Guardrail<Fields> & Hook<Fields>} plugin
 * @param {{ kind: string, version: string, description: string, needs: string[] }} manifest
 */
export function interfaces(plugin, { kind, ...manifest }) {
  if (plugin?.kind !== kind) {
    throw new TypeError(`package.json says that this is a ${kind}, and plugin.js exports none`);
  }
  /** @type {any} */
  let config;

  const setup = {
    describe: () => ({ ...manifest, configSchema: schemaOf(plugin.config) }),
    /** @param {string} json */
    init(json) {
      config = withDefaults(json, plugin.config);
    },
  };

  const guardrail = {
    getTraits: () => ({
      confidential: plugin.confidential ?? false,
      incremental: plugin.reach !== undefined,
    }),
    /** @param {Subject & { partial: boolean }} subject */
    check: ({ text, agent, tool, partial, stage: dashed }) =>
      reported(async () => {
        const stage = /** @type {Subject["stage"]} */ (dashed.replace("-", "_"));
        /** @param {string} text */
        const check = async (text) => {
          const verdict = await plugin.check({ text, stage, agent, tool }, config);
          if (verdict?.findings) return verdict;
          throw new TypeError("a check returns allow(), redact(), reject() or tripwire()");
        };
        const [{ action, findings, message, info }, settled] = partial
          ? await checkPartial(check, text, plugin.reach ?? Infinity)
          : [await check(text), 0];
        return {
          action: { tag: action, val: action === "redact" ? lower(findings, text) : message },
          info: JSON.stringify(info),
          settled: bytes(text.slice(0, settled)),
        };
      }),
  };

  const tools = {
    definitions: () =>
      plugin.list.map(({ name, description, parameters }) => ({
        name,
        description,
        parameters: schemaOf(parameters),
      })),
    /** @type {(name: string, json: string) => Promise<string>} */
    call: (name, json) =>
      reported(async () => {
        const tool = plugin.list.find((tool) => tool.name === name);
        if (!tool) throw new RangeError(`there is no tool \`${name}\``);
        const result = await tool.run(withDefaults(json, tool.parameters), config);
        return typeof result === "string" ? result : JSON.stringify(result ?? null);
      }),
  };

  const hooks = {
    /** @param {{ tag: string, val: unknown }} event */
    onEvent: (event) => reported(async () => void (await plugin.onEvent(lift(event), config))),
  };

  return { setup, guardrail, tools, hooks };
}
