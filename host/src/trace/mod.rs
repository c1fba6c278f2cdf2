//! Traces: what a run did, and why it was blocked.
//!
//! A [`Trace`] holds [`Span`]s. The current one follows the future that it is
//! [scoped](Span::scope) over, so parents are right however futures interleave. A [`Tracer`] hands
//! them to [`Processor`]s, such as a [`BatchProcessor`] before the [`Store`] or an [`HttpExporter`].

mod batch;
mod export;
mod openai_json;
mod processor;
mod record;
mod request_trace;
mod run_buffer;
mod scope;
mod span;
mod store;
mod tracer;

pub use batch::{BatchProcessor, ExportError, Exporter};
pub use export::{Destination, Format, HttpExporter};
pub use openai_json::timestamp;
pub use processor::Processor;
pub use record::{Recording, SpanData, SpanId, SpanRecord, Status, TraceId, TraceRecord};
pub(crate) use request_trace::{RequestTrace, Tracing};
pub(crate) use run_buffer::Undelivered;
pub use scope::in_current_scope;
pub use span::Span;
pub use store::{Filter, Objection, Retention, Store, StoredTrace, TraceSummary};
pub(crate) use tracer::disabled_by_environment;
pub use tracer::{Trace, TraceOptions, Tracer};
