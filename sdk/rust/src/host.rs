//! What the host offers beside WASI. A call without its grant returns an error.

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::export::bindings::banister::plugin::host;
use crate::export::parse;
use crate::{Error, Result, Value};

/// The structured form of what is being checked: the input messages, a tool's arguments, or a
/// structured output. It needs no grant.
pub fn payload<T: DeserializeOwned>() -> Result<Option<T>> {
    host::payload().as_deref().map(parse).transpose()
}

/// The messages so far, in the Chat Completions form. Needs `allow.conversation`.
pub fn conversation() -> Result<Vec<Value>> {
    parse(&host::conversation().map_err(Error::msg)?)
}

/// A value of the run's local context. Needs its key in `allow.context`.
pub fn context<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    host::get_context(key).map_err(Error::msg)?.as_deref().map(parse).transpose()
}

/// Changes the run's local context. Needs the key in `allow.set_context`.
pub fn set_context(key: &str, value: &impl Serialize) -> Result<()> {
    host::set_context(key, &serde_json::to_string(value)?).map_err(Error::msg)
}

/// Runs an agent to its final output. Needs its name in `allow.agents`.
pub fn run_agent(name: &str, input: &str) -> Result<String, AgentError> {
    host::run_agent(name, input).map_err(|error| match error {
        host::AgentError::Denied => AgentError::Denied(name.into()),
        host::AgentError::Blocked(guardrail) => AgentError::Blocked(guardrail),
        host::AgentError::Failed(message) => AgentError::Failed(message),
    })
}

/// Why [`run_agent`] gave no output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AgentError {
    /// This agent is not in the plugin's `allow.agents`.
    Denied(String),
    /// This guardrail blocked the agent's run.
    Blocked(String),
    /// The run failed, for this reason.
    Failed(String),
}

impl fmt::Display for AgentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Denied(agent) => write!(f, "the agent `{agent}` is not in `allow.agents`"),
            Self::Blocked(guardrail) => write!(f, "the agent was blocked by `{guardrail}`"),
            Self::Failed(message) => write!(f, "the agent failed: {message}"),
        }
    }
}

impl std::error::Error for AgentError {}

/// A custom span in the current trace. It ends when it is dropped.
#[must_use = "the span ends when it is dropped"]
pub struct Span {
    _open: host::Span,
}

impl Span {
    /// Starts a span. `data` is recorded only where the operator includes sensitive data.
    pub fn start(name: &str, data: &Value) -> Self {
        Self { _open: host::Span::new(name, &data.to_string()) }
    }
}
