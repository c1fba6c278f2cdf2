//! Traces, one to a line.

use anstyle::Style;
use banister::trace::TraceSummary;
use indexmap::IndexSet;

use super::{log, name, style, time};

const HEADINGS: [&str; 7] =
    ["TRACE", "STARTED", "TIME", "STATUS", "WORKFLOW", "GROUP", "GUARDRAILS"];
const STATUS: usize = 3;

pub fn render(traces: &[&TraceSummary]) -> String {
    let rows = [HEADINGS.map(String::from)].into_iter().chain(traces.iter().copied().map(row));
    let rows = Vec::from_iter(rows);
    let widths: [usize; HEADINGS.len()] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default()
    });
    let mut text = String::new();
    for (number, row) in rows.iter().enumerate() {
        for (column, (cell, width)) in row.iter().zip(widths).enumerate() {
            let style = match (number, column) {
                (0, _) => log::ASIDE,
                (_, STATUS) => style(cell),
                _ => Style::new(),
            };
            text += &match column + 1 < HEADINGS.len() {
                true => format!("{style}{cell:width$}{style:#}  "),
                false => format!("{style}{cell}{style:#}\n"),
            };
        }
    }
    text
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
