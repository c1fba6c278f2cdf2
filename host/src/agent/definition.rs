//! What an agent is.

use std::sync::Arc;

use schemars::JsonSchema;

use super::instructions::Instructions;
use crate::guard::{Guard, GuardedTool, Guardrails, Stage};
use crate::model::{Model, Settings};
use crate::{Context, Hooks, Message, Schema, Template};

/// A model with instructions, tools and guardrails. Agents refer to each other by name.
#[derive(Clone)]
#[must_use]
pub struct Agent {
    pub(super) name: Arc<str>,
    pub(super) description: String,
    pub(super) model: Arc<dyn Model>,
    pub(super) instructions: Instructions,
    pub(super) examples: Vec<Message>,
    pub(super) settings: Settings,
    pub(super) max_turns: Option<u32>,
    pub(super) output_schema: Option<Schema>,
    pub(crate) tools: AgentTools,
    pub(super) agent_tools: Vec<String>,
    pub(super) handoffs: Vec<Handoff>,
    pub(super) recheck_on_handoff: bool,
}

/// The part of an agent that needs no model, and that an MCP client can use in its place.
#[derive(Clone, Default)]
pub(crate) struct AgentTools {
    pub tools: Vec<GuardedTool>,
    pub guardrails: Guardrails,
    pub hooks: Vec<Arc<dyn Hooks>>,
}

impl Agent {
    /// An agent with no instructions yet.
    pub fn new(name: &str, model: Arc<dyn Model>) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            model,
            instructions: Instructions::Literal(String::new()),
            examples: Vec::new(),
            settings: Settings::default(),
            max_turns: None,
            output_schema: None,
            tools: AgentTools::default(),
            agent_tools: Vec::new(),
            handoffs: Vec::new(),
            recheck_on_handoff: false,
        }
    }

    /// Tells other agents what this one is for, where they can hand over to it or call it.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Sets the system prompt, taken as it is.
    pub fn instructions(self, text: impl Into<String>) -> Self {
        Self { instructions: Instructions::Literal(text.into()), ..self }
    }

    /// Sets the system prompt to a template over the run's context, filled anew each turn.
    pub fn instructions_template(self, template: Template) -> Self {
        if let Some(text) = template.constant() {
            return self.instructions(text);
        }
        let source = template.source();
        Self { instructions: Instructions::Template(template, source), ..self }
    }

    /// Sets the system prompt to a function of the run's context, called each turn. Confidential
    /// input guardrails redact the context's values where they stand in it.
    pub fn instructions_with(
        self,
        write: impl Fn(&Context) -> anyhow::Result<String> + Send + Sync + 'static,
    ) -> Self {
        Self { instructions: Instructions::Function(Arc::new(write)), ..self }
    }

    /// Adds an exchange that the model reads before the conversation.
    pub fn example(mut self, user: impl Into<String>, assistant: impl Into<String>) -> Self {
        self.examples.extend([Message::user(user), Message::assistant(assistant)]);
        self
    }

    /// Sets how the model should write.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Caps the model calls of a run that starts with this agent.
    pub fn max_turns(self, turns: impl Into<Option<u32>>) -> Self {
        Self { max_turns: turns.into(), ..self }
    }

    /// Makes the final output JSON that fits `schema`.
    pub fn output_schema(self, schema: impl Into<Option<Schema>>) -> Self {
        Self { output_schema: schema.into(), ..self }
    }

    /// Makes the final output a `T`, to be read with [`RunResult::parse`](super::RunResult::parse).
    pub fn output_type<T: JsonSchema>(self) -> Self {
        self.output_schema(Schema::of::<T>())
    }

    /// Offers a tool.
    pub fn tool(mut self, tool: impl Into<GuardedTool>) -> Self {
        self.tools.tools.push(tool.into());
        self
    }

    /// Offers another agent as a tool that takes `{"input": …}`.
    pub fn agent_tool(mut self, agent: impl Into<String>) -> Self {
        self.agent_tools.push(agent.into());
        self
    }

    /// Lets the model hand the conversation to another agent.
    pub fn handoff(mut self, handoff: impl Into<Handoff>) -> Self {
        self.handoffs.push(handoff.into());
        self
    }

    /// Tells `hooks` of this agent's steps.
    pub fn hooks(mut self, hooks: Arc<dyn Hooks>) -> Self {
        self.tools.hooks.push(hooks);
        self
    }

    /// Adds a guardrail at a stage. At the tool stages it covers every call that the agent makes.
    pub fn guardrail(mut self, stage: Stage, guard: Guard) -> Self {
        self.tools.guardrails.add(stage, guard);
        self
    }

    /// Checks what the caller sent, in a run that starts with this agent.
    pub fn input_guardrail(self, guard: Guard) -> Self {
        self.guardrail(Stage::Input, guard)
    }

    /// Checks any text that this agent writes.
    pub fn output_guardrail(self, guard: Guard) -> Self {
        self.guardrail(Stage::Output, guard)
    }

    /// Runs all of this agent's input guardrails when it is handed a conversation, and not only
    /// the confidential ones.
    pub fn recheck_on_handoff(self, recheck: bool) -> Self {
        Self { recheck_on_handoff: recheck, ..self }
    }
}

/// A way to hand the conversation to another agent, offered as the tool `transfer_to_NAME`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Handoff {
    pub(super) target: String,
    pub(super) description: Option<String>,
    pub(super) parameters: Option<Schema>,
    pub(super) drop_tool_traffic: bool,
}

impl Handoff {
    /// A handoff without arguments to the agent of this name.
    pub fn to(target: impl Into<String>) -> Self {
        Self {
            target: target.into(),
            description: None,
            parameters: None,
            drop_tool_traffic: false,
        }
    }

    pub(crate) fn target(&self) -> &str {
        &self.target
    }

    /// Tells the model when to use it, in place of the target's own description.
    pub fn description(self, description: impl Into<Option<String>>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Makes the model pass arguments, which hooks and the target's model then see.
    pub fn parameters(self, schema: impl Into<Option<Schema>>) -> Self {
        Self { parameters: schema.into(), ..self }
    }

    /// Hides the tool calls and results so far from the target, in later runs of a session too.
    pub fn drop_tool_traffic(self, drop: bool) -> Self {
        Self { drop_tool_traffic: drop, ..self }
    }
}

impl From<&str> for Handoff {
    fn from(target: &str) -> Self {
        Self::to(target)
    }
}
