//! Traces: what a run did, and why it was blocked.
//!
//! A [`Trace`] holds [`Span`]s. The current one follows the future that it is
//! [scoped](Span::scope) over, so parents are right however futures interleave.

mod privacy;
mod record;
mod span;
mod tracer;

pub(crate) use privacy::{Gate, forget_text, forget_value, hold_text, unquoted};
pub use record::{SpanData, SpanId, SpanRecord, TraceId, TraceRecord};
pub use span::{Span, in_current_scope};
pub(crate) use span::{current_trace_id, untraced};
pub use tracer::{Processor, Trace, TraceOptions, Tracer};
