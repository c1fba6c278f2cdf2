//! Write guardrails, tools and hooks for Banister.
//!
//! Each kind of plugin is one trait and one macro: [`Guardrail`] and [`export_guardrail!`],
//! [`Tools`] and [`export_tools!`], [`Hooks`] and [`export_hooks!`]. Build the crate as a `cdylib`
//! for `wasm32-wasip2`.
//!
//! ```
//! use banister_plugin::{Guardrail, NoConfig, Result, Subject, Verdict, export_guardrail};
//!
//! struct NoRefunds;
//!
//! impl Guardrail for NoRefunds {
//!     type Config = NoConfig;
//!
//!     fn new(_: NoConfig) -> Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn check(&self, subject: &Subject) -> Result<Verdict> {
//!         Ok(if subject.text.contains("refund") { Verdict::tripwire() } else { Verdict::allow() })
//!     }
//! }
//!
//! export_guardrail!(NoRefunds);
//! ```
//!
//! `new` runs once. Every call then starts in a fresh sandbox from the state that `new` left, so
//! expensive preparation belongs there, and nothing that a call changes reaches the next.

#![warn(missing_docs)]

pub mod colour;
#[doc(hidden)]
pub mod export;
mod guardrail;
mod hooks;
pub mod host;
pub mod http;
pub mod stream;
pub mod text;
mod tools;

pub use anyhow::{Context, Error, Result, anyhow, bail, ensure};
pub use guardrail::{Action, Finding, Guardrail, Stage, Subject, Verdict};
pub use hooks::{Event, Hooks, ToolCall};
pub use serde_json::{Value, json};
pub use tools::{Tool, Tools};

/// The configuration of a plugin that takes none, or the arguments of such a tool.
#[derive(Debug, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub struct NoConfig {}
