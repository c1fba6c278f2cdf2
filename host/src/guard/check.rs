//! Checking a whole text, or a conversation's messages.

use std::ops::Range;
use std::sync::Arc;

use super::document::Document;
use super::group::{CheckedText, Groups};
use super::marks::Mark;
use super::{Guard, Ledger, Payload, Stage, Stop};
use crate::trace::Gate;
use crate::{Call, Conversation, Message, Role};

/// Where in a run a subject is checked.
#[derive(Clone)]
pub(crate) struct Check {
    pub stage: Stage,
    pub call: Call,
    pub ledger: Arc<Ledger>,
    pub tool: Option<String>,
    /// The model already has the subject, so it is too late to redact.
    pub racing: bool,
    /// The messages cannot be sent anew, so a JSON key or number in them is redacted all the same.
    pub of_history: bool,
    /// Stands before what the guardrails' own spans record. Open it once the subject is cleared.
    pub gate: Gate,
}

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

impl Check {
    pub fn new(stage: Stage, call: &Call, ledger: &Arc<Ledger>) -> Self {
        let (call, ledger) = (call.clone(), ledger.clone());
        Self {
            stage,
            call,
            ledger,
            tool: None,
            racing: false,
            of_history: false,
            gate: Gate::closed(),
        }
    }

    /// Checks a text on its own, read as a run reads one at this stage.
    pub async fn as_staged(&self, guards: &[Guard], text: &str) -> Result<Cleared, Stop> {
        match self.stage {
            Stage::Input => self.prompt(guards, Arc::new(vec![Message::user(text)])).await,
            Stage::Output => self.plain(guards, text).await,
            Stage::ToolInput | Stage::ToolOutput => self.decoded(guards, text).await,
        }
    }

    /// Checks a text as it is.
    pub async fn plain(&self, guards: &[Guard], text: &str) -> Result<Cleared, Stop> {
        let document = Document::plain(text);
        self.single(guards, &document, &document).await
    }

    /// Checks JSON decoded, and keeps it valid. Any other text is checked as it is.
    pub async fn decoded(&self, guards: &[Guard], text: &str) -> Result<Cleared, Stop> {
        let document =
            if guards.is_empty() { Document::plain(text) } else { Document::decoded(text) };
        self.single(guards, &document, &document).await
    }

    /// Checks a conversation of one message, which guardrails also get as their payload.
    pub async fn prompt(
        &self,
        guards: &[Guard],
        conversation: Conversation,
    ) -> Result<Cleared, Stop> {
        let messages = Messages::new(Document::default(), &conversation, 0..1, false);
        self.single(guards, &messages.document, &messages).await
    }

    async fn single(
        &self,
        guards: &[Guard],
        document: &Document<'_>,
        checked: &dyn CheckedText,
    ) -> Result<Cleared, Stop> {
        let (marks, edits) = self.find(guards, checked).await?;
        self.gate.open();
        let locate = |mark: Mark| {
            let places = document.sources(&mark.range).map(|(_, place)| place);
            let range = places.reduce(|first, last| first.start..last.end)?;
            Some(Redaction { range, label: mark.label })
        };
        let redactions = marks.into_iter().filter_map(locate).collect();
        Ok(Cleared { text: document.edit_single(edits), redactions })
    }

    /// Checks the messages in `range`, and returns the conversation as it may go on. Confidential
    /// guards read every message, and the others the user's.
    pub async fn messages(
        &self,
        guards: &[Guard],
        range: Range<usize>,
    ) -> Result<Conversation, Stop> {
        let mut conversation = self.call.conversation.clone();
        let (confidential, others): (Vec<_>, _) =
            guards.iter().cloned().partition(Guard::is_confidential);
        for (guards, users_only) in [(confidential, false), (others, true)] {
            if !guards.is_empty() {
                let document =
                    if self.of_history { Document::lenient() } else { Document::default() };
                let messages = Messages::new(document, &conversation, range.clone(), users_only);
                let (_, edits) = self.find(&guards, &messages).await?;
                conversation = messages.edited(edits).0;
            }
        }
        Ok(conversation)
    }

