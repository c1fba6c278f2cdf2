// One trace: why it was stopped, its spans against time, and the details of one of them.

import { badge, button, duration, element, length, micros, tone, when } from "./parts.js";

/**
 * @typedef {import("./parts.js").Period & {id: string, parent_id: string | null,
 *   span_data: Record<string, any>, error: {message: string} | null}} Span
 * @typedef {import("./parts.js").Summary & {metadata: object, spans: Span[]}} Trace
 */

/** @type {Record<string, string>} */
const SUBJECTS = {
  input: "the input",
  output: "the answer",
  tool_input: "a tool call",
  tool_output: "a tool's result",
};

/** @param {HTMLElement} main @param {Trace} trace */
export function showTrace(main, trace) {
  const details = element("section", "card details");
  const rows = new Map(
    inTreeOrder(trace.spans).map(([span, depth]) => [span, row(trace, span, depth, select)]),
  );
  /** @param {Span} chosen */
  function select(chosen) {
    for (const [span, made] of rows) made.ariaPressed = String(span === chosen);
    details.replaceChildren(...describe(chosen));
  }

  // A tripwire says more than a rejection that the run outlived.
  const cause =
    trace.spans.find((span) => span.span_data.verdict === "tripwire") ??
    (trace.status === "failed" ? trace.spans.findLast((span) => span.error) : undefined) ??
    trace.spans.findLast((span) => span.span_data.triggered);
  main.replaceChildren(
    heading(trace),
    ...(cause ? [banner(cause)] : []),
    element("section", "card waterfall", axis(trace), ...rows.values()),
    details,
  );
  const first = cause ?? trace.spans[0];
  select(first);
  // The details lie over the end of a long waterfall.
  main.style.scrollPaddingBottom = `${details.offsetHeight + 32}px`;
  main.scrollTop = 0;
  rows.get(first)?.scrollIntoView({ block: "nearest" });
}

/** Spans with their depth. One whose parent is not kept stands at the top. @param {Span[]} spans */
function inTreeOrder(spans) {
  /** @type {Map<string | null, Span[]>} */
  const children = new Map(spans.map((span) => [span.id, []]));
  /** @type {Span[]} */
  const top = [];
  for (const span of spans) (children.get(span.parent_id) ?? top).push(span);
  /** @type {(span: Span, depth: number) => [Span, number][]} */
  const visit = (span, depth) => [
    [span, depth],
    ...(children.get(span.id) ?? []).flatMap((child) => visit(child, depth + 1)),
  ];
  return top.flatMap((span) => visit(span, 0));
}

/** @param {Trace} trace */
function heading(trace) {
  const facts = [when(trace.started_at), duration(length(trace))];
  if (trace.group_id) facts.push(`group ${trace.group_id}`);
  for (const [key, value] of Object.entries(trace.metadata)) facts.push(`${key} ${text(value)}`);
  return element(
    "div",
    "heading",
    element("h2", "", element("span", "clip", trace.workflow_name), badge(trace.status)),
    element(
      "p",
      "",
      ...facts.map((fact) => element("span", "", fact)),
      element("code", "", trace.id),
    ),
  );
}

/** @param {Span} span */
function banner(span) {
  const { triggered, verdict, stage, labels, info } = span.span_data;
  const name = element("code", "", nameOf(span));
  if (!triggered) {
    const why = element("span", "", span.error?.message ?? "");
    return element("div", "banner fault", element("strong", "", name, " failed"), why);
  }
  const verb = verdict === "reject" ? "rejected" : "blocked";
  const what = element("strong", "", "The guardrail ", name, ` ${verb} ${SUBJECTS[stage]}`);
  const found = labels.length ? [`It found ${labels.join(", ")}.`] : [];
  const said = Object.values(info ?? {}).filter((value) => typeof value === "string");
  const why = [...found, ...(typeof info === "string" ? [info] : said)].join(" ");
  return element("div", "banner stop", what, ...(why ? [element("span", "clip", why)] : []));
}

/** @param {Trace} trace */
function axis(trace) {
  const ticks = [0, 1, 2, 3].map((quarter) =>
    element("span", "", quarter ? duration((length(trace) * quarter) / 4) : "0"),
  );
  const columns = [element("span", "", "Span"), element("span", "ticks", ...ticks)];
  return element("div", "axis", ...columns, element("span", "time", "Time"));
}

/** @param {Span} span */
const nameOf = ({ span_data: data }) => String(data.name ?? data.model ?? data.to_agent);

/** A guardrail's verdict, or what else went amiss. @param {Span} span */
function outcomeOf({ span_data: data }) {
  return data.type === "denial" ? "denied" : data.verdict;
}

/** @param {Trace} trace @param {Span} span @param {number} depth @param {(span: Span) => void} select */
function row(trace, span, depth, select) {
  const { type, stage, grant, triggered } = span.span_data;
  const outcome = outcomeOf(span);
  const label = element(
    "span",
    "label",
    element("span", `kind ${type}`, type),
    element("span", "clip", nameOf(span), element("small", "", stage ?? grant ?? "")),
    ...(outcome ? [badge(outcome)] : span.error ? [element("span", "badge quiet", "stopped")] : []),
  );
  label.style.paddingLeft = `${depth * 16}px`;

  const whole = length(trace) || 1;
  const bar = element("i", outcome ? tone(outcome) : type);
  bar.style.left = `${(100 * (micros(span.started_at) - micros(trace.started_at))) / whole}%`;
  bar.style.width = `${(100 * length(span)) / whole}%`;

  const emphasis = triggered ? "blocking" : outcome === "failed" ? "broken" : "";
  const cells = [
    label,
    element("span", "lane", bar),
    element("span", "time", duration(length(span))),
  ];
  return button(`span ${emphasis}`, () => select(span), ...cells);
}

/** @param {Span} span */
function describe(span) {
  const { type, ...data } = span.span_data;
  const fields = Object.entries({ error: span.error?.message, ...data, name: null })
    .filter(([, value]) => value != null && text(value) !== "")
    .flatMap(([key, value]) => [element("dt", "", key.replaceAll("_", " ")), field(value)]);
  const title = element("h3", "", element("span", `kind ${type}`, type), nameOf(span));
  const isBare = "input" in data && data.input === null && data.output === null;
  const why = "No text: `include_sensitive_data` is off, or a guardrail did not clear it.";
  return [title, element("dl", "", ...fields), ...(isBare ? [element("p", "note", why)] : [])];
}

/** @param {any} value */
function field(value) {
  if (!Array.isArray(value) || !value[0]?.role) return element("dd", "", text(value));
  const messages = value.map(({ role, content, tool_calls: calls = [] }) => {
    const lines = calls.map(
      (/** @type {any} */ call) => `${call.function.name}(${call.function.arguments})`,
    );
    const said = [content, ...lines].filter(Boolean).join("\n");
    return element("div", "message", element("small", "", role), said);
  });
  return element("dd", "", ...messages);
}

/** @param {unknown} value @returns {string} */
function text(value) {
  if (Array.isArray(value) && value.every((item) => typeof item === "string"))
    return value.join(", ");
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}
