//! Checking one whole text.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::engine::{Check, CheckedText, Fit};
use super::redact::{Document, Edits, Mark};
use super::{Enforcement, Guard, Payload, Stage, Stop};
use crate::{Call, Message, Role};

/// A text that may go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cleared {
    /// The text, with placeholders for what was redacted.
    pub text: String,
    /// What was redacted, in order.
    pub redactions: Vec<Redaction>,
}

/// A piece of a text that a placeholder now stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redaction {
    /// Where it stood in the original, in bytes.
    pub range: Range<usize>,
    /// What kind of thing it was.
    pub label: String,
}

/// How guardrails read a text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    /// As it is.
    Plain,
    /// JSON is read decoded, and stays valid. Any other text is read as it is.
    Json,
    /// As one message for a model, which is also the payload.
    Message(Role),
}

impl Format {
    /// How a run reads a text at `stage`.
    pub fn at(stage: Stage) -> Self {
        match stage {
            Stage::Input => Self::Message(Role::User),
            Stage::Output => Self::Plain,
            Stage::ToolInput | Stage::ToolOutput => Self::Json,
        }
    }
}

pub(super) struct WholeText<'a> {
    pub document: Document<'a>,
    format: Format,
}

impl<'a> WholeText<'a> {
    pub fn new(text: &'a str, format: Format) -> Self {
        let document = match format {
            Format::Json => Document::decoded(text),
            Format::Message(Role::Tool) => Document::lenient(text),
            Format::Plain | Format::Message(_) => Document::plain(text),
        };
        Self { document, format }
    }
}

impl CheckedText for WholeText<'_> {
    fn text(&self) -> &str {
        self.document.text()
    }

    fn fit(&self, finding: &Range<usize>) -> Fit {
        fit_in(&self.document, finding)
    }

    fn payload(&self, edits: Edits, call: &mut Call) -> Option<Payload> {
        let edited = || self.document.edit_single(edits);
        let Format::Message(role) = self.format else {
            return self.document.is_json().then(|| Payload::Json(edited().into()));
        };
        let messages = Arc::new(vec![Message::new(role, edited())]);
        if call.conversation.is_empty() {
            call.conversation = messages.clone();
        }
        Some(Payload::Messages(messages, 0))
    }
}

pub(super) fn fit_in(document: &Document, finding: &Range<usize>) -> Fit {
    match document.is_editable(finding) {
        true => Fit::Redactable,
        false => Fit::Unredactable("a JSON key or number cannot be redacted"),
    }
}

impl Check {
    /// Checks `text`, and returns it as it may go on.
    pub async fn text(
        &self,
        guards: &[Guard],
        text: &str,
        format: Format,
    ) -> Result<Cleared, Stop> {
        let whole = WholeText::new(text, if guards.is_empty() { Format::Plain } else { format });
        let (marks, edits) = self.find(guards, &whole).await?;
        let locate = |mark: Mark| {
            let places = whole.document.sources(&mark.range).map(|(_, place)| place);
            let range = places.reduce(|first, last| first.start..last.end)?;
            Some(Redaction { range, label: mark.label })
        };
        let redactions = marks.into_iter().filter_map(locate).collect();
        Ok(Cleared { text: whole.document.edit_single(edits), redactions })
    }

    /// Redacts ids and names, which are no prose, with those of `guards` that are confidential and
    /// have no way out. A random id can match a pattern by chance, so a finding blocks nothing,
    /// whatever the operator's `action`.
    pub async fn names(&self, guards: &[Guard], names: Vec<String>) -> Result<Vec<String>, Stop> {
        let finders = guards.iter().filter(|guard| guard.runs_first() && !guard.is_monitor());
        let finders =
            Vec::from_iter(finders.map(|guard| guard.clone().action(Enforcement::Redact)));
        if finders.is_empty() || names.is_empty() {
            return Ok(names);
        }
        let cleared = self.text(&finders, &Value::from(names).to_string(), Format::Json).await?;
        Ok(serde_json::from_str(&cleared.text).expect("redaction keeps a list of strings one"))
    }

    /// Those of `names` that hold a finding, for a caller that can replace them. If the check gives
    /// no list of findings, that is all of them.
    pub async fn names_to_replace(self, guards: &[Guard], names: Vec<String>) -> HashSet<String> {
        let cleared = Self { is_quiet: true, ..self }.names(guards, names.clone()).await;
        let mut cleared = cleared.unwrap_or_default().into_iter();
        names.into_iter().filter(|name| cleared.next().as_ref() != Some(name)).collect()
    }
}
