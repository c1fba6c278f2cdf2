//! Traces: what a run did, and why it was blocked.
//!
//! A [`Trace`] holds [`Span`]s. The current one follows the future that it is
//! [scoped](Span::scope) over, so parents are right however futures interleave. A [`Tracer`] hands
//! them to [`Processor`]s, such as a [`BatchProcessor`] before the [`Store`] or an [`HttpExporter`].

mod batch;
mod export;
mod openai_json;
mod privacy;
mod record;
mod run_buffer;
mod span;
mod store;
mod tracer;
mod unquoted;

pub use batch::{BatchProcessor, ExportError, Exporter};
pub use export::{Destination, Format, HttpExporter};
pub use openai_json::timestamp;
pub(crate) use privacy::Gate;
pub use record::{Recording, SpanData, SpanId, SpanRecord, Status, TraceId, TraceRecord};
pub(crate) use run_buffer::{forget_text, forget_value, hold_text};
pub use span::{Span, in_current_scope};
pub(crate) use span::{current_trace_id, untraced};
pub use store::{Filter, Objection, Retention, Store, StoredTrace, TraceSummary};
pub(crate) use tracer::disabled_by_environment;
pub use tracer::{Processor, Trace, TraceOptions, Tracer};
pub(crate) use unquoted::unquoted;
