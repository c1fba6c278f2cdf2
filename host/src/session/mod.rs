//! Conversations that outlive a run.

mod budget;
mod database;
mod store;

use async_trait::async_trait;

use crate::Message;
pub use budget::{Budget, MemorySession};
pub use database::Database;
pub use store::{SessionInfo, SessionStore};

/// One conversation's history. A run stores only what its guardrails cleared.
#[async_trait]
pub trait Session: Send + Sync {
    /// The messages that a run starts from, oldest first.
    async fn history(&self) -> anyhow::Result<Vec<Message>>;

    /// Adds all of `messages` side by side, or none. A tool call always comes with its result.
    async fn append(&self, messages: &[Message]) -> anyhow::Result<()>;
}

/// Messages and names as they are stored, and as a [`Budget`] measures them.
fn encode(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("messages and strings serialize")
}
