//! Sessions in memory.

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Budget, Session, encode};
use crate::Message;

/// A session that keeps to a budget and is never stored.
pub struct MemorySession {
    budget: Budget,
    /// Each message, with its encoded size in bytes.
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
        let all = self.messages.lock();
        let first = all.len() - self.budget.room_for(all.iter().rev().map(|(_, size)| *size));
        Ok(self.budget.tidy(all[first..].to_vec(), first > 0))
    }

    async fn append(&self, messages: &[Message]) -> anyhow::Result<()> {
        let sized = |message: &Message| (message.clone(), encode(message).len() as u64);
        self.messages.lock().extend(messages.iter().map(sized));
        Ok(())
    }
}
