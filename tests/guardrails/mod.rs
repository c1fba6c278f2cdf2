//! Stages, verdicts, redaction and the bundled guardrails.

mod bundled;
#[cfg(unix)]
mod colour;
mod redaction;
mod stages;
mod streaming;
