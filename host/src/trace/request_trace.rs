//! One request's part of a trace.

use std::sync::Arc;

use super::record::{Status, TraceId};
use super::run_buffer::RunBuffer;
use super::scope::Scope;
use super::tracer::{TraceOptions, Tracer};
use crate::privacy::PrivacyLog;

/// Whether a request is traced.
#[derive(Clone, Default)]
pub(crate) enum Tracing {
    Off,
    /// Only inside another trace's scope.
    #[default]
    Inherit,
    /// In a trace of its own, unless it is inside another's scope.
    On(TraceOptions),
}

/// Makes a request's spans one recording. A request inside another joins that one's. If this is
/// dropped before [`end`](Self::end), the request was cancelled.
pub(crate) struct RequestTrace {
    scope: Option<Scope>,
    is_inner: bool,
    status: Status,
}

impl RequestTrace {
    pub fn start(tracer: &Tracer, tracing: Tracing, log: &Arc<PrivacyLog>) -> Self {
        let mut scope = match tracing {
            Tracing::Off => None,
            Tracing::Inherit => Scope::current(),
            Tracing::On(options) => {
                Scope::current().or_else(|| tracer.open(options).map(Scope::root))
            }
        };
        let is_inner = scope.as_ref().is_some_and(|scope| scope.buffer.is_some());
        if let Some(Scope { trace, buffer, .. }) = &mut scope {
            buffer.get_or_insert_with(|| Arc::new(RunBuffer::new(trace.clone()))).add_log(log);
        }
        Self { scope, is_inner, status: Status::Cancelled }
    }

    pub fn id(&self) -> Option<TraceId> {
        self.scope.as_ref().map(|scope| scope.trace.record.id.clone())
    }

    pub fn scope<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        Scope::enter(self.scope.clone(), work)
    }

    /// The recording is delivered once the spans of any monitors have ended too.
    pub fn end(mut self, status: Status) {
        self.status = status;
    }
}

impl Drop for RequestTrace {
    fn drop(&mut self) {
        match self.scope.as_ref().and_then(|scope| scope.buffer.as_ref()) {
            Some(buffer) if self.is_inner => buffer.end_inner_request(self.status),
            Some(buffer) => buffer.end(self.status),
            None => {}
        }
    }
}
