//! Calling guardrails on a text: their order, and the operator's policy on each verdict.

mod check;
mod group;
mod guard_call;

pub use check::{Check, CheckedText, Fit};
pub use group::Groups;
