// The work that every contender is given.

export const CONNECTIONS = 32;
/** Bounds a round on a machine of any speed. */
const MOST_IN_A_ROUND = 100_000;

export const INSTRUCTIONS = "You help the shop's customers. Look orders up with the tool.";

/** The peers' guardrails. Banister's own plugins look for these and much more. */
export const PATTERNS = [
  String.raw`sk-[A-Za-z0-9_-]{20,}`,
  String.raw`AKIA[A-Z0-9]{16}`,
  String.raw`\b[\w.+-]+@[\w-]+\.[\w.]+`,
  String.raw`\b\d{3}-\d{2}-\d{4}\b`,
];

/** One value for `secrets` and one for `pii`. The key is put together so that no scanner takes it for real. */
export const BAD = { key: ["AKIA", "Q7RM2XWD", "5KTB3ZHN"].join(""), address: "grace.hopper@navy.org" };

const LETTER = `Hello, I ordered a cast-iron teapot and 250 g of green tea on 12 March (order A1001, $48.50).
The confirmation said that it would take 3 to 5 working days, but nothing has come, and the tracking page
has shown "label created" since Tuesday. It is a present for my sister, whose birthday is on the 28th.
Could you find out where the parcel is? If it is lost, I would rather have a new one than a refund. `;

/** A clean kilobyte. Each differs, so that no cache can answer. @param {number} serial */
export const kilobyte = (serial) => `Ticket ${serial}. ${LETTER.repeat(3)}`.slice(0, 1024);

/** The mock's answer to a prompt, which is as long as the prompt. @param {string} prompt */
export const answerTo = (prompt) => `Re: ${prompt}`.slice(0, Math.max(prompt.length, 1024));

/** @typedef {(prompt: string) => Promise<string>} Ask Gives the answer, or what came in its place. */

let serial = 0;

/** @param {string} prompt @param {string} answer */
function checkAnswer(prompt, answer) {
  if (answer !== answerTo(prompt)) throw new Error(`a clean prompt got: ${answer}`);
}

/**
 * Keeps every connection busy for a time, and counts the answers. A wrong one is an error.
 * @param {Ask} ask
 * @param {number} seconds
 */
export async function load(ask, seconds) {
  const end = performance.now() + seconds * 1000;
  let count = 0;
  const connection = async () => {
    while (performance.now() < end && count < MOST_IN_A_ROUND) {
      count += 1;
      const prompt = kilobyte(serial++);
      checkAnswer(prompt, await ask(prompt));
    }
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, connection));
  return count;
}

/**
 * Like `load`, for a contender that shares a list of prompts among its connections itself.
 * @param {(prompts: string[]) => Promise<string[]>} askAll
 * @param {number} seconds
 */
export async function loadInBatches(askAll, seconds) {
  const end = performance.now() + seconds * 1000;
  let count = 0;
  while (performance.now() < end) {
    const prompts = Array.from({ length: 32 * CONNECTIONS }, () => kilobyte(serial++));
    const answers = await askAll(prompts);
    prompts.forEach((prompt, index) => checkAnswer(prompt, answers[index]));
    count += prompts.length;
  }
  return count;
}
