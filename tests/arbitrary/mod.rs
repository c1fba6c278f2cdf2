//! Arbitrary input to what Banister decodes: no panic, no hang, and nothing unchecked gets out.
//!
//! Models' replies, origins and what registries send have such tests beside their code, and the
//! trace store has one in `tracing_files`.

mod components;
mod configurations;
mod manifests;
mod requests;
mod texts;
mod verdicts;
