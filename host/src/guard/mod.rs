//! Guardrails, and the one pipeline that applies them.
//!
//! A [`Guardrail`] judges a [`Subject`]. A [`Guard`] gives it a name and the operator's policy.

mod check;
mod document;
mod group;
mod guard_call;
mod json;
mod ledger;
mod marks;
mod masker;
mod output_stream;
mod policy;
mod quotes;
mod report;
mod tool_call;
mod vault;
mod verdict;

pub(crate) use check::Check;
pub use check::{Cleared, Redaction};
pub(crate) use ledger::Ledger;
pub(crate) use output_stream::OutputStream;
pub(crate) use policy::combined;
pub use policy::{Enforcement, Guard, Guardrails, OnError};
pub use report::{Decision, Report, Stop};
pub use tool_call::GuardedTool;
pub(crate) use tool_call::{Admission, Admitted, ToolGuard};
pub(crate) use vault::is_label;
pub use verdict::{Action, Finding, Guardrail, Payload, Stage, Subject, Traits, Verdict};

/// The most text that one check reads. Any plugin can hold this much within the default memory.
pub const MAX_SUBJECT_BYTES: usize = 8 << 20;
