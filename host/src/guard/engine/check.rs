//! Where in a request a text is checked, and what the engine needs to know of that text.

use std::ops::Range;
use std::sync::Arc;

use crate::Call;
use crate::guard::redact::Edits;
use crate::guard::{Guard, Payload, Pipeline, Place, Stage};
use crate::privacy::{Origin, TextId};

/// One text at one stage of a request.
#[derive(Clone)]
pub struct Check {
    pub(in crate::guard) pipeline: Arc<Pipeline>,
    pub(in crate::guard) stage: Stage,
    pub(in crate::guard) call: Call,
    pub(in crate::guard) text: TextId,
    pub(in crate::guard) tool: Option<String>,
    /// The part of the caller's request that a block is reported at.
    pub(in crate::guard) place: Option<Place>,
    /// The names of the confidential guards that cleared the text before this check.
    pub(in crate::guard) cleared_by: Vec<Arc<str>>,
    /// Only a redaction is listed among the request's verdicts.
    pub(in crate::guard) is_quiet: bool,
}

impl Pipeline {
    /// Prepares the check of a text from `origin`. Its guardrails are given `call`.
    pub fn check(self: &Arc<Self>, stage: Stage, origin: Origin, call: &Call) -> Check {
        Check {
            pipeline: self.clone(),
            stage,
            call: call.clone(),
            text: self.privacy().add_text(origin),
            tool: None,
            place: None,
            cleared_by: Vec::new(),
            is_quiet: false,
        }
    }
}

impl Check {
    /// Names the tool whose arguments or result the text is.
    pub fn of_tool(self, tool: impl Into<Option<String>>) -> Self {
        Self { tool: tool.into(), ..self }
    }

    /// Spares the confidential ones of `guards` from reading the text again, as a judge's input.
    pub fn after(mut self, guards: &[Guard]) -> Self {
        let enforced = guards.iter().filter(|guard| guard.is_confidential() && !guard.is_monitor());
        self.cleared_by.extend(enforced.map(|guard| guard.name.clone()));
        self
    }
}

/// What becomes of a finding, by where it stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Redactable,
    /// The operator wrote it, so it stays.
    Literal,
    /// It blocks, for this reason.
    Unredactable(&'static str),
}

/// What is being checked.
pub trait CheckedText: Sync {
    /// The text so far.
    fn text(&self) -> &str;

    fn fit(&self, _finding: &Range<usize>) -> Fit {
        Fit::Redactable
    }

    /// The payload after `edits` of the text. Where the text is part of the conversation, this
    /// edits that of `call` too.
    fn payload(&self, _edits: Edits, _call: &mut Call) -> Option<Payload> {
        None
    }
}

impl CheckedText for String {
    fn text(&self) -> &str {
        self
    }
}
