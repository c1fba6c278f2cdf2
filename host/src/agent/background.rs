//! Monitored checks that go on after their request has been answered.

use std::sync::Arc;

use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::guard::Pipeline;

/// Keeps a server's monitors in sight, so that it can wait for them when it stops.
#[derive(Default)]
pub(crate) struct Background {
    tasks: TaskTracker,
    stop: CancellationToken,
}

impl Background {
    pub(super) fn finish_monitors(&self, pipeline: Arc<Pipeline>) {
        let stop = self.stop.clone();
        self.tasks.spawn(async move {
            stop.run_until_cancelled(pipeline.wait_for_monitors()).await;
            pipeline.cancel_monitors();
        });
    }

    /// Waits for the monitors, and cancels those that are not done at `deadline`.
    pub async fn drain(&self, deadline: Instant) {
        self.tasks.close();
        if timeout_at(deadline, self.tasks.wait()).await.is_err() {
            tracing::warn!("cancelling the monitored checks that are not done");
            self.stop.cancel();
            self.tasks.wait().await;
        }
    }
}
