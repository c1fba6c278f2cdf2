//! Conversations that outlive a run.

mod database;
mod history_window;
mod memory;
mod store;
mod writer;

use async_trait::async_trait;

use crate::Message;
pub use database::Database;
pub use history_window::Budget;
pub use memory::MemorySession;
pub use store::{SessionInfo, SessionStore};
pub(crate) use writer::Writer;
pub use writer::finish_writes;

/// One conversation's history. A run stores only what its guardrails cleared.
#[async_trait]
pub trait Session: Send + Sync {
    /// The messages that a run starts from, oldest first.
    async fn history(&self) -> anyhow::Result<Vec<Message>>;

    /// Appends all of `messages` contiguously, or none. A tool call always comes with its result. A
    /// run appends in a task of its own, which cancelling the run does not stop.
    async fn append(&self, messages: &[Message]) -> anyhow::Result<()>;
}

/// Messages and names as they are stored, and as a [`Budget`] measures them.
fn encode(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("messages and strings serialize")
}
