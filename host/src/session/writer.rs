//! Appends that outlive a cancelled run, so that a tool call which has finished is not forgotten.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Session;
use crate::Message;

static WRITES: LazyLock<TaskTracker> = LazyLock::new(|| {
    let tracker = TaskTracker::new();
    // A closed tracker still takes tasks, and can be waited for whenever it has none.
    tracker.close();
    tracker
});

/// Waits for what runs are still writing to their sessions. Call it between cancelling a run and
/// ending the program. It gives up after ten seconds.
pub async fn finish_writes() {
    if timeout(Duration::from_secs(10), WRITES.wait()).await.is_err() {
        tracing::warn!("not waiting for the session store; the last messages may be lost");
    }
}

/// One run's appends, made in the order in which they were asked for.
#[derive(Default)]
pub(crate) struct Writer {
    /// Closes when the latest append has finished.
    latest: Option<oneshot::Receiver<()>>,
}

impl Writer {
    /// Keeps [`finish_writes`] waiting for an append that may yet come.
    pub fn promise() -> TaskTrackerToken {
        WRITES.token()
    }

    /// Starts the append at once. The returned future only reports the result.
    pub fn append(
        &mut self,
        session: Arc<dyn Session>,
        messages: Vec<Message>,
    ) -> impl Future<Output = anyhow::Result<()>> + use<> {
        let (turn, over) = oneshot::channel();
        let earlier = self.latest.replace(over);
        let (teller, outcome) = oneshot::channel();
        WRITES.spawn(async move {
            let _turn = turn;
            if let Some(earlier) = earlier {
                let _ = earlier.await;
            }
            if let Err(Err(error)) = teller.send(session.append(&messages).await) {
                tracing::warn!("the session lost the last messages of a cancelled run: {error:#}");
            }
        });
        async { outcome.await? }
    }
}
