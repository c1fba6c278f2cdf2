//! What a run keeps of its conversation, written as it goes.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Cause;
use crate::Message;
use crate::session::{Session, Writer};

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
    writer: Writer,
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

    /// Keeps the pending messages and `messages`, all or none, even if the run is cancelled meanwhile.
    pub async fn keep(&self, messages: impl IntoIterator<Item = Message>) -> Result<(), Cause> {
        let writing = {
            let mut state = self.state.lock();
            let mut batch = std::mem::take(&mut state.pending);
            batch.extend(messages);
            batch.iter_mut().for_each(Message::forget_reasoning);
            let session = self.session.clone().filter(|_| !batch.is_empty());
            let writing = session.map(|session| state.writer.append(session, batch.clone()));
            state.kept.extend(batch);
            writing
        };
        match writing {
            Some(writing) => writing.await.map_err(failure),
            None => Ok(()),
        }
    }

    pub fn into_messages(self) -> Vec<Message> {
        self.state.into_inner().kept
    }
}

fn failure(error: anyhow::Error) -> Cause {
    Cause::Session(format!("{error:#}"))
}
