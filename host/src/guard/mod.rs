//! Guardrails, and the one pipeline that applies them.
//!
//! A [`Guardrail`] judges a [`Subject`]. A [`Guard`] gives it a name and the operator's policy.

mod engine;
mod input;
mod instructions;
mod left_out;
mod model_input;
mod output_stream;
mod pipeline;
mod policy;
mod redact;
mod report;
mod text;
mod tool_call;
mod verdict;

pub(crate) use engine::Check;
pub(crate) use instructions::Prompt;
pub(crate) use left_out::{LeftOut, copy_notes};
pub(crate) use model_input::{Editing, MessageSource, ModelInput};
pub(crate) use output_stream::OutputStream;
pub(crate) use pipeline::{Listener, Pipeline};
pub(crate) use policy::combined;
pub use policy::{Enforcement, Guard, Guardrails, OnError};
pub(crate) use redact::is_label;
pub use report::{Decision, Place, Report, Stop};
pub(crate) use text::Format;
pub use text::{Cleared, Redaction};
pub use tool_call::GuardedTool;
pub(crate) use tool_call::{Admission, Admitted, ToolGuard, ToolResult};
pub use verdict::{Action, Finding, Guardrail, Payload, Stage, Subject, Traits, Verdict};

/// The most text that one check reads. Any plugin can hold this much within the default memory.
pub const MAX_SUBJECT_BYTES: usize = 8 << 20;
