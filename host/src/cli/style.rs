//! Colours. They are written through `anstream`, which drops them in a pipe and under `NO_COLOR`.

use anstyle::{AnsiColor, Style};

pub const ALARM: Style = AnsiColor::Red.on_default().bold();
pub const NOTICE: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const HEADING: Style = Style::new().bold();
pub const ASIDE: Style = Style::new().dimmed();

/// The colour of a run's status or of a verdict.
pub fn of_outcome(outcome: &str) -> Style {
    match outcome {
        "blocked" | "tripwire" | "reject" => ALARM,
        "failed" => AnsiColor::Magenta.on_default().bold(),
        "redact" | "monitor" | "denied" => NOTICE,
        "completed" | "allow" => GOOD,
        _ => ASIDE,
    }
}
