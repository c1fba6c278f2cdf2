//! Appends that outlive a cancelled run, so that a tool call which has finished is not forgotten.

use std::sync::{Arc, LazyLock};

use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;

use super::Session;
use crate::Message;

static WRITES: LazyLock<TaskTracker> = LazyLock::new(|| {
    let tracker = TaskTracker::new();
    // A closed tracker still takes tasks, and can be waited for whenever it has none.
    tracker.close();
    tracker
});

/// Waits for what runs are still writing to their sessions. Call it between cancelling a run and
/// ending the program.
pub async fn finish_writes() {
    WRITES.wait().await;
}

/// One run's appends, made in the order in which they were asked for.
#[derive(Default)]
pub(crate) struct Writer {
    /// Closes when the latest append is over.
    latest: Option<oneshot::Receiver<()>>,
}

impl Writer {
    /// The append is under way once this returns. The future only tells how it went.
    pub fn append(
        &mut self,
        session: Arc<dyn Session>,
        messages: Vec<Message>,
    ) -> impl Future<Output = anyhow::Result<()>> + use<> {
        let (turn, over) = oneshot::channel();
        let earlier = self.latest.replace(over);
        let writing = WRITES.spawn(async move {
            let _turn = turn;
            if let Some(earlier) = earlier {
                let _ = earlier.await;
            }
            session.append(&messages).await
        });
        async { writing.await? }
    }
}
