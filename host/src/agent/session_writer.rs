//! Writing a run's messages to its session as it goes.

use std::sync::Arc;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Cause;
use super::state::NewMessages;
use crate::Message;
use crate::session::{Session, Writer};

pub struct SessionWriter {
    session: Option<Arc<dyn Session>>,
    writer: Mutex<Writer>,
}

impl SessionWriter {
    pub fn new(session: Option<Arc<dyn Session>>) -> Self {
        Self { session, writer: Mutex::default() }
    }

    pub async fn history(&self) -> Result<Vec<Message>, Cause> {
        match &self.session {
            Some(session) => session.history().await.map_err(failure),
            None => Ok(Vec::new()),
        }
    }

    /// Saves the unsaved messages and `more`, all or none, even if the run is cancelled meanwhile.
    /// The future only tells how it went.
    pub fn save<M: IntoIterator<Item = Message>>(
        &self,
        messages: &mut NewMessages,
        more: M,
    ) -> impl Future<Output = Result<(), Cause>> + use<M> {
        let mut batch = std::mem::take(&mut messages.unsaved);
        batch.extend(more);
        batch.iter_mut().for_each(Message::forget_reasoning);
        let session = self.session.clone().filter(|_| !batch.is_empty());
        let writing = session.map(|session| self.writer.lock().append(session, batch.clone()));
        messages.saved.extend(batch);
        async { OptionFuture::from(writing).await.unwrap_or(Ok(())).map_err(failure) }
    }

    /// Has `save` called, should the run be cancelled from now on.
    pub fn save_if_cancelled<F: FnOnce()>(&self, save: F) -> Option<SaveOnCancel<F>> {
        self.session.as_ref()?;
        Some(SaveOnCancel {
            runtime: Handle::current(),
            save: Some(save),
            _promise: Writer::promise(),
        })
    }
}

pub struct SaveOnCancel<F: FnOnce()> {
    /// Saving starts a task, and a run can be dropped on any thread.
    runtime: Handle,
    save: Option<F>,
    _promise: TaskTrackerToken,
}

impl<F: FnOnce()> SaveOnCancel<F> {
    pub fn dismiss(mut self) {
        self.save = None;
    }
}

impl<F: FnOnce()> Drop for SaveOnCancel<F> {
    fn drop(&mut self) {
        if let Some(save) = self.save.take() {
            let _in_runtime = self.runtime.enter();
            save();
        }
    }
}

fn failure(error: anyhow::Error) -> Cause {
    Cause::Session(format!("{error:#}"))
}
