//! A handoff's result in the conversation, and its filter, which lasts as long as that is stored.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::state::RunState;
use crate::{Message, Role};

pub const TOOL_PREFIX: &str = "transfer_to";

/// The result of a handoff's call.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HandoffResult {
    pub assistant: String,
    /// Stored for later runs. No model reads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drop_tools: Option<DropTools>,
}

/// Hides the calls and results up to a handoff.
#[derive(Serialize, Deserialize)]
pub struct DropTools {
    /// The agents that were in charge before it. A later run that starts with one of them still
    /// reads the calls, or it could make them again.
    pub visible_to: Vec<String>,
    /// The handoff's own call stays, for its arguments.
    pub keep_call: bool,
}

impl HandoffResult {
    pub fn to(target: &str) -> Self {
        Self { assistant: target.into(), drop_tools: None }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("strings serialize")
    }

    fn parse(message: &Message) -> Option<Self> {
        let may_be = message.role == Role::Tool && message.content.starts_with(r#"{"assistant":"#);
        may_be.then(|| serde_json::from_str(&message.content).ok())?
    }

    /// The handoffs in `messages`, each with its result's index. A stored result follows its call.
    pub fn all_in(messages: &[Message]) -> impl Iterator<Item = (usize, Self)> {
        (1..).zip(messages.windows(2)).filter_map(|(index, pair)| {
            let result = Self::parse(&pair[1])?;
            let mut calls = pair[0].tool_calls.iter();
            let call = calls.find(|call| Some(&call.id) == pair[1].tool_call_id.as_ref())?;
            call.name.starts_with(TOOL_PREFIX).then_some((index, result))
        })
    }
}

pub fn is_result(message: &Message) -> bool {
    HandoffResult::parse(message).is_some()
}

/// Hides from the starting agent what the handoffs of earlier runs hid, and returns how many of the
/// conversation's first `count` messages are left.
pub fn apply_stored_filters(state: &mut RunState, count: usize) -> usize {
    let mut last = None;
    for (index, result) in Vec::from_iter(HandoffResult::all_in(&state.conversation)) {
        let Some(filter) = result.drop_tools else { continue };
        let hides = !filter.visible_to.iter().any(|agent| agent == state.agent());
        let message = &mut Arc::make_mut(&mut state.conversation)[index];
        // The caller's own messages may yet be stored, and must keep the filter for that.
        if index < count {
            message.content = HandoffResult::to(&result.assistant).to_json();
        }
        if hides {
            last = Some((index + 1, message.tool_call_id.clone().filter(|_| filter.keep_call)));
        }
    }
    let Some((end, kept_call)) = last else { return count };
    drop_tool_traffic(state, end, kept_call.as_deref())[..count]
        .iter()
        .filter(|kept| **kept)
        .count()
}

/// Removes every call and result from the first `end` messages, but for the call `kept_call`.
/// Returns whether each message is still there.
pub fn drop_tool_traffic(state: &mut RunState, end: usize, kept_call: Option<&str>) -> Vec<bool> {
    let conversation = Arc::make_mut(&mut state.conversation);
    let mut is_kept = vec![true; conversation.len()];
    for (message, is_kept) in conversation[..end].iter_mut().zip(&mut is_kept) {
        message.tool_calls.retain(|call| Some(&*call.id) == kept_call);
        *is_kept = match &message.tool_call_id {
            Some(id) => Some(&**id) == kept_call,
            None => !message.content.is_empty() || !message.tool_calls.is_empty(),
        };
    }
    retain(conversation, &is_kept);
    retain(&mut state.sources, &is_kept);
    is_kept
}

fn retain<T>(items: &mut Vec<T>, is_kept: &[bool]) {
    let mut is_kept = is_kept.iter();
    items.retain(|_| is_kept.next() == Some(&true));
}
