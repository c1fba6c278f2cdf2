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

/// Makes `run` one recording, whose text is held back until it is over.
pub(crate) fn hold_text<F: Future>(run: F) -> impl Future<Output = F::Output> {
    let mut scope = Scope::current();
    let ending = scope.as_mut().filter(|scope| scope.held.is_none()).map(|scope| {
        let state = State { spans: Vec::with_capacity(USUAL_SPANS), ..State::default() };
        let held = Arc::new(Held { trace: scope.trace.clone(), state: Mutex::new(state) });
        Ending(scope.held.insert(held).clone())
    });
    Scope::enter(scope, run).inspect(|_| drop(ending))
}

/// Takes `value` out of every span of the current run.
pub(crate) fn forget_value(value: &str) {
    if let Some(held) = Scope::current().filter(Scope::keeps_text).and_then(|scope| scope.held) {
        held.state.lock().values.insert(value.into());
    }
}

/// Takes all text out of the current run's spans.
pub(crate) fn forget_text() {
    with_state(|state| state.forget_text = true);
}

/// Says how the current run ends, unless it is told otherwise later.
pub(crate) fn record_status(status: Status) {
    with_state(|state| state.status = Some(status));
}

fn with_state(change: impl FnOnce(&mut State)) {
    if let Some(held) = Scope::current().and_then(|scope| scope.held) {
        change(&mut held.state.lock());
    }
}

/// Gives the runs that are over a moment to be delivered.
pub(super) fn await_stragglers() {
    let started = Instant::now();
    while STRAGGLERS.load(Ordering::Acquire) > 0 && started.elapsed() < STRAGGLER_PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Dropped when the run's own future is done or cancelled.
struct Ending(Arc<Held>);

impl Drop for Ending {
    fn drop(&mut self) {
        STRAGGLERS.fetch_add(1, Ordering::Relaxed);
        self.0.state.lock().straggler = Some(Straggler);
    }
}

struct Straggler;

impl Drop for Straggler {
    fn drop(&mut self) {
        STRAGGLERS.fetch_sub(1, Ordering::Release);
    }
}

/// The spans of a run in progress.
pub(super) struct Held {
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

impl Held {
    pub fn push(&self, span: SpanRecord, gate: Gate) {
        if !self.trace.includes_text() {
            self.trace.each_processor(|processor| processor.on_span_end(&span));
        }
        let mut state = self.state.lock();
        state.spans.push(span);
        state.gates.extend(self.trace.includes_text().then_some(gate));
    }
}

impl Drop for Held {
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
        self.trace.deliver(std::mem::take(&mut state.spans), state.status);
    }
}
