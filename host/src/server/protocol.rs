//! The two APIs that clients speak.

use serde_json::{Map, Value};

use super::failure::Failure;
use crate::guard::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Chat,
    Responses,
}

impl Protocol {
    pub const ALL: [Self; 2] = [Self::Chat, Self::Responses];

    pub fn route(self) -> &'static str {
        match self {
            Self::Chat => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
        }
    }

    /// The `api` of a model that speaks it.
    pub fn api(self) -> &'static str {
        match self {
            Self::Chat => "openai-chat",
            Self::Responses => "openai-responses",
        }
    }

    /// The request's field that holds the conversation.
    pub fn conversation(self) -> &'static str {
        match self {
            Self::Chat => "messages",
            Self::Responses => "input",
        }
    }
}

/// The place of the conversation's item at `index`.
pub fn place_of(item: &Value, index: usize) -> Place {
    let is_system = matches!(item["role"].as_str(), Some("system" | "developer"));
    if is_system { Place::SystemMessage(index) } else { Place::Message(index) }
}

/// Fields that bring in text which this server never sees.
pub const HELD_ELSEWHERE: [&str; 3] = ["previous_response_id", "conversation", "prompt"];

pub fn refuse_what_is_held_elsewhere(body: &Map<String, Value>) -> Result<(), Failure> {
    match HELD_ELSEWHERE.into_iter().find(|name| body.get(*name).is_some_and(is_set)) {
        Some(name) => Err(Failure::uncheckable(format!(
            "`{name}` stands for text that no guardrail can read here; send the whole conversation"
        ))),
        None => Ok(()),
    }
}

/// Whether a field asks for anything. Clients often send the empty value for one that they do not use.
pub fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => !items.is_empty(),
        _ => true,
    }
}
