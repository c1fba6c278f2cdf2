//! What a run keeps of its conversation, written as it goes.

use std::sync::Arc;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Cause;
use crate::Message;
use crate::session::{Session, Writer};

/// The cleared messages of a run, for its session and its result.
#[derive(Default)]
pub struct SessionWriter {
    session: Option<Arc<dyn Session>>,
    state: Mutex<Messages>,
}

#[derive(Default)]
struct Messages {
    kept: Vec<Message>,
    /// Kept only once something has come of them, so that a run which is blocked or fails at
    /// once leaves nothing, and can be sent again.
    pending: Vec<Message>,
    writer: Writer,
}

impl SessionWriter {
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

    /// Keeps the pending messages and `messages`, all or none, even if the run is cancelled
    /// meanwhile. The future only tells how it went.
    pub fn keep(
        &self,
        messages: impl IntoIterator<Item = Message>,
    ) -> impl Future<Output = Result<(), Cause>> {
        let mut state = self.state.lock();
        let mut batch = std::mem::take(&mut state.pending);
        batch.extend(messages);
        batch.iter_mut().for_each(Message::forget_reasoning);
        let session = self.session.clone().filter(|_| !batch.is_empty());
        let writing = session.map(|session| state.writer.append(session, batch.clone()));
        state.kept.extend(batch);
        async { OptionFuture::from(writing).await.unwrap_or(Ok(())).map_err(failure) }
    }

    /// Has the session keep a call and its result, should the run be cancelled from now on.
    pub fn keep_if_cancelled<F: FnOnce() -> [Message; 2]>(
        &self,
        pair: F,
    ) -> Option<KeepOnCancel<'_, F>> {
        self.session.as_ref()?;
        let (runtime, _promise) = (Handle::current(), Writer::promise());
        Some(KeepOnCancel { session_writer: self, runtime, pair: Some(pair), _promise })
    }

    pub fn into_messages(self) -> Vec<Message> {
        self.state.into_inner().kept
    }
}

/// Messages that are kept when this is dropped.
pub struct KeepOnCancel<'a, F: FnOnce() -> [Message; 2]> {
    session_writer: &'a SessionWriter,
    /// A run can be dropped on any thread.
    runtime: Handle,
    pair: Option<F>,
    _promise: TaskTrackerToken,
}

impl<F: FnOnce() -> [Message; 2]> KeepOnCancel<'_, F> {
    pub fn dismiss(mut self) {
        self.pair = None;
    }
}

impl<F: FnOnce() -> [Message; 2]> Drop for KeepOnCancel<'_, F> {
    fn drop(&mut self) {
        if let Some(pair) = self.pair.take() {
            let _in_runtime = self.runtime.enter();
            drop(self.session_writer.keep(pair()));
        }
    }
}

fn failure(error: anyhow::Error) -> Cause {
    Cause::Session(format!("{error:#}"))
}
