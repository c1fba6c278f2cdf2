//! What a guardrail is given, and what it answers.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Call, Conversation};

/// A check on what enters or leaves an agent or a tool. A closure from a [`Subject`] to a
/// [`Verdict`] is one.
#[async_trait]
pub trait Guardrail: Send + Sync {
    /// Judges a subject. An error fails the check; keep the subject's text out of its message.
    async fn check(&self, subject: &Subject, call: &Call) -> anyhow::Result<Verdict>;

    /// What the pipeline needs to know to place the check.
    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// Identifies the code in traces.
    fn digest(&self) -> Option<&str> {
        None
    }
}

#[async_trait]
impl<F: Fn(&Subject) -> Verdict + Send + Sync> Guardrail for F {
    async fn check(&self, subject: &Subject, _: &Call) -> anyhow::Result<Verdict> {
        Ok(self(subject))
    }
}

/// What decides when a guardrail runs, and what it sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    /// It keeps data from leaving, so it runs before the others and before the model.
    pub confidential: bool,
    /// It can judge a stream as it arrives.
    pub incremental: bool,
    /// It can send text somewhere, so it runs after the confidential ones that cannot.
    pub reaches_out: bool,
    /// It asks a model, which is slow enough to be worth overlapping with the first model call.
    pub runs_agents: bool,
}

/// Where in a run a check happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Stage {
    /// What the caller sent.
    Input,
    /// What an agent wrote.
    Output,
    /// A tool call's arguments.
    #[value(alias = "tool-input")]
    ToolInput,
    /// A tool's result.
    #[value(alias = "tool-output")]
    ToolOutput,
}

impl Stage {
    /// The four stages.
    pub const ALL: [Self; 4] = [Self::Input, Self::Output, Self::ToolInput, Self::ToolOutput];

    /// The stage's name in configuration and results.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Output => "output",
            Self::ToolInput => "tool_input",
            Self::ToolOutput => "tool_output",
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// What a guardrail is asked to judge.
#[derive(Clone)]
pub struct Subject {
    /// Where in the run the check happens.
    pub stage: Stage,
    /// The tool's name, at the two tool stages.
    pub tool: Option<String>,
    /// The messages' text, or a JSON payload decoded as `key: value` lines.
    pub text: Arc<str>,
    /// More text will follow. Only an incremental guardrail is given such a subject.
    pub partial: bool,
    /// The structured form of the text, if it has one.
    pub payload: Option<Payload>,
}

/// The structured form of a [`Subject`].
#[derive(Clone)]
pub enum Payload {
    /// A tool's arguments or result, or a structured output.
    Json(Arc<str>),
    /// The input: the conversation from this message on.
    Messages(Conversation, usize),
}

impl Payload {
    /// The payload as JSON text.
    pub fn to_json(&self) -> String {
        match self {
            Self::Json(json) => json.to_string(),
            Self::Messages(conversation, first) => {
                serde_json::to_string(&conversation[*first..]).expect("messages serialize")
            }
        }
    }
}

/// A piece of the subject's text, which the host replaces with `[LABEL]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Where it stands, in bytes.
    pub range: Range<usize>,
    /// Up to 40 of `A-Z`, `0-9` and `_`.
    pub label: String,
}

impl Finding {
    /// A finding at these bytes of the subject's text.
    pub fn new(range: Range<usize>, label: impl Into<String>) -> Self {
        Self { range, label: label.into() }
    }
}

/// What a guardrail wants done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Go on.
    Allow,
    /// Go on without these pieces. With none, this blocks.
    Redact(Vec<Finding>),
    /// Put this message in the subject's place. At a tool stage the model reads it and the run
    /// goes on; elsewhere the run ends with it.
    Reject(String),
    /// Stop the run.
    Tripwire,
}

/// A guardrail's answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// What to do.
    pub action: Action,
    /// Anything worth auditing: a reason, a score.
    pub info: Option<Value>,
    /// For a partial subject: how many leading bytes are judged for good, whatever follows.
    pub settled: usize,
}

impl Verdict {
    /// Go on.
    pub fn allow() -> Self {
        Action::Allow.into()
    }

    /// Go on without these pieces. With none, this allows.
    pub fn redact(findings: impl IntoIterator<Item = Finding>) -> Self {
        let findings = Vec::from_iter(findings);
        if findings.is_empty() { Self::allow() } else { Action::Redact(findings).into() }
    }

    /// Put `message` in the subject's place.
    pub fn reject(message: impl Into<String>) -> Self {
        Action::Reject(message.into()).into()
    }

    /// Stop the run.
    pub fn tripwire() -> Self {
        Action::Tripwire.into()
    }

    /// Stop the run if `condition` holds.
    pub fn tripwire_if(condition: bool) -> Self {
        if condition { Self::tripwire() } else { Self::allow() }
    }

    /// Adds what the run's result reports beside the verdict.
    pub fn with_info(self, info: Value) -> Self {
        Self { info: Some(info), ..self }
    }
}

impl From<Action> for Verdict {
    fn from(action: Action) -> Self {
        Self { action, info: None, settled: 0 }
    }
}
