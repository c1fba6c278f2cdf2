//! Why a runner cannot be built.

/// Agents that do not fit together.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    /// Two agents have this name.
    #[error("two agents are named `{0}`")]
    RepeatedAgent(String),
    /// A model could not tell two of an agent's tools apart.
    #[error("the agent `{agent}` has two tools named `{name}`")]
    RepeatedTool {
        /// The agent.
        agent: String,
        /// The tools' name.
        name: String,
    },
    /// A handoff, an agent tool or the default names no agent.
    #[error("there is no agent `{name}`; {advice}")]
    UnknownAgent {
        /// The name.
        name: String,
        /// What may have been meant.
        advice: String,
    },
    /// An agent's tool choice names none of its tools.
    #[error(
        "the `tool_choice` of `{agent}` is not auto, none, required or one of its tools; {advice}"
    )]
    UnknownToolChoice {
        /// The agent.
        agent: String,
        /// What may have been meant.
        advice: String,
    },
    /// A tool guardrail names no tool.
    #[error("no agent has a tool `{name}`; {advice}")]
    UnknownTool {
        /// The name.
        name: String,
        /// What may have been meant.
        advice: String,
    },
}
