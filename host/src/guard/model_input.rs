//! What a model is about to be sent, in parts that can be checked together or apart.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::engine::{CheckedText, Fit};
use super::left_out::NOTE;
use super::redact::{Document, Edits};
use super::text::fit_in;
use super::{Payload, Place};
use crate::{Call, Conversation, Message, Role};

/// Where a message comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct MessageSource {
    /// Its place in the caller's request, if it has one. Neighbours with one place are one part.
    pub place: Option<Place>,
    /// Only confidential guardrails read it.
    pub is_trusted: bool,
}

/// What a finding in the messages leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Editing {
    /// It is redacted, unless it is in a JSON key or number.
    Strings,
    /// It is redacted wherever it is, since the messages cannot be sent anew.
    Anything,
    /// It blocks, since the model already has the messages.
    Nothing,
}

pub(crate) struct ModelInput {
    pub messages: Conversation,
    /// One for each message to check. Those are the last; any before them are already cleared.
    pub sources: Vec<MessageSource>,
    /// The index at which the newest turn starts. A block from there on stops the request.
    pub newest: usize,
    pub editing: Editing,
    /// A pass-through's tool definitions, as JSON.
    pub tools: String,
    pub trusts_tools: bool,
    /// A pass-through's remaining fields, as JSON.
    pub other_fields: String,
}

/// What can be blocked, or left out, on its own.
#[derive(Clone)]
pub(super) enum InputPart {
    Messages(Range<usize>, Option<Place>),
    Tools,
    OtherFields,
}

impl InputPart {
    pub fn place(&self) -> Option<Place> {
        match self {
            Self::Messages(_, place) => *place,
            Self::Tools => Some(Place::Tools),
            Self::OtherFields => None,
        }
    }
}

impl ModelInput {
    /// The newest turn is the tool results at the end, or else all from the user's last message on.
    pub fn new(messages: Conversation, sources: Vec<MessageSource>, editing: Editing) -> Self {
        let (tools, other_fields) = Default::default();
        let mut input = Self {
            messages,
            sources,
            newest: 0,
            editing,
            tools,
            trusts_tools: false,
            other_fields,
        };
        let results = input.said_backwards().take_while(|(_, role)| *role == Role::Tool).last();
        input.newest = results.map_or_else(|| input.last_question(), |(index, _)| index);
        input
    }

    /// The index of the user's last message.
    pub fn last_question(&self) -> usize {
        let last = self.said_backwards().find(|(_, role)| *role == Role::User);
        last.map_or(self.first(), |(index, _)| index)
    }

    /// The index and role of each message but the system prompts, from the last.
    fn said_backwards(&self) -> impl Iterator<Item = (usize, Role)> {
        let indexed = (self.first()..self.messages.len()).zip(&self.sources).rev();
        let said = indexed.filter(|(_, source)| !source.place.is_some_and(Place::is_system));
        said.map(|(index, _)| (index, self.messages[index].role))
    }

    fn first(&self) -> usize {
        self.messages.len() - self.sources.len()
    }

    /// The parts that confidential guardrails read, or that the others do.
    pub(super) fn parts(&self, confidential: bool) -> Vec<InputPart> {
        let (mut parts, mut start) = (Vec::new(), self.first());
        for sources in self.sources.chunk_by(|a, b| a.place.is_some() && a.place == b.place) {
            if confidential || !sources[0].is_trusted {
                parts.push(InputPart::Messages(start..start + sources.len(), sources[0].place));
            }
            start += sources.len();
        }
        let reads_tools = !self.tools.is_empty() && (confidential || !self.trusts_tools);
        parts.extend(reads_tools.then_some(InputPart::Tools));
        parts.extend((!self.other_fields.is_empty()).then_some(InputPart::OtherFields));
        parts
    }

    /// Whether `part` would be left out, and not stop the request, if it were blocked.
    pub(super) fn is_earlier(&self, part: &InputPart) -> bool {
        matches!(part, InputPart::Messages(range, place)
            if range.end <= self.newest && !place.is_some_and(Place::is_system))
    }

