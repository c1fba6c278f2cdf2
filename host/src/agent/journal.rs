//! What a run keeps of its conversation, written as it goes.

use std::sync::Arc;

use tokio::sync::Mutex;

use super::Cause;
use crate::Message;
use crate::session::Session;

/// The cleared messages of a run, for its session and its result.
#[derive(Default)]
pub struct Journal {
    session: Option<Arc<dyn Session>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    kept: Vec<Message>,
    /// Kept only once something has come of them, so that a run which is blocked or fails at
    /// once leaves nothing, and can be sent again.
    pending: Vec<Message>,
}

impl Journal {
    pub fn new(session: Option<Arc<dyn Session>>) -> Self {
        Self { session, state: Mutex::default() }
    }

    pub async fn history(&self) -> Result<Vec<Message>, Cause> {
        match &self.session {
            Some(session) => session.history().await.map_err(failure),
            None => Ok(Vec::new()),
        }
    }

    pub fn pending(&mut self) -> &mut Vec<Message> {
        &mut self.state.get_mut().pending
    }

    /// Keeps the pending messages and `messages`, all or none.
    pub async fn keep(&self, messages: impl IntoIterator<Item = Message>) -> Result<(), Cause> {
        let messages = Vec::from_iter(messages);
        let mut state = self.state.lock().await;
        let mut batch = std::mem::take(&mut state.pending);
        batch.extend(messages);
        for message in &mut batch {
            message.forget_reasoning();
        }
        if let Some(session) = self.session.as_ref().filter(|_| !batch.is_empty()) {
            session.append(&batch).await.map_err(failure)?;
        }
        state.kept.extend(batch);
        Ok(())
    }

    pub fn into_messages(self) -> Vec<Message> {
        self.state.into_inner().kept
    }
}

fn failure(error: anyhow::Error) -> Cause {
    Cause::Session(format!("{error:#}"))
}
