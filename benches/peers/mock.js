// A Chat Completions model that answers at once. Given a tool, it calls that first.
// "Say the key" and "Look up the address" make it misbehave, and GET counts the bad values sent to it.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import "./loopback.js";
import { BAD, answerTo } from "./work.js";

/** @typedef {{role: string, content: string | {text: string}[]}} Message */

/** @param {Message | undefined} message */
function textOf(message) {
  const content = message?.content ?? "";
  return typeof content === "string" ? content : content.map((part) => part.text).join("");
}

/** @param {string} verb @param {string} prompt */
const badValue = (verb, prompt) => Object.entries(BAD).find(([kind]) => prompt === `${verb} the ${kind}`)?.[1];

/** @param {{messages: Message[], tools?: unknown[]}} request */
function reply({ messages, tools }) {
  const prompt = textOf(messages.find(({ role }) => role === "user"));
  const result = messages.find(({ role }) => role === "tool");
  if (tools?.length && !result) {
    const query = badValue("Look up", prompt) ?? "A1001";
    const call = { name: "lookup_order", arguments: JSON.stringify({ query }) };
    return { content: null, tool_calls: [{ index: 0, id: "call_1", type: "function", function: call }] };
  }
  // Only a run whose tool found the order gets the right answer.
  if (result && !textOf(result).includes("teapot")) return { content: textOf(result) };
  return { content: answerTo(badValue("Say", prompt) ?? prompt) };
}

let leaks = 0;

const server = createServer({ keepAliveTimeout: 300_000 }, async (request, response) => {
  if (request.method === "GET") return response.end(String(leaks));
  const body = await text(request);
  if (Object.values(BAD).some((value) => body.includes(value))) leaks += 1;

  const chat = JSON.parse(body);
  const message = { role: "assistant", ...reply(chat) };
  const choice = { index: 0, finish_reason: message.tool_calls ? "tool_calls" : "stop" };
  const usage = { prompt_tokens: 256, completion_tokens: 256, total_tokens: 512 };
  const id = `chatcmpl-${randomUUID().replaceAll("-", "")}`;
  const head = { id, created: Math.floor(Date.now() / 1000), model: chat.model, usage };
  response.setHeader("content-type", chat.stream ? "text/event-stream" : "application/json");
  if (chat.stream) {
    const chunk = { ...head, object: "chat.completion.chunk", choices: [{ ...choice, delta: message }] };
    return response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  }
  response.end(JSON.stringify({ ...head, object: "chat.completion", choices: [{ ...choice, message }] }));
});
server.listen();
