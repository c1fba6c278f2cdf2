//! Traces and spans as processors receive them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Usage;

/// `trace_` and 32 letters or digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TraceId(Arc<str>);

impl TraceId {
    pub(super) fn random() -> Self {
        Self(format!("trace_{:032x}", random_bits()).into())
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for TraceId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_prefix("trace_") {
            Some(rest) if rest.len() == 32 && rest.bytes().all(|b| b.is_ascii_alphanumeric()) => {
                Ok(Self(text.into()))
            }
            _ => Err("a trace id is `trace_` and 32 letters or digits"),
        }
    }
}

impl TryFrom<String> for TraceId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Shown as `span_` and 24 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SpanId(pub u128);

impl SpanId {
    pub(super) fn random() -> Self {
        Self(random_bits() >> 32)
    }
}

impl fmt::Display for SpanId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "span_{:024x}", self.0)
    }
}

fn random_bits() -> u128 {
    rand::random()
}

/// One workflow, from its start to its end.
#[derive(Clone, Debug)]
pub struct TraceRecord {
    /// Names the trace.
    pub id: TraceId,
    /// What the work is for, such as "Support desk".
    pub workflow_name: String,
    /// Links the traces of one conversation.
    pub group_id: Option<String>,
    /// Whatever the caller attached.
    pub metadata: Map<String, Value>,
    /// When it started.
    pub started_at: SystemTime,
}

/// The spans of one run, which travel together so that none is kept without the others.
#[derive(Clone, Debug)]
pub struct Recording {
    /// The trace that they belong to. It may have more recordings.
    pub trace: Arc<TraceRecord>,
    /// No recording of the trace came before this one.
    pub is_first: bool,
    /// How the run ended.
    pub status: Status,
    /// The spans, children before their parents.
    pub spans: Vec<SpanRecord>,
}

impl Recording {
    /// From the start of its first span to the end of its last.
    pub fn period(&self) -> (SystemTime, SystemTime) {
        let start = self.spans.iter().map(|span| span.started_at).min();
        let start = start.unwrap_or(self.trace.started_at);
        (start, self.spans.iter().map(|span| span.ended_at).fold(start, Ord::max))
    }
}

/// How a run ended. A trace of several runs has the greatest of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It gave an answer.
    Completed,
    /// Its caller stopped waiting.
    Cancelled,
    /// Something went wrong.
    Failed,
    /// A guardrail stopped it.
    Blocked,
}

impl Status {
    /// The name in `trace list`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Cancelled => "cancelled",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
        }
    }

    /// What a span says of work that is not an agent's run.
    pub(super) fn of(span: &SpanRecord) -> Self {
        match span.data {
            SpanData::Guardrail { triggered: true, .. } => Self::Blocked,
            _ if span.error.is_some() => Self::Failed,
            _ => Self::Completed,
        }
    }
}

/// One step of a trace.
#[derive(Clone, Debug)]
pub struct SpanRecord {
    /// Names the span.
    pub id: SpanId,
    /// The trace that it belongs to.
    pub trace_id: TraceId,
    /// The step that it is part of.
    pub parent_id: Option<SpanId>,
    /// When it started.
    pub started_at: SystemTime,
    /// When it ended. Until then, when it started.
    pub ended_at: SystemTime,
    /// What kind of step it is. This holds no conversation text.
    pub data: SpanData,
    /// What went wrong, in the host's words. This holds no conversation text.
    pub error: Option<String>,
    /// Cleared conversation text, under keys such as `input`, `output`, `info` and `data`. Empty
    /// unless the trace includes sensitive data.
    pub text: Map<String, Value>,
}

impl SpanRecord {
    /// How long it took.
    pub fn duration(&self) -> Duration {
        self.ended_at.duration_since(self.started_at).unwrap_or_default()
    }
}

/// What kind of step a span is.
// The store writes variants and fields by position, so a change here needs a new version there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SpanData {
    /// An agent's time in charge of the conversation.
    Agent {
        /// The agent's name.
        name: Arc<str>,
        /// The agents that it could hand over to.
        handoffs: Vec<String>,
        /// The tools that it could call.
        tools: Vec<String>,
        /// `str` for text, `json` for a structured output.
        output_type: Cow<'static, str>,
    },
    /// A model call.
    Generation {
        /// The model's name.
        model: String,
        /// The API that it speaks, such as `openai-chat`.
        api: String,
        /// What the call cost.
        usage: Usage,
    },
    /// A tool call, with its guardrails.
    Function {
        /// The tool's name.
        name: String,
    },
    /// One guardrail's check of one subject.
    Guardrail {
        /// The guardrail's name.
        name: Arc<str>,
        /// `input`, `output`, `tool_input` or `tool_output`.
        stage: Cow<'static, str>,
        /// `allow`, `redact`, `reject`, `tripwire`, `monitor`, `failed` or `cancelled`.
        verdict: Cow<'static, str>,
        /// Whether it rejected the subject or stopped the run.
        triggered: bool,
        /// The labels of its findings.
        labels: Vec<String>,
        /// The SHA-256 of its component.
        digest: Option<String>,
    },
    /// One agent handing the conversation to another.
    Handoff {
        /// The agent that hands over.
        from_agent: String,
        /// The agent that takes over.
        to_agent: String,
    },
    /// Something that a plugin tried without a grant.
    Denial {
        /// The plugin's name.
        name: String,
        /// The missing grant, such as `allow.http`.
        grant: String,
    },
    /// A step that a plugin or the embedding program named.
    Custom {
        /// What the program called it, or else the plugin's own name. What a plugin calls its span
        /// may be conversation text, so that is the text `name`.
        name: String,
    },
}

impl SpanData {
    /// The span's `type`, and a name for this one of that type.
    pub fn title(&self) -> (&'static str, &str) {
        match self {
            Self::Agent { name, .. } => ("agent", name),
            Self::Generation { model, .. } => ("generation", model),
            Self::Function { name } => ("function", name),
            Self::Guardrail { name, .. } => ("guardrail", name),
            Self::Handoff { to_agent, .. } => ("handoff", to_agent),
            Self::Denial { name, .. } => ("denial", name),
            Self::Custom { name } => ("custom", name),
        }
    }
}