    /// Has every guard read the whole conversation, and `json`, which goes to the model beside it.
    /// That comes back if anything in it was redacted.
    pub async fn messages_beside(
        &self,
        guards: &[Guard],
        json: &str,
    ) -> Result<(Conversation, Option<String>), Stop> {
        let conversation = &self.call.conversation;
        let mut messages =
            Messages::new(Document::default(), conversation, 0..conversation.len(), false);
        messages.document.add_decoded(json);
        let (_, edits) = self.find(guards, &messages).await?;
        Ok(messages.edited(edits))
    }

    /// Like [`messages`](Self::messages) for those before `end`, with the later ones out of sight.
    pub async fn earlier_messages(
        &self,
        guards: &[Guard],
        end: usize,
    ) -> Result<Conversation, Stop> {
        if guards.is_empty() {
            return Ok(self.call.conversation.clone());
        }
        let (earlier, later) = self.call.conversation.split_at(end);
        let mut check = Self { of_history: true, ..self.clone() };
        check.call.conversation = Arc::new(earlier.to_vec());
        let mut conversation = check.messages(guards, 0..end).await?;
        drop(check);
        Arc::make_mut(&mut conversation).extend_from_slice(later);
        Ok(conversation)
    }

    async fn find(
        &self,
        guards: &[Guard],
        checked: &dyn CheckedText,
    ) -> Result<(Vec<Mark>, Edits), Stop> {
        self.ledger.reserve_placeholders(checked.text());
        let marks = Groups::new(guards).advance(self, checked, false).await?.marks;
        let edits = self.ledger.vault.lock().edits(&marks, checked.text());
        Ok((marks, edits))
    }
}

type Edits = Vec<(Range<usize>, String)>;

impl CheckedText for Document<'_> {
    fn text(&self) -> &str {
        self.text()
    }

    fn is_redactable(&self, range: &Range<usize>) -> bool {
        self.is_editable(range)
    }

    fn payload(&self, edits: Edits, _: &mut Call) -> Option<Payload> {
        self.is_json().then(|| Payload::Json(self.edit_single(edits).into()))
    }
}

/// Messages of a conversation as one document.
struct Messages<'a> {
    conversation: &'a Conversation,
    first: usize,
    document: Document<'a>,
    /// For each part of the document: its message, and the call whose arguments it is.
    slots: Vec<(usize, Option<usize>)>,
}

impl<'a> Messages<'a> {
    fn new(
        mut document: Document<'a>,
        conversation: &'a Conversation,
        range: Range<usize>,
        users_only: bool,
    ) -> Self {
        let mut slots = Vec::new();
        for (index, message) in range.clone().zip(&conversation[range.clone()]) {
            match message.role {
                role if users_only && role != Role::User => continue,
                Role::Tool => document.add_decoded(&message.content),
                _ => document.add_plain(&message.content),
            }
            slots.push((index, None));
            for (position, call) in message.tool_calls.iter().enumerate() {
                document.add_decoded(&call.arguments);
                slots.push((index, Some(position)));
            }
        }
        Self { conversation, first: range.start, document, slots }
    }

    /// The conversation after `edits`, and the part that follows the messages if it changed.
    fn edited(&self, edits: Edits) -> (Conversation, Option<String>) {
        let mut conversation = self.conversation.clone();
        for (part, text) in self.document.edit(edits) {
            let Some(&(index, call)) = self.slots.get(part) else {
                return (conversation, Some(text));
            };
            let message: &mut Message = &mut Arc::make_mut(&mut conversation)[index];
            match call {
                Some(position) => message.tool_calls[position].arguments = text,
                None => message.content = text,
            }
        }
        (conversation, None)
    }
}

impl CheckedText for Messages<'_> {
    fn text(&self) -> &str {
        self.document.text()
    }

    fn is_redactable(&self, range: &Range<usize>) -> bool {
        self.document.is_editable(range)
    }

    fn payload(&self, edits: Edits, call: &mut Call) -> Option<Payload> {
        call.conversation = self.edited(edits).0;
        Some(Payload::Messages(call.conversation.clone(), self.first))
    }
}
