//! The conversation for APIs whose messages are lists of parts: reasoning, text and calls.
//!
//! Reasoning must be sent back in its original position among the other parts. The host may have
//! redacted the text and calls, so a reply's outline keeps only their positions, and their content
//! comes from the message.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::dialect::Form;
use crate::{Message, ToolCall};

const OUTLINE: &str = "outline";
/// The Responses API's limit.
const MAX_ID_BYTES: usize = 64;

/// A place in a reply's outline.
#[derive(Serialize, Deserialize)]
pub enum Slot {
    Reasoning(Value),
    /// `Text` and `Call` hold the fields by which the server identifies the part.
    Text(Map<String, Value>),
    Call(Map<String, Value>),
}

/// A [`Slot`], filled from the message as it is now.
pub enum Part<'a> {
    Reasoning(Value),
    Text(&'a str, Map<String, Value>),
    Call(&'a ToolCall, Map<String, Value>),
}

/// The value of [`Message::reasoning`] for a reply with this outline.
pub fn outline(mut slots: Vec<Slot>) -> Map<String, Value> {
    // Servers refuse reasoning with nothing after it, so drop any at the end.
    while slots.pop_if(|slot| matches!(slot, Slot::Reasoning(_))).is_some() {}
    let has_reasoning = slots.iter().any(|slot| matches!(slot, Slot::Reasoning(_)));
    Map::from_iter(has_reasoning.then(|| (OUTLINE.into(), json!(slots))))
}

pub fn has_outline(message: &Message) -> bool {
    message.reasoning.contains_key(OUTLINE)
}

/// An assistant message's parts in their original order. All its text goes in the first text slot.
pub fn parts(message: &Message, form: Form) -> Vec<Part<'_>> {
    let kept = message.reasoning.get(OUTLINE).filter(|_| !form.without_reasoning);
    let slots = kept.and_then(|slots| Vec::<Slot>::deserialize(slots).ok()).unwrap_or_default();
    let (mut text, mut calls) = (&*message.content, message.tool_calls.iter());
    let mut parts = Vec::from_iter(slots.into_iter().filter_map(|slot| match slot {
        Slot::Reasoning(reasoning) => Some(Part::Reasoning(reasoning)),
        Slot::Text(fields) => Some(Part::Text(std::mem::take(&mut text), fields)),
        Slot::Call(fields) => Some(Part::Call(calls.next()?, fields)),
    }));
    parts.extend((!text.is_empty()).then(|| Part::Text(text, Map::new())));
    parts.extend(calls.map(|call| Part::Call(call, Map::new())));
    parts
}

/// Assigns valid, unique ids to tool calls, whose own ids may come from any server or caller.
#[derive(Default)]
pub struct CallIds<'a> {
    taken: HashSet<String>,
    latest: HashMap<&'a str, String>,
    /// The last number that was tried, so that none is tried twice.
    serial: usize,
}

impl<'a> CallIds<'a> {
    pub fn of_call(&mut self, call: &'a ToolCall) -> String {
        let is_legal = (1..=MAX_ID_BYTES).contains(&call.id.len())
            && call.id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
        // Replacement ids are sequential, so that the server's prompt cache still matches next
        // turn.
        let others = std::iter::repeat_with(|| {
            self.serial += 1;
            format!("call_{}", self.serial)
        });
        let mut choices = is_legal.then(|| call.id.clone()).into_iter().chain(others);
        let id = choices.find(|id| self.taken.insert(id.clone())).expect("the choices are endless");
        self.latest.insert(&call.id, id.clone());
        id
    }

    pub fn of_result(&self, result: &Message) -> String {
        let given = result.tool_call_id.as_deref().unwrap_or_default();
        self.latest.get(given).map_or(given, String::as_str).into()
    }
}