    /// `parts` alone, so that checking them apart takes time in proportion to their size.
    pub(super) fn only(&self, parts: &[InputPart]) -> Self {
        let mut only = Self::new(Arc::default(), Vec::new(), self.editing);
        for part in parts {
            match part {
                InputPart::Messages(range, place) => {
                    Arc::make_mut(&mut only.messages)
                        .extend_from_slice(&self.messages[range.clone()]);
                    let source = MessageSource { place: *place, is_trusted: false };
                    only.sources.resize(only.messages.len(), source);
                }
                InputPart::Tools => only.tools.clone_from(&self.tools),
                InputPart::OtherFields => only.other_fields.clone_from(&self.other_fields),
            }
        }
        only
    }

    pub(super) fn apply(&mut self, changes: Vec<(Slot, String)>) {
        for (slot, text) in changes {
            match slot {
                Slot::Tools => self.tools = text,
                Slot::OtherFields => self.other_fields = text,
                slot => slot.fill(&mut self.messages, text),
            }
        }
    }
}

/// Where one text of a [`ModelInput`] stands.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Content(usize),
    /// A message, and one of its calls.
    Arguments(usize, usize),
    Tools,
    OtherFields,
}

impl Slot {
    fn fill(self, messages: &mut Conversation, text: String) {
        match self {
            Self::Content(index) => Arc::make_mut(messages)[index].content = text,
            Self::Arguments(index, call) => {
                Arc::make_mut(messages)[index].tool_calls[call].arguments = text;
            }
            Self::Tools | Self::OtherFields => {}
        }
    }
}

/// Parts of a [`ModelInput`] as the one text that guardrails read.
pub(super) struct InputText<'a> {
    input: &'a ModelInput,
    document: Document<'a>,
    /// One for each of the document's texts.
    slots: Vec<Slot>,
}

impl<'a> InputText<'a> {
    pub fn new(input: &'a ModelInput, parts: &[InputPart]) -> Self {
        let mut document = Document::default();
        document.is_lenient = input.editing == Editing::Anything;
        let mut text = Self { input, document, slots: Vec::new() };
        for part in parts {
            match part {
                InputPart::Messages(range, _) => {
                    range.clone().for_each(|index| text.add_message(index, &input.messages[index]));
                }
                InputPart::Tools => text.add_json(Slot::Tools, &input.tools),
                InputPart::OtherFields => text.add_json(Slot::OtherFields, &input.other_fields),
            }
        }
        text
    }

    fn add_message(&mut self, index: usize, message: &'a Message) {
        match message.role {
            // The note is the host's, and must not count against a limit or a judge.
            _ if message.content == NOTE => {}
            Role::Tool => self.add_json(Slot::Content(index), &message.content),
            _ => {
                self.document.add_plain(&message.content);
                self.slots.push(Slot::Content(index));
            }
        }
        for (position, call) in message.tool_calls.iter().enumerate() {
            self.add_json(Slot::Arguments(index, position), &call.arguments);
        }
    }

    fn add_json(&mut self, slot: Slot, json: &'a str) {
        self.document.add_decoded(json);
        self.slots.push(slot);
    }

    /// The texts that `edits` change.
    pub fn changes(&self, edits: Edits) -> Vec<(Slot, String)> {
        self.document.edit(edits).into_iter().map(|(part, text)| (self.slots[part], text)).collect()
    }
}

impl CheckedText for InputText<'_> {
    fn text(&self) -> &str {
        self.document.text()
    }

    fn fit(&self, finding: &Range<usize>) -> Fit {
        match self.input.editing {
            Editing::Nothing => Fit::Unredactable("the model already had the text"),
            Editing::Strings | Editing::Anything => fit_in(&self.document, finding),
        }
    }

    fn payload(&self, edits: Edits, call: &mut Call) -> Option<Payload> {
        call.conversation = self.input.messages.clone();
        for (slot, text) in self.changes(edits) {
            slot.fill(&mut call.conversation, text);
        }
        Some(Payload::Messages(call.conversation.clone(), self.input.first()))
    }
}
