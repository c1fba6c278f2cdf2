//! The commands that are no topic of their own.

mod chat;
mod check;
mod completions;
mod eval;
