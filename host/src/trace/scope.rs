//! The current trace and span, which follow the future that they are scoped over.

use std::sync::Arc;

use tracing::Instrument;

use super::processor::OpenTrace;
use super::record::SpanId;
use super::run_buffer::RunBuffer;

tokio::task_local! {
    static SCOPE: Option<Scope>;
}

/// Where a span that starts now belongs.
#[derive(Clone)]
pub(super) struct Scope {
    pub trace: Arc<OpenTrace>,
    pub parent: Option<SpanId>,
    pub buffer: Option<Arc<RunBuffer>>,
}

impl Scope {
    pub fn root(trace: Arc<OpenTrace>) -> Self {
        Self { trace, parent: None, buffer: None }
    }

    /// Conversation text is recorded only inside a run, whose end filters it.
    pub fn keeps_text(&self) -> bool {
        self.buffer.is_some() && self.trace.includes_text
    }

    pub fn current() -> Option<Self> {
        SCOPE.try_with(Clone::clone).ok()?
    }

    pub fn enter<F: Future>(scope: Option<Self>, work: F) -> impl Future<Output = F::Output> {
        SCOPE.scope(scope, work)
    }

    pub fn enter_sync<T>(scope: Option<Self>, work: impl FnOnce() -> T) -> T {
        SCOPE.sync_scope(scope, work)
    }
}

/// Keeps `work` under the current span when it moves to a task of its own.
pub fn in_current_scope<F: Future>(work: F) -> impl Future<Output = F::Output> {
    Scope::enter(Scope::current(), work).in_current_span()
}
