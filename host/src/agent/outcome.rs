//! What a run tells its caller: events on the way, and a result or an error at the end.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::handoff::HandoffResult;
use crate::guard::{Decision, Place, Report, Stage, Stop};
use crate::model::ModelError;
use crate::trace::TraceId;
use crate::{Context, Message, Usage};

/// A step of a streamed run. Any text in it has passed its guardrails.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// This agent takes over the conversation.
    AgentStart(String),
    /// More of what the agent writes.
    Text(String),
    /// A call is about to run.
    ToolCall {
        /// The call's id.
        id: String,
        /// The tool's name.
        name: String,
        /// Its arguments, as JSON.
        arguments: String,
    },
    /// A call has run.
    ToolResult {
        /// The call's id.
        id: String,
        /// The tool's name.
        name: String,
        /// What the model reads.
        output: String,
    },
    /// The agent's message is whole, and any later text belongs to another.
    MessageEnd,
    /// A guardrail has finished. Its `info` comes only with the run's [`Summary`].
    Guardrail(Report),
    /// The run is over. This is the last event.
    Done(Box<Result<RunResult, RunError>>),
}

/// What is known of a run however it ended.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The agent that was in charge last.
    pub agent: String,
    /// Every verdict that finished, those of nested agents included.
    pub guardrails: Vec<Report>,
    /// What all the model calls cost, those of nested agents included.
    pub usage: Usage,
    /// How many tool calls began, those of nested agents included. Running again would repeat them.
    pub tool_calls: usize,
    /// The run's trace, unless tracing is off.
    pub trace_id: Option<TraceId>,
    /// The local context as the run left it.
    pub context: Context,
    /// What the run added to the conversation, as far as it was cleared: what a session keeps.
    pub messages: Vec<Message>,
    /// The indices of the caller's earlier messages that a guardrail blocked, and the run left out.
    pub left_out: Vec<usize>,
}

/// A run that gave an answer.
#[derive(Clone, Debug)]
pub struct RunResult {
    /// The final output, cleared by its guardrails.
    pub output: String,
    /// The output is JSON that fitted the agent's schema.
    pub structured: bool,
    /// The model reached its token cap before it was done.
    pub truncated: bool,
    /// Verdicts, usage and the rest.
    pub summary: Summary,
}

impl RunResult {
    /// A structured output as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.output)
    }

    /// The object that `banister run --json` prints.
    pub fn to_json(&self) -> Value {
        let parsed = self.structured.then(|| self.parse().ok()).flatten();
        let mut object = self.summary.to_json("completed");
        object["output"] = parsed.unwrap_or_else(|| self.output.as_str().into());
        if self.truncated {
            object["truncated"] = true.into();
        }
        object
    }
}

/// A run that was blocked or that failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct RunError {
    /// Why.
    pub cause: Cause,
    /// Verdicts, usage and the rest.
    pub summary: Box<Summary>,
}

impl RunError {
    /// The object that `banister run --json` prints.
    pub fn to_json(&self) -> Value {
        let Some(report) = self.cause.blocked_by() else {
            let mut object = self.summary.to_json("failed");
            object["error"] =
                json!({ "kind": self.cause.kind(), "message": self.cause.to_string() });
            return object;
        };
        let mut object = self.summary.to_json("blocked");
        object["output"] = self.cause.rejection().into();
        object["blocked_by"] = json!(report);
        object
    }
}

impl Summary {
    /// The target of the last handoff among [`messages`](Self::messages), if there is one. It is the
    /// agent to carry the conversation on with: a handoff that was not kept has not happened.
    pub fn handed_to(&self) -> Option<String> {
        HandoffResult::all_in(&self.messages).last().map(|(_, result)| result.assistant)
    }

    fn to_json(&self, status: &str) -> Value {
        let mut object = json!({
            "status": status,
            "output": null,
            "agent": self.agent,
            "blocked_by": null,
            "error": null,
            "guardrails": self.guardrails,
            "usage": self.usage,
            "trace_id": self.trace_id,
            "context": self.context,
        });
        if !self.left_out.is_empty() {
            let name = |index: &usize| Place::Message(*index).name("messages");
            object["left_out"] = self.left_out.iter().map(name).collect();
        }
        object
    }
}

