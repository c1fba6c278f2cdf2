//! Banister runs LLM agents whose guardrails and tools can be sandboxed WebAssembly components.
//!
//! Build [`Agent`]s in Rust and put them in a [`Runner`], or load a
//! [`Deployment`](deployment::Deployment) from a `banister.toml`. Closures and plugins serve alike
//! as guardrails, tools and hooks.
//!
//! ```
//! use std::sync::Arc;
//!
//! use banister::guard::{Guard, Subject, Verdict};
//! use banister::model::{Script, ScriptedModel};
//! use banister::{Agent, Cause, Runner};
//!
//! let model = Arc::new(ScriptedModel::new(Script::default()));
//! let no_homework = |subject: &Subject| Verdict::tripwire_if(subject.text.contains("solve"));
//! let agent = Agent::new("support", model)
//!     .instructions("You help the shop's customers.")
//!     .input_guardrail(Guard::new("homework", no_homework));
//! let runner = Runner::new(agent)?;
//!
//! assert_eq!(runner.run("Hello").wait()?.output, "You said: Hello");
//! let blocked = runner.run("Please solve 2x + 5 = 13").wait().unwrap_err();
//! assert!(matches!(blocked.cause, Cause::InputBlocked(_)));
//! # anyhow::Ok(())
//! ```

#![warn(missing_docs)]

// No module imports from a group above its own; docs/architecture.md has the table.
pub mod server;

pub mod authoring;

pub mod deployment;

pub mod config;
pub mod oci;

pub mod agent;

pub mod sandbox;

pub mod guard;

pub mod model;
pub mod session;
pub mod tool;

pub mod trace;

mod blocking;
mod call;
pub mod dirs;
mod disk_cache;
mod hooks;
mod json;
mod message;
mod net;
mod privacy;
mod schema;
mod searcher;
mod template;
pub mod text;
mod units;

pub use agent::{Agent, Cause, Event, Handoff, Run, RunError, RunResult, Runner};
pub use blocking::block_on;
pub use call::{AgentError, Call, Context, MAX_AGENT_DEPTH};
pub use hooks::{HookEvent, Hooks};
pub use message::{Conversation, Message, Role, ToolCall, Usage};
pub use schema::{InvalidSchema, Schema};
pub use template::{Template, TemplateError};

/// The same cases in every run of a property test.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
