//! What came of a check.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::{MAX_SUBJECT_BYTES, Stage};

/// What the host did about a guardrail's verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The subject went on.
    Allow,
    /// The subject went on without the findings.
    Redact,
    /// A message took the subject's place.
    Reject,
    /// The run was stopped.
    Tripwire,
    /// The guardrail objected, but is only monitored.
    Monitor,
    /// The guardrail gave no verdict.
    Failed,
}

impl Decision {
    /// The decision's name in results and traces.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Redact => "redact",
            Self::Reject => "reject",
            Self::Tripwire => "tripwire",
            Self::Monitor => "monitor",
            Self::Failed => "failed",
        }
    }

    /// Whether the subject did not go on.
    pub fn blocks(self) -> bool {
        matches!(self, Self::Reject | Self::Tripwire)
    }
}

/// A part of the caller's request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// The message at this index.
    Message(usize),
    /// The system or developer message at this index.
    SystemMessage(usize),
    /// The `instructions` of a request to the Responses API.
    Instructions,
    /// The definitions of a client's tools.
    Tools,
}

impl Place {
    /// Whether the application wrote it, and sends it with every request.
    pub fn is_system(self) -> bool {
        !matches!(self, Self::Message(_))
    }

    /// Its name in a request whose messages stand in the field `list`, such as `messages[2]`.
    pub fn name(self, list: &str) -> String {
        match self {
            Self::Message(index) | Self::SystemMessage(index) => format!("{list}[{index}]"),
            Self::Instructions => "instructions".into(),
            Self::Tools => "tools".into(),
        }
    }
}

fn place_name<S: Serializer>(place: &Option<Place>, serializer: S) -> Result<S::Ok, S::Error> {
    place.map(|place| place.name("messages")).serialize(serializer)
}

/// One guardrail's result for one subject.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// The guardrail's name.
    pub guardrail: String,
    /// Where it ran.
    pub stage: Stage,
    /// What the host did.
    pub action: Decision,
    /// What the guardrail added to its verdict, without what that quotes of a text which was held
    /// back. Only the end of a run shows which those are, so a report in an event has none.
    pub info: Option<Value>,
    /// The agent that was running.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub agent: String,
    /// The tool's name, for its arguments or its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The labels of the findings, each once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// A rejection's message, why a redaction blocked instead, or the cause of a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The part of the caller's request that it blocked, where one part alone is the cause.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "place_name")]
    pub place: Option<Place>,
    /// How long the guardrail took, over all its calls for a streamed text.
    #[serde(skip)]
    pub elapsed: Duration,
    /// `message` is the error of Rust code, which can quote the subject.
    #[serde(skip)]
    pub(super) message_is_private: bool,
}

impl Report {
    /// The message for clients and spans, without a failure's cause.
    pub(crate) fn summary(&self) -> String {
        let message = self.message.clone().filter(|_| self.action != Decision::Failed);
        Self { message, ..self.clone() }.to_string()
    }

    /// The message for the operator, with a failure's cause unless that can quote the subject.
    pub(crate) fn for_log(&self) -> String {
        if self.message_is_private { self.summary() } else { self.to_string() }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.action {
            Decision::Allow => "allowed",
            Decision::Redact => "redacted",
            Decision::Reject => "rejected",
            Decision::Tripwire => "blocked",
            Decision::Monitor => "flagged",
            Decision::Failed => "failed to check",
        };
        write!(f, "the guardrail `{}` {verb} ", self.guardrail)?;
        match (self.stage, &self.tool) {
            (Stage::ToolInput, Some(tool)) => write!(f, "a call of `{tool}`")?,
            (Stage::ToolOutput, Some(tool)) => write!(f, "a result of `{tool}`")?,
            (Stage::Input, Some(tool)) => {
                write!(f, "a result of `{tool}` on its way to the model")?
            }
            (stage, _) => write!(f, "the {}", stage.as_str().replace('_', " "))?,
        }
        if !self.labels.is_empty() {
            write!(f, " ({})", self.labels.join(", "))?;
        }
        match &self.message {
            Some(cause) if self.action != Decision::Reject => write!(f, ": {cause}"),
            _ => Ok(()),
        }
    }
}

/// Why a subject did not pass.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stop {
    /// A guardrail rejected it or tripped.
    #[error("{0}")]
    Blocked(Box<Report>),
    /// A guardrail gave no verdict.
    #[error("{0}")]
    Failed(Box<Report>),
    /// It is more than a check may read.
    #[error("the {0} is over the limit of {limit} MiB for one check", limit = MAX_SUBJECT_BYTES >> 20)]
    TooLarge(Stage),
}

impl Stop {
    /// The message for spans.
    pub(crate) fn summary(&self) -> String {
        match self {
            Self::Failed(report) => report.summary(),
            stop => stop.to_string(),
        }
    }
}
