// Tools that use each part of the helper. The tests build this file in place of the template's,
// which becomes template.js.

import { tool, tools } from "banister";
import { context, runAgent, setContext, span } from "banister/host";
import template from "./template.js";

export default tools([
  ...template.list,
  tool({
    name: "total",
    description: "Adds up.",
    parameters: { orders: { type: "array" }, note: { default: null } },
    run: ({ orders, note }) => ({ total: orders.reduce((sum, { count }) => sum + (count ?? 1), 0), note }),
  }),
  tool({
    name: "post",
    description: "Posts a long body.",
    parameters: { url: { type: "string" } },
    async run({ url }) {
      const body = JSON.stringify({ text: "好".repeat(5000) });
      return String((await fetch(url, { method: "POST", body })).status);
    },
  }),
  tool({
    name: "relay",
    description: "Asks an agent about the context's user.",
    run: () =>
      span("relay", null, () => {
        setContext("seen", true);
        return runAgent("assistant", context("user").name);
      }),
  }),
  tool({
    name: "draw",
    description: "Draws a number.",
    run() {
      console.log("drawing");
      return `drew ${Math.random()}`;
    },
  }),
]);
