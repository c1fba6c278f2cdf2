//! The pass-through to a model.

mod chat;
mod fields;
mod responses;
