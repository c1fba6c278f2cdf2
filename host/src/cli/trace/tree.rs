//! One trace as a tree.

use std::collections::{HashMap, HashSet};

use banister::text::excerpt;
use banister::trace::{SpanData, SpanRecord, StoredTrace};
use serde_json::Value;

use super::words::{name, time};
use crate::cli::style::{self, ASIDE};

/// The most characters of a text. `--json` has all of it.
const LONGEST_TEXT: usize = 200;

pub fn render(StoredTrace { trace, summary, spans }: &StoredTrace) -> String {
    let (status, paint) = (summary.status.as_str(), style::of_outcome(summary.status.as_str()));
    let started = humantime::format_rfc3339_seconds(summary.started_at);
    let mut text = format!(
        "{}  {paint}{status}{paint:#} in {}\n{ASIDE}{}  {started}",
        name(&trace.workflow_name),
        time(summary.duration()),
        trace.id,
    );
    if let Some(group) = &trace.group_id {
        text += &format!("  group {}", name(group));
    }
    if !trace.metadata.is_empty() {
        text += &format!("  {}", shown(&trace.metadata.clone().into()));
    }
    text += &format!("\n\n{:>9} {:>9}{ASIDE:#}\n", "START", "TIME");

    // A span whose parent was pruned, or is still running, is shown at the top level.
    let known = HashSet::<_>::from_iter(spans.iter().map(|span| span.id));
    let mut children = HashMap::<_, Vec<_>>::new();
    for span in spans {
        children.entry(span.parent_id.filter(|id| known.contains(id))).or_default().push(span);
    }
    let top = children.remove(&None).unwrap_or_default();
    let mut waiting =
        Vec::from_iter(top.into_iter().rev().map(|span| (span, "".into(), "".into())));
    while let Some((span, branch, trunk)) = waiting.pop() {
        let (branch, trunk): (String, String) = (branch, trunk);
        let offset = time(span.started_at.duration_since(summary.started_at).unwrap_or_default());
        let (taken, title) = (time(span.duration()), title(span));
        text += &format!("{ASIDE}{offset:>9}{ASIDE:#} {taken:>9}  {branch}{title}\n");

        let below = children.remove(&Some(span.id)).unwrap_or_default();
        let stem = if below.is_empty() { "   " } else { "│  " };
        let error = span.error.iter().map(|error| ("error", excerpt(error, LONGEST_TEXT)));
        for (key, value) in error.chain(notes(span)) {
            text += &format!("{:21}{trunk}{stem}{ASIDE}{key}:{ASIDE:#} {value}\n", "");
        }
        for (place, child) in below.into_iter().rev().enumerate() {
            let (twig, rest) = if place == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            waiting.push((child, format!("{trunk}{twig}"), format!("{trunk}{rest}")));
        }
    }
    text
}

fn title(span: &SpanRecord) -> String {
    let painted = |word: &str| format!("{0}{1}{0:#}", style::of_outcome(word), name(word));
    let detail = match &span.data {
        SpanData::Guardrail { stage, verdict, labels, .. } => {
            let labels = excerpt(&labels.join(", "), LONGEST_TEXT);
            format!("at {}: {} {labels}", name(stage), painted(verdict))
        }
        SpanData::Generation { usage, .. } if usage.requests > 0 => {
            format!("{ASIDE}{} tokens in, {} out{ASIDE:#}", usage.input_tokens, usage.output_tokens)
        }
        SpanData::Denial { grant, .. } => format!("{} {}", painted("denied"), name(grant)),
        SpanData::Handoff { from_agent, .. } => format!("from {}", name(from_agent)),
        _ => String::new(),
    };
    format!("{} {} {detail}", span.data.title().0, name(span.name())).trim_end().into()
}

fn notes(span: &SpanRecord) -> impl Iterator<Item = (&str, String)> {
    let texts = span.text.iter().filter(|(key, value)| *key != "name" && *value != "");
    texts.map(|(key, value)| {
        // For a model's input, show only the newest message, which is what this turn added.
        let newest = value["messages"].as_array().and_then(|messages| messages.last());
        let newest = newest.filter(|_| key == "input").map(|message| &message["content"]);
        (&**key, shown(newest.unwrap_or(value)))
    })
}

fn shown(value: &Value) -> String {
    excerpt(&value.as_str().map_or_else(|| value.to_string(), Into::into), LONGEST_TEXT)
}
