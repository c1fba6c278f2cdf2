//! Stages, verdicts, redaction and the bundled guardrails.

mod bundled;
#[cfg(unix)]
mod colour;
mod info;
mod left_out;
mod model_input;
mod redaction;
mod stages;
mod streaming;
