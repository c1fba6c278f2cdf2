// The results as Markdown, with what each contender ran.

import { CONNECTIONS, PATTERNS } from "./work.js";

/** @typedef {{name: string, cpu: number, memory: number}} Cost */

/** @param {number} value */
const rounded = (value) => Number(value.toPrecision(3));

/** @param {string} work @param {string} unit @param {number} ours @param {string} peer @param {number} theirs */
const row = (work, unit, ours, peer, theirs) =>
  `| ${work} | ${rounded(ours)} ${unit} | ${peer} | ${rounded(theirs)} ${unit} | ${(theirs / ours).toFixed(1)}x |`;

/** @param {string} work @param {Cost} ours @param {Cost[]} peers @param {"cpu" | "memory"} cost */
const rows = (work, ours, peers, cost) =>
  peers.map((peer) => row(work, { cpu: "ms", memory: "MiB" }[cost], ours[cost], peer.name, peer[cost])).join("\n");

/**
 * @param {{gateways: Cost[], agents: Cost[], starts: number[]}} results Banister comes first in each list.
 * @param {{isQuick: boolean, machine: string, warmUpSeconds: number, rounds: number, roundSeconds: number, starts: number}} run
 */
export const report = ({ gateways: [floor, gateway, ...gateways], agents: [library, served, sdk], starts }, run) => `\
${run.isQuick ? "**A quick run. Nothing was warm, so do not quote these figures.**\n\n" : ""}\
| Work | Banister | Peer | Its cost | Peer ÷ Banister |
|---|--:|---|--:|--:|
${rows("CPU for a gateway request", gateway, gateways, "cpu")}
${rows("The same, with no guardrails in Banister", floor, gateways, "cpu")}
${rows("CPU for an agent run", library, [sdk], "cpu")}
${rows("The same, with Banister also serving HTTP", served, [sdk], "cpu")}
${row("Start to first answer", "ms", starts[0], sdk.name, starts[1])}
${rows("Peak memory as a gateway", gateway, gateways, "memory")}
${rows("Peak memory running agents", library, [sdk], "memory")}

- **Work:** 1 KB in and out, unstreamed, ${CONNECTIONS} at once, against one mock model on loopback. An agent run has
  two model calls and one tool call. Every answer is compared with the right one.
- **Guardrails** read the input, the output and the tool's arguments. Each contender first had to stop a key and an
  e-mail address at each of them. The peers block; Banister redacts texts and rejects calls.
  Banister also reads the tool's result.
- **Banister:** its defaults, tracing on, and the full \`secrets\` and \`pii\`. They and the tool are sandboxed.
  An agent run is a call of the library, as it is for the SDK, or else a request to \`serve\`.
- **The peers:** ${PATTERNS.length} regular expressions, no sandbox, and no tracing or telemetry. Portkey is headless,
  with one \`regexMatch\` each way. NeMo is its own server app, tuned: the IORails engine, uvloop, no nest_asyncio,
  and only warnings logged. The SDK is called in-process, with a function as the tool. Node is ${process.version}.
- **CPU:** user and system time of the contender's process tree, without the mock and the client. The median of
  ${run.rounds} × ${run.roundSeconds} s, after ${run.warmUpSeconds} s of warm-up. **Memory:** that tree's peak resident size.
- **Start:** one agent run by \`banister run\`, which streams, or by a Node script, until the answer is printed.
  Both have a warm cache of compiled code. The median of ${run.starts}.
- **Machine:** ${run.machine}.`;
