use std::borrow::Cow;
use std::ops::Range;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{Result, Value};

/// A check on what enters or leaves an agent or a tool.
pub trait Guardrail: Sized + 'static {
    /// The operator's `config` table.
    type Config: DeserializeOwned + JsonSchema;

    /// Grants to ask the operator for, such as `http:https://api.example.com` or `context:user`.
    const NEEDS: &[&str] = &[];

    /// Prepares the state from which every check starts.
    fn new(config: Self::Config) -> Result<Self>;

    /// Judges a text. An error fails the check, and so the run.
    fn check(&self, subject: &Subject) -> Result<Verdict>;

    /// Whether the check keeps data from leaving. If so it runs first, and before the model.
    fn confidential(&self) -> bool {
        false
    }

    /// Lets answers stream through this guardrail: the most consecutive words that one of its
    /// decisions can depend on. [`stream`](crate::stream) says how words are counted.
    ///
    /// With `None`, an answer is held until it is whole.
    fn reach(&self) -> Option<usize> {
        None
    }

    /// Where a decision starts that needs more than [`reach`](Self::reach) words and more text than
    /// `subject` has yet. A stream holds back everything from that byte on.
    fn undecided_from(&self, _subject: &Subject) -> Option<usize> {
        None
    }
}

/// Where in a run a check happens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// What the caller sent.
    #[default]
    Input,
    /// What an agent wrote.
    Output,
    /// A tool call's arguments.
    ToolInput,
    /// A tool's result.
    ToolOutput,
}

/// What a guardrail is asked to judge.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject<'a> {
    /// Where in the run the check happens.
    pub stage: Stage,
    /// The agent that is running.
    pub agent: &'a str,
    /// The tool's name, at the two tool stages.
    pub tool: Option<&'a str>,
    /// The messages' text, or a JSON payload decoded as `key: value` lines.
    pub text: &'a str,
}

impl<'a> From<&'a str> for Subject<'a> {
    fn from(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }
}

/// A piece of the subject's text, which the host replaces with `[LABEL]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Where it stands, in bytes.
    pub range: Range<usize>,
    /// Up to 40 of `A-Z`, `0-9` and `_`.
    pub label: Cow<'static, str>,
}

impl Finding {
    /// A finding at these bytes of the subject's text.
    pub fn new(range: Range<usize>, label: impl Into<Cow<'static, str>>) -> Self {
        Self { range, label: label.into() }
    }

    /// Joins those that overlap, each under the label of its first.
    pub fn merged(findings: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut findings = Vec::from_iter(findings);
        findings.sort_by_key(|finding| finding.range.start);
        findings.dedup_by(|next, kept| {
            let overlaps = next.range.start < kept.range.end;
            if overlaps {
                kept.range.end = kept.range.end.max(next.range.end);
            }
            overlaps
        });
        findings
    }
}

/// What a guardrail wants done. The operator's `action` can override it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Go on.
    Allow,
    /// Go on without these pieces.
    Redact(Vec<Finding>),
    /// Put this message in the subject's place.
    Reject(String),
    /// Stop the run.
    Tripwire,
}

/// A guardrail's answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// What to do.
    pub action: Action,
    /// Anything worth auditing: a reason, a score. Keep the matched text out of it.
    pub info: Option<Value>,
}

impl Verdict {
    /// Go on.
    pub fn allow() -> Self {
        Self { action: Action::Allow, info: None }
    }

    /// Go on without these pieces. With none, this allows.
    pub fn redact(findings: impl IntoIterator<Item = Finding>) -> Self {
        let mut findings = Vec::from_iter(findings);
        findings.sort_by_key(|finding| (finding.range.start, finding.range.end));
        let action = if findings.is_empty() { Action::Allow } else { Action::Redact(findings) };
        Self { action, info: None }
    }

    /// Put `message` in the subject's place. At a tool stage the model reads it and the run goes
    /// on; elsewhere the run ends with it.
    pub fn reject(message: impl Into<String>) -> Self {
        Self { action: Action::Reject(message.into()), info: None }
    }

    /// Stop the run.
    pub fn tripwire() -> Self {
        Self { action: Action::Tripwire, info: None }
    }

    /// Adds what the run's result reports beside the verdict.
    pub fn with_info(self, info: Value) -> Self {
        Self { info: Some(info), ..self }
    }

    /// The pieces to redact, in order.
    pub fn findings(&self) -> &[Finding] {
        match &self.action {
            Action::Redact(findings) => findings,
            _ => &[],
        }
    }

    /// Whether the subject may not go on at all.
    pub fn blocks(&self) -> bool {
        matches!(self.action, Action::Reject(_) | Action::Tripwire)
    }
}
