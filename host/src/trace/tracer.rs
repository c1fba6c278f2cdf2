//! Starting traces.

use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use serde_json::{Map, Value};

use super::processor::{OpenTrace, Processor};
use super::record::{TraceId, TraceRecord};
use super::run_buffer::Undelivered;
use super::scope::Scope;

/// Starts traces, and knows where they go. The default has no processor, and records nothing.
#[derive(Clone, Default)]
pub struct Tracer {
    processors: Arc<[Arc<dyn Processor>]>,
    include_sensitive_data: bool,
}

impl Tracer {
    /// Sends traces to `processor` too.
    pub fn add_processor(&mut self, processor: Arc<dyn Processor>) {
        self.processors = self.processors.iter().cloned().chain([processor]).collect();
    }

    /// Sends traces to these alone.
    pub fn set_processors(&mut self, processors: impl IntoIterator<Item = Arc<dyn Processor>>) {
        self.processors = processors.into_iter().collect();
    }

    /// Records conversation text, as far as guardrails cleared it.
    pub fn include_sensitive_data(&mut self, include: bool) {
        self.include_sensitive_data = include;
    }

    /// Delivers what the processors have queued.
    pub fn flush(&self) {
        let Some((first, others)) = self.processors.split_first() else { return };
        Undelivered::wait_for_all();
        // The processors are called at once, so that the waits for dead servers do not add up.
        std::thread::scope(|scope| {
            for processor in others {
                scope.spawn(|| processor.flush());
            }
            first.flush();
        });
    }

    /// How many spans the processors have given up on, each counted for itself.
    pub fn dropped_spans(&self) -> u64 {
        self.processors.iter().map(|processor| processor.dropped_spans()).sum()
    }

    /// Starts a trace. Runs in its [`scope`](Trace::scope) join it instead of starting their own.
    pub fn start(&self, options: TraceOptions) -> Trace {
        Trace(self.open(options))
    }

    pub(super) fn open(&self, options: TraceOptions) -> Option<Arc<OpenTrace>> {
        if self.processors.is_empty() || disabled_by_environment() {
            return None;
        }
        let record = TraceRecord {
            id: options.id.unwrap_or_else(TraceId::random),
            workflow_name: options.workflow_name.unwrap_or_else(|| "Agent workflow".into()),
            group_id: options.group_id,
            metadata: options.metadata,
            started_at: SystemTime::now(),
        };
        Some(Arc::new(OpenTrace::start(
            record,
            self.processors.clone(),
            self.include_sensitive_data,
        )))
    }
}

/// The OpenAI Agents SDK's switch. It is read once, since each reading searches the environment.
pub(crate) fn disabled_by_environment() -> bool {
    static IS_DISABLED: LazyLock<bool> = LazyLock::new(|| {
        std::env::var("OPENAI_AGENTS_DISABLE_TRACING")
            .is_ok_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    });
    *IS_DISABLED
}

/// How a trace is named and found again.
#[derive(Clone, Debug, Default)]
pub struct TraceOptions {
    /// Random unless given.
    pub id: Option<TraceId>,
    /// "Agent workflow" unless given.
    pub workflow_name: Option<String>,
    /// Links the traces of one conversation.
    pub group_id: Option<String>,
    /// Anything else to record.
    pub metadata: Map<String, Value>,
}

impl From<&str> for TraceOptions {
    fn from(workflow_name: &str) -> Self {
        Self { workflow_name: Some(workflow_name.into()), ..Self::default() }
    }
}

/// A trace in progress. It ends when it is finished or dropped, and its last span has ended.
#[must_use = "the trace ends when it is dropped"]
pub struct Trace(Option<Arc<OpenTrace>>);

impl Trace {
    /// The trace's id, unless tracing is off.
    pub fn id(&self) -> Option<&TraceId> {
        self.0.as_ref().map(|open| &open.record.id)
    }

    /// Runs `work` inside this trace.
    pub fn scope<F: IntoFuture>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        Scope::enter(self.0.clone().map(Scope::root), work.into_future())
    }

    /// Ends the trace.
    pub fn finish(self) {}
}
