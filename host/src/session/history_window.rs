//! How much of a history a run starts from.

use std::collections::{HashMap, HashSet};

use crate::{Message, Role};

/// Opens a history whose user message no longer fits. Some servers require a user message first.
const GAP: &str = "(Earlier messages are left out.)";
/// Replaces a message that alone is over the budget. Truncating it instead could leave half a
/// secret that the next agent's guardrails would miss.
const TOO_LONG: &str = "(This message is too long, and is left out.)";
/// Room for a message that says [`TOO_LONG`], with its call's id and name.
const STAND_IN_BYTES: u64 = 256;
/// The most oversized messages in one history, since each must be read before it is replaced.
const MOST_STAND_INS: u64 = 8;

/// The most of a session's history that a run reads. Older messages stay stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Messages. A tool call and its result are two.
    pub messages: u32,
    /// Bytes of those messages, as JSON.
    pub bytes: u64,
}

impl Budget {
    /// All of any history.
    pub const UNLIMITED: Self = Self { messages: u32::MAX, bytes: u64::MAX };

    /// How many messages fit, given their sizes from the newest back.
    pub(super) fn room_for(self, sizes: impl Iterator<Item = u64>) -> usize {
        let stand_in = STAND_IN_BYTES.max(self.bytes / MOST_STAND_INS);
        let spend = |left: &mut u64, size| {
            *left = left.checked_sub(if size > self.bytes { stand_in } else { size })?;
            Some(())
        };
        sizes.take(self.messages as usize).scan(self.bytes, spend).count()
    }

    /// Makes the newest messages that fit, each with its size, into a history that every API accepts.
    pub(super) fn tidy(self, sized: Vec<(Message, u64)>, is_cut: bool) -> Vec<Message> {
        let fit = |(message, size)| if size > self.bytes { stand_in(message) } else { message };
        let mut messages = Vec::from_iter(sized.into_iter().map(fit));
        if is_cut && !messages.is_empty() {
            if let Some(first) = messages.iter().position(|message| message.role == Role::User) {
                messages.drain(..first);
            } else {
                // Only part of one long turn fits. Keep its tool calls, so that they are not made
                // again.
                let room = usize::from(messages.len() >= self.messages as usize);
                let whole = messages.into_iter().skip(room).skip_while(|m| m.role == Role::Tool);
                messages = [Message::user(GAP)].into_iter().chain(whole).collect();
            }
        }
        messages.retain(|message| {
            message.role != Role::Assistant
                || !(message.content.is_empty() && message.tool_calls.is_empty())
        });
        rename_repeated_calls(&mut messages);
        messages
    }
}

impl Default for Budget {
    /// A long conversation, in about half of a 128,000-token context.
    fn default() -> Self {
        Self { messages: 500, bytes: 256 << 10 }
    }
}

fn stand_in(mut message: Message) -> Message {
    message.tool_calls.iter_mut().for_each(|call| call.arguments = "{}".into());
    Message { content: TOO_LONG.into(), ..message }
}

/// Concurrent runs cannot see each other's call ids, and some servers refuse one that repeats.
fn rename_repeated_calls(messages: &mut [Message]) {
    let (mut taken, mut latest) = (HashSet::new(), HashMap::new());
    let mut serial = 0;
    for message in messages {
        for call in &mut message.tool_calls {
            let stored = call.id.clone();
            while !taken.insert(call.id.clone()) {
                serial += 1;
                call.id = format!("call_again_{serial}");
            }
            latest.insert(stored, call.id.clone());
        }
        if let Some(id) = message.tool_call_id.as_ref().and_then(|id| latest.get(id)) {
            message.tool_call_id = Some(id.clone());
        }
    }
}
