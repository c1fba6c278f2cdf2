//! A plugin's compiled code, and what it declared when it was loaded.

use serde_json::Value;

use super::bindings::{guardrail, hooks, tools};
use super::instance::{Code, Invoker};
use crate::guard::Traits;
use crate::tool::Definition;

/// What a plugin says of itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    /// Its version.
    pub version: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its configuration.
    pub config_schema: Option<Value>,
    /// The grants that it asks for. Asking grants nothing.
    pub needs: Vec<String>,
}

pub(super) struct Loaded {
    pub invoker: Invoker,
    pub code: Code,
    pub digest: String,
    pub config: String,
    pub declarations: Declarations,
    pub exports: Exports,
}

/// What a plugin answered when it was loaded.
pub(super) struct Declarations {
    pub manifest: Manifest,
    pub traits: Traits,
    pub definitions: Vec<Definition>,
}

pub(super) struct Exports {
    pub guardrail: Option<guardrail::GuestIndices>,
    pub tools: Option<tools::GuestIndices>,
    pub hooks: Option<hooks::GuestIndices>,
}
