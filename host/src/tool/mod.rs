//! Functions that a model may call.

mod function;
pub mod mcp;

use async_trait::async_trait;

pub use function::function;

use crate::{Call, Schema};

/// Something that a model may call.
#[async_trait]
pub trait Tool: Send + Sync {
    /// What the model is told of it.
    fn definition(&self) -> &Definition;

    /// Runs one call. `arguments` is JSON that fits the schema and has passed the guardrails.
    async fn call(&self, arguments: &str, call: &Call) -> Result<String, ToolError>;
}

/// What a model is told of a tool.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The name to call it by.
    pub name: String,
    /// What it does, and when to use it.
    pub description: String,
    /// The arguments that it takes.
    pub parameters: Schema,
}

/// Why a call has no result. Either way the model is told, and the run goes on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ToolError {
    /// The tool's own words for the model. They pass the tool-output guardrails like a result.
    #[error("{0}")]
    Reported(String),
    /// The host's description of a tool's failure, which is also logged. It quotes no unchecked
    /// text.
    #[error("{0}")]
    Broke(String),
}