/// Why a run gave no answer. No message quotes text that a guardrail did not clear.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// An input guardrail tripped or rejected.
    #[error("{0}")]
    InputBlocked(Box<Report>),
    /// An output guardrail tripped or rejected.
    #[error("{report}")]
    OutputBlocked {
        /// The guardrail's result, which names the agent.
        report: Box<Report>,
        /// What the agent wrote.
        output: Withheld,
    },
    /// A guardrail tripped on a tool call's arguments.
    #[error("{0}")]
    ToolInputBlocked(Box<Report>),
    /// A guardrail tripped on a tool's result.
    #[error("{0}")]
    ToolOutputBlocked(Box<Report>),
    /// A guardrail gave no verdict.
    #[error("{0}")]
    GuardrailFailed(Box<Report>),
    /// A text is more than a check may read.
    #[error("{0}")]
    TooLarge(String),
    /// The model was called this often without giving an answer.
    #[error("no answer by turn {0}; raise `max_turns` if the task needs more")]
    MaxTurns(u32),
    /// The model gave no reply that can be used.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The final output does not fit the agent's schema.
    #[error("{0}")]
    InvalidOutput(String),
    /// The run was asked for something impossible, such as an agent that does not exist.
    #[error("{0}")]
    InvalidRequest(String),
    /// The instructions could not be written from the context.
    #[error("{0}")]
    Instructions(String),
    /// A hook failed.
    #[error("a hook failed: {0}")]
    Hook(String),
    /// The session could not be read or written.
    #[error("the session failed: {0}")]
    Session(String),
}

impl Cause {
    /// The result of the guardrail that blocked the run, if one did.
    pub fn blocked_by(&self) -> Option<&Report> {
        match self {
            Self::InputBlocked(report)
            | Self::OutputBlocked { report, .. }
            | Self::ToolInputBlocked(report)
            | Self::ToolOutputBlocked(report) => Some(report),
            _ => None,
        }
    }

    /// The message that a guardrail put in the answer's place, if one did.
    pub fn rejection(&self) -> Option<&str> {
        self.blocked_by().filter(|report| report.action == Decision::Reject)?.message.as_deref()
    }

    /// A stable name for programs to match on.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::InputBlocked(_)
            | Self::OutputBlocked { .. }
            | Self::ToolInputBlocked(_)
            | Self::ToolOutputBlocked(_) => "guardrail_blocked",
            Self::GuardrailFailed(_) => "guardrail_failed",
            Self::TooLarge(_) => "too_large",
            Self::MaxTurns(_) => "max_turns",
            Self::Model(_) => "model",
            Self::InvalidOutput(_) => "invalid_output",
            Self::InvalidRequest(_) => "invalid_request",
            Self::Instructions(_) => "instructions",
            Self::Hook(_) => "hook",
            Self::Session(_) => "session",
        }
    }

    /// The message without what others said, which can repeat the conversation or the context.
    pub fn summary(&self) -> String {
        match self {
            Self::Model(error) => error.summary.clone(),
            Self::GuardrailFailed(report) => report.summary(),
            Self::Instructions(_) => "the instructions do not fit the context".into(),
            Self::Hook(_) => "a hook failed".into(),
            Self::Session(_) => "the session failed".into(),
            cause => cause.to_string(),
        }
    }

    /// [`summary`](Self::summary), with what else the operator may be told.
    pub(crate) fn for_log(&self) -> String {
        match self {
            Self::GuardrailFailed(report) => report.for_log(),
            // The store has seen only cleared text.
            Self::Session(_) => self.to_string(),
            _ => self.summary(),
        }
    }

    pub(super) fn at_output(stop: Stop, written: &str) -> Self {
        match stop {
            Stop::Blocked(report) => {
                Self::OutputBlocked { report, output: Withheld(written.into()) }
            }
            stop => stop.into(),
        }
    }
}

impl From<Stop> for Cause {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Blocked(report) => match report.stage {
                Stage::Input => Self::InputBlocked(report),
                Stage::Output => Self::OutputBlocked { report, output: Withheld::default() },
                Stage::ToolInput => Self::ToolInputBlocked(report),
                Stage::ToolOutput => Self::ToolOutputBlocked(report),
            },
            Stop::Failed(report) => Self::GuardrailFailed(report),
            Stop::TooLarge(_) => Self::TooLarge(stop.to_string()),
        }
    }
}

/// Text that a guardrail blocked. Printing an error does not show it.
#[derive(Clone, Default)]
pub struct Withheld(String);

impl Withheld {
    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Withheld({} bytes)", self.0.len())
    }
}
