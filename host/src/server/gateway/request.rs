//! A client's request as the pipeline's messages, and their cleared texts back in its fields.

use std::collections::HashMap;
use std::sync::Arc;

use super::texts::{Kind, Known, Texts};
use crate::guard::{Editing, MessageSource, ModelInput, Place};
use crate::{Message, Role, ToolCall};

pub struct ClientInput {
    pub input: ModelInput,
    /// The tool of each result, by its message's index.
    pub results: HashMap<usize, Option<String>>,
    /// For each known text: its message, and the call whose arguments it is.
    slots: Vec<(usize, Option<usize>)>,
    /// The tool definitions and the other fields, as they came.
    fields: [String; 2],
}

impl ClientInput {
    pub fn new(texts: &Texts, trusts_system_prompt: bool) -> Self {
        let (mut messages, mut sources) = (Vec::<Message>::new(), Vec::<MessageSource>::new());
        let (mut results, mut slots) = (HashMap::new(), Vec::new());
        for Known { kind, place, text } in &texts.known {
            let is_same_item = sources.last().is_some_and(|source| source.place == *place);
            let message = match kind {
                Kind::Said(role) => Message::new(*role, text.as_str()),
                Kind::Result { tool, id } => {
                    results.insert(messages.len(), tool.clone());
                    Message { tool_call_id: id.clone(), ..Message::new(Role::Tool, text.as_str()) }
                }
                Kind::Arguments { tool, id } => {
                    let (id, name) =
                        (id.clone().unwrap_or_default(), tool.clone().unwrap_or_default());
                    let call =
                        ToolCall { id, name, arguments: text.to_string(), ..ToolCall::default() };
                    let index = messages.len().saturating_sub(1);
                    if let Some(last) = messages
                        .last_mut()
                        .filter(|last| is_same_item && last.role == Role::Assistant)
                    {
                        slots.push((index, Some(last.tool_calls.len())));
                        last.tool_calls.push(call);
                        continue;
                    }
                    Message { tool_calls: vec![call], ..Message::assistant("") }
                }
            };
            slots.push((messages.len(), (!message.tool_calls.is_empty()).then_some(0)));
            messages.push(message);
            let is_trusted = trusts_system_prompt && place.is_some_and(Place::is_system);
            sources.push(MessageSource { place: *place, is_trusted });
        }
        let fields = [texts.tools.to_json(), texts.others.to_json()];
        let is_older = |source: &MessageSource| matches!(source.place, Some(Place::Message(index)) if index < texts.last_question);
        let older = sources.iter().rposition(is_older).map_or(0, |last| last + 1);
        let mut input = ModelInput {
            tools: fields[0].clone(),
            trusts_tools: trusts_system_prompt,
            other_fields: fields[1].clone(),
            ..ModelInput::new(Arc::new(messages), sources, Editing::Strings)
        };
        input.newest = input.newest.max(older);
        Self { input, results, slots, fields }
    }

    /// Puts the texts, as they are now, in the request that `texts` was found in.
    pub fn write_back(&self, texts: &mut Texts) {
        for (known, &(index, call)) in texts.known.iter_mut().zip(&self.slots) {
            let message = &self.input.messages[index];
            known.text.clone_from(
                call.map_or(&message.content, |call| &message.tool_calls[call].arguments),
            );
        }
        if self.input.tools != self.fields[0] {
            texts.tools.set(&self.input.tools);
        }
        if self.input.other_fields != self.fields[1] {
            texts.others.set(&self.input.other_fields);
        }
    }
}
