//! How much of a history a run starts from.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::Session;
use crate::{Message, Role};

/// Opens a history whose user's message no longer fits. Some servers insist on one first.
const GAP: &str = "(Earlier messages are left out.)";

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

    /// Makes the newest messages that fit into a history that every API accepts.
    pub(super) fn tidy(self, mut messages: Vec<Message>, is_cut: bool) -> Vec<Message> {
        if is_cut && !messages.is_empty() {
            if let Some(first) = messages.iter().position(|message| message.role == Role::User) {
                messages.drain(..first);
            } else {
                // One long turn. Its calls are kept, so that they are not made again.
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

/// A session that keeps to a budget and is never stored.
pub struct MemorySession {
    budget: Budget,
    /// Each with its size.
    messages: Mutex<Vec<(Message, u64)>>,
}

impl MemorySession {
    /// A session with no messages yet.
    pub fn new(budget: Budget) -> Self {
        Self { budget, messages: Mutex::default() }
    }
}

#[async_trait]
impl Session for MemorySession {
    async fn history(&self) -> anyhow::Result<Vec<Message>> {
        let (all, mut bytes) = (self.messages.lock(), 0);
        let newest =
            all.iter().rev().take(self.budget.messages as usize).take_while(|(_, size)| {
                bytes += size;
                bytes <= self.budget.bytes
            });
        let first = all.len() - newest.count();
        let messages = all[first..].iter().map(|(message, _)| message.clone());
        Ok(self.budget.tidy(messages.collect(), first > 0))
    }

    async fn append(&self, messages: &[Message]) -> anyhow::Result<()> {
        let sized = |message: &Message| (message.clone(), super::encode(message).len() as u64);
        self.messages.lock().extend(messages.iter().map(sized));
        Ok(())
    }
}
