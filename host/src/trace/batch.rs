//! A bounded queue between runs and an exporter, which works on a thread of its own.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use serde_json::Value;

use super::{Processor, Recording};

/// The queue's capacity: about 10,000 runs without text.
const QUEUE_BYTES: usize = 32 << 20;
/// The batch size: far below what collectors accept, but enough runs to amortise a wake-up.
const BATCH_BYTES: usize = 512 << 10;
/// A span's estimated size without its text.
const SPAN_BYTES: usize = 400;
/// How long a batch may wait to fill. Short, so that a person who looks for a run finds it.
const DELAY: Duration = Duration::from_millis(250);
/// The default flush timeout: enough for a distant server, without delaying exit for long.
const PATIENCE: Duration = Duration::from_millis(1500);
/// The waits between attempts.
const BACKOFF: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(2)];
/// The wait between attempts while a flush is pending.
const HURRIED_BACKOFF: Duration = Duration::from_millis(25);
/// The cap on a wait that the server asks for.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Writes or sends recordings. It may block, since it has a thread to itself.
pub trait Exporter: Send + 'static {
    /// What to call it in a warning.
    fn name(&self) -> String;

    /// Delivers a batch.
    fn export(&mut self, batch: &[Arc<Recording>]) -> Result<(), ExportError>;
}

/// Why a batch was not delivered. The messages are logged, so they quote nothing of it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExportError {
    /// Another attempt may succeed, after the wait that the server named if it did.
    #[error("{0}")]
    Transient(String, Option<Duration>),
    /// Another attempt is of no use.
    #[error("{0}")]
    Permanent(String),
}

/// Queues recordings for an [`Exporter`]. A run never waits for it: when the queue is full, the
/// run's spans are dropped together, and counted.
///
/// Its thread starts with the first recording. Dropping it flushes, and ends the thread.
pub struct BatchProcessor {
    shared: Arc<Shared>,
    patience: Duration,
}

struct Shared {
    name: String,
    queue: Mutex<Queue>,
    has_work: Condvar,
    has_settled: Condvar,
}

#[derive(Default)]
struct Queue {
    /// Held here until the export thread starts and takes it.
    exporter: Option<Box<dyn Exporter>>,
    waiting: VecDeque<(Arc<Recording>, usize)>,
    bytes: usize,
    /// Span counts: `accepted` were queued, `settled` were exported or given up on, and `wanted`
    /// were requested by a flush.
    accepted: u64,
    settled: u64,
    wanted: u64,
    dropped: u64,
    has_overflowed: bool,
    is_closed: bool,
}

impl Queue {
    fn is_hurried(&self) -> bool {
        self.wanted > self.settled || self.is_closed
    }

    fn take_batch(&mut self) -> Vec<Arc<Recording>> {
        let (mut batch, before) = (Vec::new(), self.bytes);
        while before - self.bytes < BATCH_BYTES
            && let Some((recording, bytes)) = self.waiting.pop_front()
        {
            self.bytes -= bytes;
            batch.push(recording);
        }
        batch
    }
}

impl BatchProcessor {
    /// A processor for `exporter`.
    pub fn new(exporter: impl Exporter) -> Self {
        let name = exporter.name();
        let queue = Mutex::new(Queue { exporter: Some(Box::new(exporter)), ..Queue::default() });
        let shared = Shared { name, queue, has_work: Condvar::new(), has_settled: Condvar::new() };
        Self { shared: Arc::new(shared), patience: PATIENCE }
    }

    /// Sets the longest that a flush waits, in place of 1.5 s.
    #[must_use]
    pub fn flush_timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.patience = timeout.into().unwrap_or(PATIENCE);
        self
    }
}

impl Processor for BatchProcessor {
    fn on_recording(&self, recording: &Arc<Recording>) {
        let (bytes, spans) = (weight(recording), recording.spans.len() as u64);
        let mut queue = self.shared.queue.lock();
        let before = queue.bytes;
        if before > 0 && before + bytes > QUEUE_BYTES {
            queue.dropped += spans;
            queue.has_overflowed = true;
            return;
        }
        queue.waiting.push_back((recording.clone(), bytes));
        queue.bytes += bytes;
        queue.accepted += spans;
        let (exporter, is_full) = (queue.exporter.take(), queue.bytes >= BATCH_BYTES);
        drop(queue);

        if let Some(exporter) = exporter {
            let shared = self.shared.clone();
            let thread = std::thread::Builder::new().name("banister-traces".into());
            if let Err(error) = thread.spawn(move || shared.work(exporter)) {
                tracing::warn!("no traces will reach {}: {error}", self.shared.name);
            }
        } else if before == 0 || (before < BATCH_BYTES && is_full) {
            self.shared.has_work.notify_one();
        }
    }

