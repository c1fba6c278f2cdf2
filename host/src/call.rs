//! What a guardrail, a tool or a hook knows of the run that calls it.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::message::{Conversation, Message};

/// How deep agents may run other agents, which bounds a recursion that a model or plugin starts.
pub const MAX_AGENT_DEPTH: usize = 4;

/// The run around one call of a guardrail, a tool or a hook.
#[derive(Clone, Default)]
pub struct Call {
    pub(crate) agent: Arc<str>,
    pub(crate) context: Context,
    pub(crate) conversation: Conversation,
    pub(crate) agents: Option<Arc<dyn RunAgent>>,
    /// How many agents are waiting for this one.
    pub(crate) depth: usize,
    /// A guardrail is asking, or the agent works for one.
    pub(crate) for_guardrail: bool,
    /// The guardrail that is being called, if it is one.
    pub(crate) guardrail: Option<CalledGuardrail>,
    /// The tool's arguments hold values that were redacted.
    pub(crate) reveals: bool,
}

/// What decides which input guardrails read the input of an agent that a guardrail runs.
#[derive(Clone)]
pub(crate) struct CalledGuardrail {
    pub name: Arc<str>,
    pub subject: Arc<str>,
    /// The names of the input guardrails that have cleared that subject for a model.
    pub cleared_by: Vec<Arc<str>>,
}

impl Call {
    /// The name of the agent that is running.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// The run's local context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The messages so far, as the model would read them.
    pub fn conversation(&self) -> &[Message] {
        &self.conversation
    }

    /// Runs another agent to its final output, inside the current trace.
    pub async fn run_agent(&self, name: &str, input: &str) -> Result<String, AgentError> {
        match &self.agents {
            Some(agents) => agents.run_agent(name, input, self).await,
            None => Err(AgentError::Failed(format!("there is no agent `{name}`"))),
        }
    }
}

/// Lets the layers below the agent loop start an agent.
#[async_trait]
pub(crate) trait RunAgent: Send + Sync {
    async fn run_agent(&self, name: &str, input: &str, from: &Call) -> Result<String, AgentError>;
}

/// Why [`Call::run_agent`] gave no output.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AgentError {
    /// This guardrail blocked the agent's run.
    #[error("the agent was blocked by the guardrail `{0}`")]
    Blocked(String),
    /// The run failed, for this reason.
    #[error("{0}")]
    Failed(String),
}

/// A run's local data. A model sees only what its instructions put in. Clones share their values.
#[derive(Clone, Debug, Default)]
pub struct Context(Arc<Mutex<Map<String, Value>>>);

impl Context {
    /// A context with the fields of `value`, which must serialize as a JSON object.
    pub fn of(value: impl Serialize) -> serde_json::Result<Self> {
        serde_json::from_value::<Map<_, _>>(serde_json::to_value(value)?).map(Self::from)
    }

    /// The whole context as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        T::deserialize(&*self.0.lock())
    }

    /// One value as a `T`, if the key is there.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> serde_json::Result<Option<T>> {
        self.0.lock().get(key).map(T::deserialize).transpose()
    }

    /// Sets one value for the rest of the run.
    pub fn set(&self, key: impl Into<String>, value: impl Serialize) -> serde_json::Result<()> {
        let value = serde_json::to_value(value)?;
        self.0.lock().insert(key.into(), value);
        Ok(())
    }
}

impl From<Map<String, Value>> for Context {
    fn from(values: Map<String, Value>) -> Self {
        Self(Arc::new(Mutex::new(values)))
    }
}

impl Serialize for Context {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.lock().serialize(serializer)
    }
}
