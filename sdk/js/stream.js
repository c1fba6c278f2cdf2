// Judging an answer while it is still being written, by the same rule as the Rust SDK.

/** @import { Finding, Verdict } from "./index.js" */
import { DIGIT } from "./digits.js";
import { allow } from "./index.js";

// Each try costs a check of the whole text. If all fail, the next chunk brings new places.
const CUTS_TO_TRY = 8;
// Scripts that put no space between words. Two of their characters count as one word.
const UNSPACED = "\\u3040-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7a3";
// Unicode's white space. JavaScript's `\s` adds U+FEFF and lacks U+0085.
const SPACE = "\\t-\\r \\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000";
const WORD = new RegExp(`([${UNSPACED}])|[^${SPACE}${UNSPACED}]+`, "g");

/** @param {Verdict} verdict */
const blocks = ({ action }) => action === "reject" || action === "tripwire";

/**
 * A verdict on the start of `text` that is settled whatever follows, and that start's length.
 * @param {(text: string) => Promise<Verdict>} check
 * @param {string} text
 * @param {number} reach
 * @returns {Promise<[Verdict, number]>}
 */
export async function checkPartial(check, text, reach) {
  const cuts = cutsBefore(text, reach);
  if (cuts.length === 0) return [allow(), 0];
  const whole = await check(text);
  if (blocks(whole)) {
    // The cause may lie in the unfinished end, which the next chunk can make harmless.
    return blocks(await check(text.slice(0, cuts[0]))) ? [whole, cuts[0]] : [allow(), 0];
  }
  for (const cut of outside(whole.findings, cuts).slice(0, CUTS_TO_TRY)) {
    const [head, tail] = [await check(text.slice(0, cut)), await check(text.slice(cut))];
    const apart = [...places(head, 0), ...places(tail, cut)];
    if (!blocks(head) && !blocks(tail) && apart.join() === places(whole, 0).join()) {
      return [head, cut];
    }
  }
  return [allow(), 0];
}

/** @type {(verdict: Verdict, shift: number) => string[]} */
const places = ({ findings }, shift) =>
  findings.map(({ start, end, label }) => `${start + shift} ${end + shift} ${label}`);

/**
 * The starts of words that at least `reach` finished words follow, latest first.
 * @param {string} text
 * @param {number} reach
 */
function cutsBefore(text, reach) {
  let halfWords = 0;
  return [...text.matchAll(WORD)].reverse().flatMap((word, position) => {
    if (position > 0 && !DIGIT.test(word[0])) halfWords += word[1] ? 1 : 2;
    return halfWords >= 2 * reach && word.index > 0 ? [word.index] : [];
  });
}

/** @type {(findings: Finding[], cuts: number[]) => number[]} */
function outside(findings, cuts) {
  let last = findings.length - 1;
  return cuts.filter((cut) => {
    while (last >= 0 && findings[last].start >= cut) last -= 1;
    return last < 0 || findings[last].end <= cut;
  });
}
