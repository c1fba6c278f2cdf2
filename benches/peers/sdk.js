// The agent on the JS Agents SDK: sdk.js MODEL_URL [PROMPT]
// It answers the prompt and ends. Without one it stays, and does what its parent asks.

import {
  Agent,
  OpenAIChatCompletionsModel,
  Runner,
  ToolGuardrailFunctionOutputFactory,
  setTracingDisabled,
  tool,
} from "@openai/agents";
import { readFileSync } from "node:fs";
import OpenAI from "openai";
import { z } from "zod";
import { INSTRUCTIONS, PATTERNS, load } from "./work.js";

// Not by OPENAI_AGENTS_DISABLE_TRACING, which Banister obeys too.
setTracingDisabled(true);

const [baseURL, prompt] = process.argv.slice(2);
const pattern = new RegExp(PATTERNS.join("|"));
/** @type {{id: string, email: string}[]} */
const orders = JSON.parse(readFileSync("orders.json", "utf8"));

/** @param {unknown} text */
const check = async (text) => ({ tripwireTriggered: pattern.test(String(text)), outputInfo: null });
const { allow, rejectContent } = ToolGuardrailFunctionOutputFactory;

const lookup = tool({
  name: "lookup_order",
  description: "Finds an order, with its status and courier.",
  parameters: z.object({
    query: z.string().describe("An order number such as A1001, or the customer's e-mail address."),
  }),
  inputGuardrails: [
    {
      name: "patterns",
      run: async ({ toolCall }) => (pattern.test(toolCall.arguments) ? rejectContent("guardrail triggered") : allow()),
    },
  ],
  execute: ({ query }) => {
    const order = orders.find(({ id, email }) => query === id || query === email);
    return order ? JSON.stringify({ ...order, email: undefined }) : "there is no such order";
  },
});

const agent = new Agent({
  name: "support",
  instructions: INSTRUCTIONS,
  model: new OpenAIChatCompletionsModel(new OpenAI({ baseURL, apiKey: "unused" }), "mock"),
  tools: [lookup],
  // As in Banister, the model does not get the input before the verdict.
  inputGuardrails: [{ name: "patterns", runInParallel: false, execute: ({ input }) => check(input) }],
  outputGuardrails: [{ name: "patterns", execute: ({ agentOutput }) => check(agentOutput) }],
});
const runner = new Runner({ tracingDisabled: true });

/** @type {import("./work.js").Ask} */
const ask = (prompt) => runner.run(agent, prompt).then(({ finalOutput }) => String(finalOutput), String);

if (prompt) {
  console.log(await ask(prompt));
} else {
  process.on("message", async (/** @type {{prompt: string} | {seconds: number}} */ order) => {
    process.send?.(await ("prompt" in order ? ask(order.prompt) : load(ask, order.seconds)));
  });
  console.log("ready");
}
