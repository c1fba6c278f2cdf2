//! A streamed run's events, on their way from its task to its reader.

use std::sync::{Arc, OnceLock};

use futures::future::{Fuse, FutureExt};
use futures::stream::{self, Stream};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::AbortOnDropHandle;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Event;
use crate::session::Writer;
use crate::trace::{self, Undelivered};

/// How far a run may get ahead of its reader.
const MAX_QUEUED: usize = 64;

type Queued = (Event, Option<OwnedSemaphorePermit>);

#[derive(Clone)]
pub struct Events {
    sender: UnboundedSender<Queued>,
    room: Arc<Semaphore>,
}

impl Events {
    /// Waits while the queue is full. The run does so only where no plugin is waiting for it.
    pub async fn send(&self, event: Event) {
        let permit = self.room.clone().acquire_owned().await.ok();
        // The reader is gone only when the run is being cancelled.
        let _ = self.sender.send((event, permit));
    }

    /// Queues a verdict, or the run's end. A verdict can come from an agent that a plugin is waiting
    /// for, whose deadline must not depend on the reader. The result holds all of them anyway.
    pub fn send_at_once(&self, event: Event) {
        let _ = self.sender.send((event, None));
    }
}

/// Runs `run` in a task of its own, and yields its events up to [`Event::Done`]. Dropping the stream
/// cancels it.
pub fn spawn<F>(run: impl FnOnce(Events) -> F) -> impl Stream<Item = Event>
where
    F: Future<Output = ()> + Send + 'static,
{
    let (sender, events) = mpsc::unbounded_channel();
    let running =
        trace::in_current_scope(run(Events { sender, room: Arc::new(Semaphore::new(MAX_QUEUED)) }));
    let cleanup = Arc::new(OnceLock::new());
    let held = cleanup.clone();
    let task = AbortOnDropHandle::new(tokio::spawn(async move {
        let _cleanup = held;
        running.await;
    }));
    stream::unfold(Some(Reader { events, task: task.fuse(), cleanup }), async |reader| {
        let mut reader = reader?;
        let event = reader.next().await?;
        let is_done = matches!(event, Event::Done(_));
        Some((event, (!is_done).then_some(reader)))
    })
}

struct Reader {
    events: UnboundedReceiver<Queued>,
    task: Fuse<AbortOnDropHandle<()>>,
    /// A cancelled task ends a moment after its reader. Until then, what is put here keeps
    /// `finish_writes` and a tracer's `flush` waiting.
    cleanup: Arc<OnceLock<(TaskTrackerToken, Undelivered)>>,
}

impl Reader {
    async fn next(&mut self) -> Option<Event> {
        tokio::select! {
            biased;
            Some((event, _permit)) = self.events.recv() => Some(event),
            Err(lost) = &mut self.task => std::panic::resume_unwind(lost.try_into_panic().ok()?),
            else => None,
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.cleanup.get_or_init(|| (Writer::promise(), Undelivered::count()));
    }
}
