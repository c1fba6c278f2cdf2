// Starts the processes, and reads what they cost from /proc.

import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

/** @typedef {import("node:child_process").ChildProcess} Child */

export const scratch = mkdtempSync(join(tmpdir(), "banister-peers-"));

/** Nothing else is inherited, so no key, proxy or exporter of the user's takes part. */
const env = {
  PATH: process.env.PATH,
  HOME: scratch,
  BANISTER_CACHE: resolve("compiled/banister"),
  BANISTER_DATA: join(scratch, "data"),
  // The peers send nothing anywhere.
  DO_NOT_TRACK: "1",
  HF_HUB_OFFLINE: "1",
  NEMO_GUARDRAILS_NO_USAGE_STATS: "1",
  // And they have their fastest settings.
  DISABLE_NEST_ASYNCIO: "true",
  NEMO_GUARDRAILS_DISABLE_CHAT_UI: "true",
  NEMO_GUARDRAILS_IORAILS_ENGINE: "true",
  NODE_COMPILE_CACHE: resolve("compiled/node"),
  NODE_ENV: "production",
};

/** @type {Child[]} */
const children = [];
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));

/**
 * Starts a command, and waits until its output holds a match of `awaited`.
 * @param {string[]} command
 * @param {RegExp} awaited
 * @param {{ipc?: boolean}} options
 * @returns {Promise<{child: Child, match: string}>}
 */
export function start([program, ...options], awaited, { ipc = false } = {}) {
  const child = spawn(program, options, { env, stdio: ["pipe", "pipe", "pipe", ipc ? "ipc" : "ignore"] });
  children.push(child);
  let output = "";
  return new Promise((resolve) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream?.setEncoding("utf8").on("data", (text) => {
        output = (output + text).slice(-8192);
        // Banister would look cheaper than it is.
        if (/no traces will reach|are being dropped/.test(output)) throw new Error(`traces were lost:\n${output}`);
        const match = awaited.exec(output)?.[0];
        if (match) resolve({ child, match });
      });
    }
    child.on("close", (code) => {
      if (code !== 0 || !awaited.test(output)) throw new Error(`${program} ${options[0]} ended (${code}):\n${output}`);
    });
  });
}

/** A process and its descendants. @param {number | string} pid @returns {(number | string)[]} */
function tree(pid) {
  const parentOf = (/** @type {string} */ other) => stat(other)[4];
  const all = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return [pid, ...all.filter((other) => parentOf(other) === Number(pid)).flatMap(tree)];
}

/** The fields of a process's `stat`, numbered as in proc(5), or none if it has ended. @param {number | string} pid */
function stat(pid) {
  try {
    const line = readFileSync(`/proc/${pid}/stat`, "utf8");
    return [NaN, NaN, ...line.slice(line.lastIndexOf(")")).split(" ").map(Number)];
  } catch {
    return [];
  }
}

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);
const TICKS_A_SECOND = Number(execFileSync("getconf", ["CLK_TCK"]));

/** User and system time so far, that of ended descendants included. @param {Child} child */
export function cpuMilliseconds(child) {
  const ticks = tree(Number(child.pid)).flatMap((pid) => stat(pid).slice(14, 18));
  return (sum(ticks) * 1000) / TICKS_A_SECOND;
}

/** The peak of resident memory so far. @param {Child} child */
export function peakMebibytes(child) {
  const statuses = tree(Number(child.pid)).map((pid) => readFileSync(`/proc/${pid}/status`, "utf8"));
  return sum(statuses.map((status) => Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]))) / 1024;
}
