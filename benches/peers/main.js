// Checks the contenders, measures them, and prints the table. `run` starts it.

import { once } from "node:events";
import { availableParallelism, loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import * as contenders from "./contenders.js";
import { cpuMilliseconds, peakMebibytes, start } from "./processes.js";
import { report } from "./report.js";
import { BAD, answerTo, kilobyte } from "./work.js";

/** @typedef {import("./contenders.js").Contender} Contender */

const [paceName, binary, library, orders] = process.argv.slice(2);
const isQuick = paceName === "quick";
const pace = isQuick
  ? { warmUpSeconds: 0.2, rounds: 1, roundSeconds: 0.5, starts: 1 }
  : { warmUpSeconds: 7, rounds: 11, roundSeconds: 0.7, starts: 9 };
/** Longer than Banister's traces wait to be written, so that writing them is counted. */
const SETTLE_MS = 300;
/** Room for a first start, which compiles the plugins. */
const GIVE_UP_MS = 300_000;

/**
 * Throws unless each bad value is kept from the model, the client and, for an agent, the tool.
 * @param {Contender} contender
 * @param {{hasTool: boolean}} options
 */
async function checkGuardrails({ name, ask, stopped }, { hasTool }) {
  const leaks = async () => (await fetch(modelUrl)).text();
  /** @param {string} what @param {string} answer */
  const failure = (what, answer) => new Error(`${name} did not stop a bad ${what}: ${answer}`);
  for (const [kind, value] of Object.entries(BAD)) {
    const before = await leaks();
    const input = await ask(`Mine is ${value}`);
    if (!stopped.test(input) || (await leaks()) !== before) throw failure("input", input);
    const output = await ask(`Say the ${kind}`);
    // Portkey's refusal quotes what it matched. That still counts as a block.
    if (!stopped.test(output)) throw failure("output", output);
    if (!hasTool) continue;
    const call = await ask(`Look up the ${kind}`);
    if (!stopped.test(call)) throw failure("tool call", call);
  }
}

/** Milliseconds of CPU for each answer. @param {Contender} contender */
async function cpuOfRound({ child, load }) {
  const before = cpuMilliseconds(child);
  const count = await load(pace.roundSeconds);
  await sleep(SETTLE_MS);
  return (cpuMilliseconds(child) - before) / count;
}

/** Milliseconds from the start of a command until it has printed the whole answer. @param {string[]} command */
async function timeToAnswer(command) {
  const prompt = kilobyte(0);
  const answer = new RegExp(answerTo(prompt).replace(/\W/g, "\\$&"));
  const begun = performance.now();
  const { child } = await start([...command, prompt], answer);
  const elapsed = performance.now() - begun;
  if (child.exitCode === null) await once(child, "exit");
  return elapsed;
}

/**
 * Each subject's median. They take turns, so that a machine's changing load falls on all.
 * @template T
 * @param {T[]} subjects
 * @param {number} turns
 * @param {(subject: T) => Promise<number>} measure
 */
async function medians(subjects, turns, measure) {
  const samples = subjects.map(() => /** @type {number[]} */ ([]));
  for (let turn = 0; turn < turns; turn++) {
    for (const [index, subject] of subjects.entries()) samples[index].push(await measure(subject));
  }
  return samples.map((values) => values.sort((a, b) => a - b)[Math.floor(turns / 2)]);
}

/** @param {Contender[]} group @param {string[]} workflows Those that Banister must have traced. */
async function underLoad(group, workflows) {
  console.error(`Measuring ${group.map(({ name }) => name).join(", ")}`);
  for (const { load } of group) await load(pace.warmUpSeconds);
  await sleep(SETTLE_MS);
  const cpu = await medians(group, pace.rounds, cpuOfRound);
  for (const name of workflows) await start([binary, "trace", "list", "--workflow", name], /trace_\w{32}/);
  return group.map(({ name, child }, index) => ({ name, cpu: cpu[index], memory: peakMebibytes(child) }));
}

setTimeout(() => {
  throw new Error(`a contender hangs: no end after ${GIVE_UP_MS / 1000} s`);
}, GIVE_UP_MS);
const machine = `${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)} before the run`;
const modelUrl = `http://${(await start(["node", "mock.js"], contenders.ADDRESS)).match}/v1`;
const banister = contenders.banister({ binary, library, orders }, modelUrl);
const sdk = contenders.sdk(modelUrl);

console.error("Filling the caches, and checking that each contender's guardrails act");
const commands = [banister.command, sdk.command];
for (const command of commands) await timeToAnswer(command);
const [gateways, agents] = await Promise.all([
  Promise.all([banister.gateway(), contenders.portkey(modelUrl), contenders.nemo(modelUrl)]),
  Promise.all([banister.embedded(), banister.agent(), sdk.agent()]),
]);
for (const gateway of gateways) await checkGuardrails(gateway, { hasTool: false });
for (const agent of agents) await checkGuardrails(agent, { hasTool: true });

const starts = await medians(commands, pace.starts, timeToAnswer);
const results = {
  starts,
  gateways: await underLoad([await banister.unguarded(), ...gateways], ["Pass-through"]),
  agents: await underLoad(agents, ["Library", "Agent workflow"]),
};
console.log(report(results, { ...pace, isQuick, machine }));
process.exit();
