//! Traces, one to a line.

use banister::trace::TraceSummary;
use indexmap::IndexSet;

use super::words::{name, time};
use crate::cli::{style, table};

const HEADINGS: [&str; 7] =
    ["TRACE", "STARTED", "TIME", "STATUS", "WORKFLOW", "GROUP", "GUARDRAILS"];

pub fn render(traces: &[&TraceSummary]) -> String {
    table::render(HEADINGS, traces.iter().copied().map(row), |heading, cell| {
        (heading == "STATUS").then(|| style::of_outcome(cell))
    })
}

fn row(trace: &TraceSummary) -> [String; HEADINGS.len()] {
    let objections = trace.objections.iter();
    let objections =
        objections.map(|one| format!("{}: {}", name(&one.guardrail), name(&one.verdict)));
    let objections = Vec::from_iter(IndexSet::<_>::from_iter(objections)).join(", ");
    [
        trace.id.to_string(),
        humantime::format_rfc3339_seconds(trace.started_at).to_string(),
        time(trace.duration()),
        trace.status.as_str().into(),
        name(&trace.workflow_name),
        name(trace.group_id.as_deref().unwrap_or("-")),
        if objections.is_empty() { "-".into() } else { objections },
    ]
}