    fn dropped_spans(&self) -> u64 {
        self.shared.queue.lock().dropped
    }

    fn flush(&self) {
        let mut queue = self.shared.queue.lock();
        let wanted = queue.accepted;
        queue.wanted = wanted;
        self.shared.has_work.notify_one();
        let is_behind = |queue: &mut Queue| queue.settled < wanted;
        self.shared.has_settled.wait_while_for(&mut queue, is_behind, self.patience);
        let late = wanted.saturating_sub(queue.settled);
        drop(queue);
        if late > 0 {
            tracing::warn!("not waiting for {late} spans to reach {}", self.shared.name);
        }
    }
}

impl Drop for BatchProcessor {
    fn drop(&mut self) {
        let mut queue = self.shared.queue.lock();
        queue.is_closed = true;
        // Flush only if there are new spans: those that an earlier flush timed out on get no second
        // wait.
        let has_news = queue.accepted > queue.wanted;
        drop(queue);
        self.shared.has_work.notify_one();
        if has_news {
            self.flush();
        }
    }
}

impl Shared {
    fn work(&self, mut exporter: Box<dyn Exporter>) {
        let mut was_losing = false;
        while let Some(batch) = self.next_batch() {
            let error = self.deliver(&mut *exporter, &batch).err();
            let has_overflowed = std::mem::take(&mut self.queue.lock().has_overflowed);
            let fault = error.as_ref().map(ToString::to_string);
            let fault = fault.or_else(|| has_overflowed.then(|| "its queue is full".into()));
            // An outage gets one warning, however long it lasts.
            if let Some(fault) = fault.as_ref().filter(|_| !was_losing) {
                tracing::warn!("traces for {} are being dropped: {fault}", self.name);
            }
            was_losing = fault.is_some();

            let spans = batch.iter().map(|recording| recording.spans.len() as u64).sum::<u64>();
            let mut queue = self.queue.lock();
            queue.settled += spans;
            queue.dropped += if error.is_some() { spans } else { 0 };
            self.has_settled.notify_all();
            if error.is_some() && queue.is_closed {
                return;
            }
        }
    }

    fn next_batch(&self) -> Option<Vec<Arc<Recording>>> {
        let mut queue = self.queue.lock();
        self.has_work.wait_while(&mut queue, |queue| queue.waiting.is_empty() && !queue.is_closed);
        let may_gather = |queue: &mut Queue| queue.bytes < BATCH_BYTES && !queue.is_hurried();
        self.has_work.wait_while_for(&mut queue, may_gather, DELAY);
        Some(queue.take_batch()).filter(|batch| !batch.is_empty())
    }

    fn deliver(
        &self,
        exporter: &mut dyn Exporter,
        batch: &[Arc<Recording>],
    ) -> Result<(), ExportError> {
        for backoff in BACKOFF {
            match exporter.export(batch) {
                Err(ExportError::Transient(_, Some(named))) => {
                    std::thread::sleep(named.min(LONGEST_WAIT));
                }
                Err(ExportError::Transient(_, None)) => {
                    std::thread::sleep(HURRIED_BACKOFF);
                    let wait = backoff.mul_f64(rand::random_range(0.9..=1.0));
                    let is_calm = |queue: &mut Queue| !queue.is_hurried();
                    self.has_work.wait_while_for(&mut self.queue.lock(), is_calm, wait);
                }
                outcome => return outcome,
            }
        }
        exporter.export(batch)
    }
}

/// About how much memory a recording takes.
fn weight(recording: &Recording) -> usize {
    fn of(value: &Value) -> usize {
        size_of::<Value>()
            + match value {
                Value::String(text) => text.len(),
                Value::Array(items) => items.iter().map(of).sum(),
                Value::Object(fields) => {
                    fields.iter().map(|(key, item)| key.len() + of(item)).sum()
                }
                _ => 0,
            }
    }
    let text = recording.spans.iter().flat_map(|span| span.text.values());
    let text: usize = text.chain(recording.trace.metadata.values()).map(of).sum();
    recording.spans.len() * SPAN_BYTES + text
}
