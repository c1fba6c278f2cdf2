//! How a command ends.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use banister::config::ConfigError;
use banister::guard::{Decision, Report, Stage};
use banister::{Cause, RunError, RunResult};

use super::{log, style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Blocked = 3,
    /// What a shell reports for SIGINT.
    Interrupted = 130,
}

/// A fault in what the user gave the command.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

impl Exit {
    /// Logs an error that ended a command, and returns its exit code.
    pub fn report(error: &anyhow::Error) -> Self {
        // A broken pipe is not an error: the reader has all the output that it wants.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return Self::Done;
        }
        log::error(error);
        if error.is::<Usage>() || error.is::<ConfigError>() { Self::Usage } else { Self::Failed }
    }

    /// Logs how a run ended, unless it went well, and returns its exit code.
    pub fn report_run(outcome: &Result<RunResult, RunError>) -> Self {
        let summary =
            outcome.as_ref().map_or_else(|error| &*error.summary, |result| &result.summary);
        for index in &summary.left_out {
            tracing::info!("a guardrail blocked message {}, so it was left out", index + 1);
        }
        match outcome {
            Ok(result) => {
                if result.truncated {
                    tracing::warn!("the answer was cut off at the model's token cap");
                }
                Self::Done
            }
            Err(error) if error.cause.blocked_by().is_some() => Self::report_block(error),
            Err(error) => {
                tracing::error!("{error}");
                if matches!(error.cause, Cause::InvalidRequest(_)) {
                    Self::Usage
                } else {
                    Self::Failed
                }
            }
        }
    }

    pub fn report_block(cause: impl Display) -> Self {
        log::say(style::NOTICE, "blocked", cause);
        Self::Blocked
    }

    /// Combines this exit code with the result of writing the output. A closed pipe counts as
    /// success, so a write error must not replace a block or a failure.
    pub fn after(self, written: io::Result<()>) -> anyhow::Result<Self> {
        if self == Self::Done {
            written?;
        }
        Ok(self)
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Whether a verdict gets its own log line. A verdict that ends the run or leaves a message out is
/// reported at the run's end instead.
pub fn is_news(report: &Report) -> bool {
    match report.action {
        Decision::Redact | Decision::Monitor => true,
        Decision::Reject => matches!(report.stage, Stage::ToolInput | Stage::ToolOutput),
        Decision::Allow | Decision::Tripwire | Decision::Failed => false,
    }
}
