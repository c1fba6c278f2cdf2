//! Handing a trace and its spans to processors.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::record::{Recording, SpanRecord, Status, TraceRecord};

/// Receives traces and spans. It is called in the midst of a run, so it must not block.
pub trait Processor: Send + Sync {
    /// A trace has started.
    fn on_trace_start(&self, _trace: &TraceRecord) {}

    /// A trace has ended, after all of its spans.
    fn on_trace_end(&self, _trace: &TraceRecord) {}

    /// A span has started. It has no text yet.
    fn on_span_start(&self, _span: &SpanRecord) {}

    /// A span has ended. Where text is included, this waits for the end of the span's run.
    fn on_span_end(&self, _span: &SpanRecord) {}

    /// A run has ended, and these are its spans. A span outside any run comes alone.
    fn on_recording(&self, _recording: &Arc<Recording>) {}

    /// How many spans it has given up on.
    fn dropped_spans(&self) -> u64 {
        0
    }

    /// Delivers what is queued, waiting a short while at most.
    fn flush(&self) {}
}

/// A trace in progress. It ends when this is dropped.
pub(super) struct OpenTrace {
    pub record: Arc<TraceRecord>,
    pub includes_text: bool,
    processors: Arc<[Arc<dyn Processor>]>,
    has_recorded: AtomicBool,
}

impl OpenTrace {
    pub fn start(
        record: TraceRecord,
        processors: Arc<[Arc<dyn Processor>]>,
        includes_text: bool,
    ) -> Self {
        processors.iter().for_each(|processor| processor.on_trace_start(&record));
        Self { record: Arc::new(record), includes_text, processors, has_recorded: false.into() }
    }

    pub fn deliver(&self, spans: Vec<SpanRecord>, status: Status) {
        let recording = Arc::new(Recording {
            trace: self.record.clone(),
            is_first: !self.has_recorded.swap(true, Ordering::Relaxed),
            status,
            spans,
        });
        self.each_processor(|processor| processor.on_recording(&recording));
    }

    pub fn each_processor(&self, notify: impl Fn(&dyn Processor)) {
        self.processors.iter().for_each(|processor| notify(&**processor));
    }
}

impl Drop for OpenTrace {
    fn drop(&mut self) {
        self.each_processor(|processor| processor.on_trace_end(&self.record));
    }
}
