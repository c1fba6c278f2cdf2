use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{Result, Value};

/// Notice of a run's progress.
pub trait Hooks: Sized + 'static {
    /// The operator's `config` table.
    type Config: DeserializeOwned + JsonSchema;

    /// Grants to ask the operator for, such as `http:https://api.example.com` or `context:user`.
    const NEEDS: &[&str] = &[];

    /// Prepares the state from which every call starts.
    fn new(config: Self::Config) -> Result<Self>;

    /// Hears of one step. The run waits for it, and an error fails the run.
    fn on_event(&self, event: Event) -> Result<()>;
}

/// A step of a run.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// This agent takes over the conversation.
    AgentStart(String),
    /// This agent gave the final output.
    AgentEnd(String),
    /// A call passed its guardrails and is about to run.
    ToolStart(ToolCall),
    /// A call has run.
    ToolEnd {
        /// Which call.
        call: ToolCall,
        /// Whether the tool returned a result and not an error.
        succeeded: bool,
    },
    /// One agent hands the conversation to another.
    Handoff {
        /// The agent that hands over.
        source: String,
        /// The agent that takes over.
        target: String,
        /// What the model passed with the handoff.
        arguments: Value,
    },
}

/// Names one call of a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    /// The agent that made the call.
    pub agent: String,
    /// The tool's name.
    pub tool: String,
    /// The model's id for the call.
    pub call_id: String,
}
