//! Collects a run's spans until the last of them has ended.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures::FutureExt;
use parking_lot::Mutex;

use super::privacy::{Gate, Scrubber};
use super::record::{SpanRecord, Status};
use super::span::Scope;
use super::tracer::OpenTrace;

/// Enough for a run with one model call and a few guardrails.
const USUAL_SPANS: usize = 8;
/// A cancelled task is gone as soon as a thread gets to it.
const STRAGGLER_PATIENCE: Duration = Duration::from_secs(1);

/// Runs that are over, while a task of theirs, such as a cancelled judge, still has spans open.
static STRAGGLERS: AtomicUsize = AtomicUsize::new(0);

/// Makes `run` one recording, whose text is held back until it is over. Inside another run, it
/// joins that one's.
///
/// `status` says how it ended. `None` is blocked if a guardrail was triggered, and else failed.
pub(crate) fn hold_text<F: Future>(
    run: F,
    status: impl FnOnce(&F::Output) -> Option<Status>,
) -> impl Future<Output = F::Output> {
    let mut scope = Scope::current();
    let ending = scope.as_mut().map(|scope| {
        let is_inner = scope.buffer.is_some();
        let buffer = scope.buffer.get_or_insert_with(|| {
            let state = State { spans: Vec::with_capacity(USUAL_SPANS), ..State::default() };
            Arc::new(RunBuffer { trace: scope.trace.clone(), state: Mutex::new(state) })
        });
        Ending { buffer: buffer.clone(), is_inner, status: Some(Status::Cancelled) }
    });
    Scope::enter(scope, run).inspect(move |output| {
        if let Some(mut ending) = ending {
            ending.status = status(output);
        }
    })
}

/// Takes `value` out of every span of the current run.
pub(crate) fn forget_value(value: &str) {
    with_text(|state| {
        state.values.insert(value.into());
    });
}

/// Takes all text out of the current run's spans.
pub(crate) fn forget_text() {
    with_text(|state| state.forget_text = true);
}

fn with_text(change: impl FnOnce(&mut State)) {
    Scope::with(|scope| {
        let buffer = scope.buffer.as_ref().filter(|_| scope.keeps_text())?;
        change(&mut buffer.state.lock());
        Some(())
    });
}

/// Gives the runs that are over a moment to be delivered.
pub(super) fn await_stragglers() {
    let started = Instant::now();
    while STRAGGLERS.load(Ordering::Acquire) > 0 && started.elapsed() < STRAGGLER_PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Dropped when the run's own future is done or cancelled.
struct Ending {
    buffer: Arc<RunBuffer>,
    is_inner: bool,
    status: Option<Status>,
}

impl Drop for Ending {
    fn drop(&mut self) {
        let mut state = self.buffer.state.lock();
        if self.is_inner {
            // The outer run's spans may hold the text that this one did not clear.
            state.forget_text |= self.status != Some(Status::Completed);
        } else {
            state.status = self.status;
            STRAGGLERS.fetch_add(1, Ordering::Relaxed);
            state.straggler = Some(Straggler);
        }
    }
}

struct Straggler;

impl Drop for Straggler {
    fn drop(&mut self) {
        STRAGGLERS.fetch_sub(1, Ordering::Release);
    }
}

/// The spans of a run in progress.
pub(super) struct RunBuffer {
    trace: Arc<OpenTrace>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    spans: Vec<SpanRecord>,
    /// One for each span, where the trace includes text.
    gates: Vec<Gate>,
    values: HashSet<String>,
    forget_text: bool,
    status: Option<Status>,
    straggler: Option<Straggler>,
}

impl RunBuffer {
    pub fn push(&self, span: SpanRecord, gate: Gate) {
        if !self.trace.includes_text() {
            self.trace.each_processor(|processor| processor.on_span_end(&span));
        }
        let mut state = self.state.lock();
        state.spans.push(span);
        state.gates.extend(self.trace.includes_text().then_some(gate));
    }
}

impl Drop for RunBuffer {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        if self.trace.includes_text() {
            let scrubber = Scrubber::new(&state.values).filter(|_| !state.forget_text);
            for (span, gate) in state.spans.iter_mut().zip(&state.gates) {
                match &scrubber {
                    Some(scrubber) if gate.is_open() => scrubber.scrub(span),
                    _ => span.text.clear(),
                }
                self.trace.each_processor(|processor| processor.on_span_end(span));
            }
        }
        let implied = || state.spans.iter().map(Status::of).fold(Status::Failed, Ord::max);
        let status = state.status.unwrap_or_else(implied);
        if !state.spans.is_empty() {
            self.trace.deliver(std::mem::take(&mut state.spans), status);
        }
    }
}
