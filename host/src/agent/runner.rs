//! A checked set of agents, with what applies to all of their runs.

use std::sync::Arc;

use indexmap::IndexMap;

use super::toolbox::Toolbox;
use super::{Agent, BuildError};
use crate::Hooks;
use crate::guard::{Guard, Guardrails, Stage};
use crate::text::suggest;
use crate::trace::Tracer;

/// Runs agents. It is immutable, and cheap to clone.
#[derive(Clone)]
pub struct Runner(Arc<AgentSet>);

struct AgentSet {
    agents: IndexMap<Arc<str>, (Agent, Toolbox)>,
    default_agent: Option<String>,
    guardrails: Guardrails,
    hooks: Vec<Arc<dyn Hooks>>,
    tracer: Tracer,
}

impl Runner {
    /// A runner with no agents yet.
    pub fn builder() -> RunnerBuilder {
        RunnerBuilder::default()
    }

    /// A runner of one agent.
    pub fn new(agent: Agent) -> Result<Self, BuildError> {
        Self::builder().agent(agent).build()
    }

    /// The agents' names, in the order in which they were added.
    pub fn agents(&self) -> impl Iterator<Item = &str> {
        self.0.agents.keys().map(|name| &**name)
    }

    /// The agent that a run starts with unless it names another.
    pub fn default_agent(&self) -> Option<&str> {
        self.0.default_agent.as_deref()
    }

    /// The run-wide guardrails.
    pub fn guardrails(&self) -> &Guardrails {
        &self.0.guardrails
    }

    /// An agent's own guardrails.
    pub(crate) fn guardrails_of(&self, agent: &str) -> Option<&Guardrails> {
        self.0.agents.get(agent).map(|(agent, _)| &agent.tools.guardrails)
    }

    pub(super) fn find(&self, agent: &str) -> Option<&(Agent, Toolbox)> {
        self.0.agents.get(agent)
    }

    pub(super) fn hooks(&self) -> &[Arc<dyn Hooks>] {
        &self.0.hooks
    }

    /// Starts traces that several runs can share.
    pub fn tracer(&self) -> &Tracer {
        &self.0.tracer
    }
}

/// Collects what a [`Runner`] is made of.
#[derive(Clone, Default)]
#[must_use]
pub struct RunnerBuilder {
    agents: Vec<Agent>,
    default_agent: Option<String>,
    guardrails: Guardrails,
    pub(super) tool_guardrails: IndexMap<String, Guardrails>,
    hooks: Vec<Arc<dyn Hooks>>,
    tracer: Tracer,
    is_partial: bool,
    has_no_default: bool,
}

impl RunnerBuilder {
    /// Adds an agent. The first is the default.
    pub fn agent(mut self, agent: Agent) -> Self {
        self.agents.push(agent);
        self
    }

    /// Names the agent that runs start with.
    pub fn default_agent(self, name: impl Into<Option<String>>) -> Self {
        Self { default_agent: name.into(), ..self }
    }

    /// Adds a guardrail to every run.
    pub fn guardrail(mut self, stage: Stage, guard: Guard) -> Self {
        self.guardrails.add(stage, guard);
        self
    }

    /// Adds a guardrail to the tool, agent tool or handoff of this name, whichever agent calls it.
    pub fn tool_guardrail(mut self, tool: &str, stage: Stage, guard: Guard) -> Self {
        self.tool_guardrails.entry(tool.into()).or_default().add(stage, guard);
        self
    }

    /// Tells `hooks` of every agent's steps.
    pub fn hooks(mut self, hooks: Arc<dyn Hooks>) -> Self {
        self.hooks.push(hooks);
        self
    }

    /// Sets where traces go.
    pub fn tracer(self, tracer: Tracer) -> Self {
        Self { tracer, ..self }
    }

    /// Says that some agents were left out, so that a tool guardrail may find no tool.
    pub(crate) fn partial(self) -> Self {
        Self { is_partial: true, ..self }
    }

    /// Says that runs must name their agent, even though there is a first.
    pub(crate) fn without_default_agent(self) -> Self {
        Self { has_no_default: true, ..self }
    }

    /// Checks that every name resolves.
    pub fn build(mut self) -> Result<Runner, BuildError> {
        let mut agents = IndexMap::new();
        for agent in std::mem::take(&mut self.agents) {
            if let Some(earlier) = agents.insert(agent.name.clone(), agent) {
                return Err(BuildError::RepeatedAgent(earlier.name.to_string()));
            }
        }
        if let Some(name) = self.default_agent.as_deref().filter(|name| !agents.contains_key(*name))
        {
            let advice = suggest(name, agents.keys().map(|name| &**name));
            return Err(BuildError::UnknownAgent { name: name.into(), advice });
        }
        let toolboxes =
            agents.values().map(|agent| Toolbox::of_agent(agent, &agents, &self.tool_guardrails));
        let toolboxes = toolboxes.collect::<Result<Vec<_>, _>>()?;

        self.refuse_idle_guardrails(&toolboxes)?;
        let first =
            agents.keys().next().filter(|_| !self.has_no_default).map(|name| name.to_string());
        let agents =
            agents.into_iter().zip(toolboxes).map(|((name, agent), tools)| (name, (agent, tools)));
        let Self { default_agent, guardrails, hooks, tracer, .. } = self;
        Ok(Runner(Arc::new(AgentSet {
            agents: agents.collect(),
            default_agent: default_agent.or(first),
            guardrails,
            hooks,
            tracer,
        })))
    }

    /// A tool guardrail that names none of the tools would silently guard nothing.
    pub(super) fn refuse_idle_guardrails(&self, toolboxes: &[Toolbox]) -> Result<(), BuildError> {
        let tools = || toolboxes.iter().flat_map(Toolbox::all_names);
        let idle = self.tool_guardrails.keys().find(|name| !tools().any(|tool| tool == *name));
        let Some(name) = idle.filter(|_| !self.is_partial) else { return Ok(()) };
        let advice = suggest(name, toolboxes.iter().flat_map(Toolbox::names));
        Err(BuildError::UnknownTool { name: name.clone(), advice })
    }
}
