//! Notice of a run's progress.

use async_trait::async_trait;

use crate::Call;

/// Hears of each step of an agent's work. A closure over a [`HookEvent`] and a [`Call`] is one.
#[async_trait]
pub trait Hooks: Send + Sync {
    /// The run waits for this, and an error fails the run.
    async fn on_event(&self, event: HookEvent<'_>, call: &Call) -> anyhow::Result<()>;
}

#[async_trait]
impl<F> Hooks for F
where
    F: Fn(HookEvent<'_>, &Call) -> anyhow::Result<()> + Send + Sync,
{
    async fn on_event(&self, event: HookEvent<'_>, call: &Call) -> anyhow::Result<()> {
        self(event, call)
    }
}

/// A step of the agent that [`Call::agent`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookEvent<'a> {
    /// The agent takes over the conversation.
    AgentStart,
    /// The agent gave the final output, and it passed the guardrails.
    AgentEnd,
    /// A call passed its guardrails and is about to run.
    ToolStart {
        /// The tool's name.
        tool: &'a str,
        /// The model's id for the call.
        call_id: &'a str,
    },
    /// A call has run.
    ToolEnd {
        /// The tool's name.
        tool: &'a str,
        /// The model's id for the call.
        call_id: &'a str,
        /// Whether the tool returned a result and not an error.
        succeeded: bool,
    },
    /// The agent hands the conversation over.
    Handoff {
        /// The agent that takes over.
        target: &'a str,
        /// What the model passed with the handoff, as JSON.
        arguments: &'a str,
    },
}
