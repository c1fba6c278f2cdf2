// Tests the JavaScript SDK against the cuts that every SDK must make.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { URL } from "node:url";

import { allow, find, redact, tripwire } from "../js/index.js";
import { checkPartial } from "../js/stream.js";

const { cases } = JSON.parse(readFileSync(new URL("../stream-cuts.json", import.meta.url), "utf8"));

for (const { name, reach, settled, held, ...cues } of cases) {
  const check = async (text) => {
    if (cues.tripwire && text.includes(cues.tripwire)) return tripwire();
    return cues.redact ? redact(find(new RegExp(cues.redact, "g"), text, "FOUND")) : allow();
  };
  test(name, async () => {
    const text = settled + held;
    const [verdict, length] = await checkPartial(check, text, reach);
    assert.equal(text.slice(0, length), settled);
    assert.deepEqual(verdict, await check(settled));
  });
}
