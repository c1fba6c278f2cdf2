//! Collects a run's spans until the last of them has ended, and then filters their text.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::processor::OpenTrace;
use super::record::{SpanData, SpanId, SpanRecord, Status};
use crate::privacy::{PrivacyLog, TraceFilter};

/// Enough for a run with one model call and a few guardrails.
const USUAL_SPANS: usize = 8;
/// How long a flush waits for cancelled tasks, which end as soon as a thread gets to them.
const UNDELIVERED_TIMEOUT: Duration = Duration::from_secs(1);

static UNDELIVERED: AtomicUsize = AtomicUsize::new(0);

/// Stands for a run that is over while a task of its own, such as a cancelled judge, still has spans
/// open. A flush waits a moment for it to be dropped.
pub(crate) struct Undelivered(());

impl Undelivered {
    pub fn count() -> Self {
        UNDELIVERED.fetch_add(1, Ordering::Relaxed);
        Self(())
    }

    pub(super) fn wait_for_all() {
        let started = Instant::now();
        while UNDELIVERED.load(Ordering::Acquire) > 0 && started.elapsed() < UNDELIVERED_TIMEOUT {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Undelivered {
    fn drop(&mut self) {
        UNDELIVERED.fetch_sub(1, Ordering::Release);
    }
}

/// The spans of a run in progress. Dropping it delivers them.
pub(super) struct RunBuffer {
    trace: Arc<OpenTrace>,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    spans: Vec<SpanRecord>,
    /// Those of the run's request and of any that Rust code started inside it.
    logs: Vec<Arc<PrivacyLog>>,
    /// One of the inner requests did not complete, and the run's spans may hold its text.
    has_incomplete_request: bool,
    ending: Option<(Status, Undelivered)>,
}

impl RunBuffer {
    pub fn new(trace: Arc<OpenTrace>) -> Self {
        let contents = Contents { spans: Vec::with_capacity(USUAL_SPANS), ..Contents::default() };
        Self { trace, contents: Mutex::new(contents) }
    }

    pub fn add_log(&self, log: &Arc<PrivacyLog>) {
        if self.trace.includes_text {
            self.contents.lock().logs.push(log.clone());
        }
    }

    pub fn push(&self, span: SpanRecord) {
        if !self.trace.includes_text {
            self.trace.each_processor(|processor| processor.on_span_end(&span));
        }
        self.contents.lock().spans.push(span);
    }

    pub fn end(&self, status: Status) {
        self.contents.lock().ending = Some((status, Undelivered::count()));
    }

    pub fn end_inner_request(&self, status: Status) {
        self.contents.lock().has_incomplete_request |= status != Status::Completed;
    }
}

impl Drop for RunBuffer {
    fn drop(&mut self) {
        let Contents { spans, logs, has_incomplete_request, ending } = self.contents.get_mut();
        if self.trace.includes_text {
            match TraceFilter::new(logs).filter(|_| !*has_incomplete_request) {
                Some(filter) => filter_text(spans, &filter),
                None => spans.iter_mut().for_each(|span| span.text.clear()),
            }
            for span in &*spans {
                self.trace.each_processor(|processor| processor.on_span_end(span));
            }
        }
        if !spans.is_empty() {
            let status = ending.as_ref().map_or(Status::Cancelled, |(status, _)| *status);
            self.trace.deliver(std::mem::take(spans), status);
        }
    }
}

fn filter_text(spans: &mut [SpanRecord], filter: &TraceFilter) {
    let by_id = HashMap::<SpanId, &SpanRecord>::from_iter(spans.iter().map(|span| (span.id, span)));
    let keeps_text = Vec::from_iter(spans.iter().map(|span| {
        let parent = |span: &&SpanRecord| by_id.get(&span.parent_id?).copied();
        let lineage = || std::iter::successors(Some(span), parent);
        !lineage()
            .zip(lineage().skip(1))
            .any(|(child, parent)| saw_uncleared_text(parent, child, filter))
    }));
    for (span, keeps_text) in spans.iter_mut().zip(keeps_text) {
        if !keeps_text {
            span.text.clear();
        }
        span.text.iter_mut().for_each(|(key, value)| filter.apply(key, value));
    }
}

/// What a model, a tool or a guardrail records comes before any verdict on its text.
fn saw_uncleared_text(parent: &SpanRecord, child: &SpanRecord, filter: &TraceFilter) -> bool {
    match (&parent.data, &child.data) {
        // These two children of a call are the host's own, and not the tool's.
        (SpanData::Function { .. }, SpanData::Handoff { .. }) => false,
        (SpanData::Function { .. }, SpanData::Guardrail { .. })
            if filter.share_a_request([parent.id.0, child.id.0]) =>
        {
            false
        }
        (
            SpanData::Generation { .. } | SpanData::Function { .. } | SpanData::Guardrail { .. },
            _,
        ) => !filter.is_cleared(parent.id.0),
        _ => false,
    }
}
