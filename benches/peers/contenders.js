// How each contender is set up, started and asked.

import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { scratch, start } from "./processes.js";
import { CONNECTIONS, INSTRUCTIONS, PATTERNS, load, loadInBatches } from "./work.js";

/**
 * @typedef {object} Contender
 * @property {string} name
 * @property {import("./processes.js").Child} child
 * @property {RegExp} stopped What it says when a guardrail has acted, and for no other fault.
 * @property {import("./work.js").Ask} ask
 * @property {(seconds: number) => Promise<number>} load
 */

export const ADDRESS = /127\.0\.0\.1:\d+(?=\D)/;
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

/** @param {string} name @param {string} content */
function write(name, content) {
  const path = join(scratch, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/**
 * A contender that serves Chat Completions.
 * @param {{name: string, command: string[], model: string, stopped: RegExp, headers?: object}} setup
 * @returns {Promise<Contender>}
 */
async function server({ name, command, model, stopped, headers }) {
  const { child, match: address } = await start(command, ADDRESS);
  /** @param {Agent} agent @returns {import("./work.js").Ask} */
  const askOver = (agent) => async (content) => {
    const options = { method: "POST", agent, headers: { "content-type": "application/json", ...headers } };
    const post = request(`http://${address}/v1/chat/completions`, options);
    const [response] = await once(
      post.end(JSON.stringify({ model, messages: [{ role: "user", content }] })),
      "response",
    );
    const body = await text(response);
    return response.statusCode === 200 ? JSON.parse(body).choices[0].message.content : `${response.statusCode} ${body}`;
  };
  /** Connections last a round, since servers close idle ones. @param {number} seconds */
  const round = (seconds) => {
    const agent = new Agent({ keepAlive: true });
    return load(askOver(agent), seconds).finally(() => agent.destroy());
  };
  return { name, child, stopped, ask: askOver(new Agent()), load: round };
}

/**
 * @param {{binary: string, library: string, orders: string}} built The command, library.rs and the tool's component.
 * @param {string} modelUrl
 */
export function banister({ binary, library, orders }, modelUrl) {
  const model = `models.default = { api = "openai-chat", base_url = "${modelUrl}", name = "mock" }`;
  const common = `${model}
    guardrails = { input = ["secrets", "pii"], output = ["secrets", "pii"] }
  `;
  const gateway = write("gateway/banister.toml", common);
  const agent = write(
    "agent/banister.toml",
    `${common}
    agents.support = { instructions = ${JSON.stringify(INSTRUCTIONS)}, tools = ["orders"] }
    plugins.orders = { source = ${JSON.stringify(orders)}, guardrails.tool_input = ["secrets", "pii"] }
    `,
  );
  const stopped = /\b(AWS_ACCESS_KEY_ID|EMAIL)\b/;
  /** @param {string} config @param {string} exposed */
  const serve = (config, exposed) => {
    const command = [binary, "serve", "-c", config, "--listen", "127.0.0.1:0"];
    return server({ name: "Banister's server", command, model: exposed, stopped });
  };
  /** @returns {Promise<Contender>} */
  const embedded = async () => {
    const { child } = await start([library, agent, String(CONNECTIONS)], /^ready$/m);
    const lines = createInterface({ input: /** @type {NodeJS.ReadableStream} */ (child.stdout) });
    /** @param {string[]} prompts @returns {Promise<string[]>} */
    const askAll = async (prompts) => {
      child.stdin?.write(`${JSON.stringify(prompts)}\n`);
      return JSON.parse((await once(lines, "line"))[0]);
    };
    return {
      name: "Banister's library",
      child,
      stopped,
      ask: async (prompt) => (await askAll([prompt]))[0],
      load: (seconds) => loadInBatches(askAll, seconds),
    };
  };
  return {
    command: [binary, "run", "-c", agent],
    gateway: () => serve(gateway, "default"),
    unguarded: () => serve(write("unguarded/banister.toml", model), "default"),
    agent: () => serve(agent, "support"),
    embedded,
  };
}

/** @param {string} modelUrl */
export function portkey(modelUrl) {
  // One check for all the patterns costs it less than one for each.
  const checks = [{ deny: true, "default.regexMatch": { rule: PATTERNS.join("|"), not: true } }];
  const model = { provider: "openai", api_key: "unused", custom_host: modelUrl };
  const script = "node_modules/@portkey-ai/gateway/build/start-server.js";
  return server({
    name: `Portkey ${dependencies["@portkey-ai/gateway"]}`,
    command: ["node", "--import", "./loopback.js", script, "--headless"],
    model: "mock",
    headers: { "x-portkey-config": JSON.stringify({ ...model, input_guardrails: checks, output_guardrails: checks }) },
    stopped: /^446 .*matched the text when it should not have/,
  });
}

/** @param {string} modelUrl */
export function nemo(modelUrl) {
  const config = {
    models: [{ type: "main", engine: "openai", model: "mock", parameters: { base_url: modelUrl, api_key: "unused" } }],
    rails: {
      config: { regex_detection: { input: { patterns: PATTERNS }, output: { patterns: PATTERNS } } },
      input: { flows: ["regex check input"] },
      output: { flows: ["regex check output"] },
    },
  };
  const version = /nemoguardrails.*==(.+)/.exec(readFileSync("requirements.txt", "utf8"))?.[1];
  return server({
    name: `NeMo Guardrails ${version}`,
    command: ["python", "nemo_server.py", dirname(write("rails/config.yml", JSON.stringify(config)))],
    model: "mock",
    stopped: /^I'm sorry, I can't respond to that/,
  });
}

/** @param {string} modelUrl */
export function sdk(modelUrl) {
  const command = ["node", "sdk.js", modelUrl];
  /** @returns {Promise<Contender>} */
  const agent = async () => {
    const { child } = await start(command, /^ready$/m, { ipc: true });
    /** @param {object} order */
    const call = async (order) => {
      child.send(order);
      return (await once(child, "message"))[0];
    };
    return {
      name: `JS Agents SDK ${dependencies["@openai/agents"]}`,
      child,
      stopped: /guardrail triggered/,
      ask: (prompt) => call({ prompt }),
      load: (seconds) => call({ seconds }),
    };
  };
  return { command, agent };
}
