//! An agent's time in charge of a run: what its steps have to work with.

use std::sync::Arc;

use parking_lot::Mutex;

use super::events::Events;
use super::request::{GuardedRequest, NestedAgents};
use super::session_writer::SessionWriter;
use super::state::RunState;
use super::tool_caller::ToolCaller;
use super::toolbox::Toolbox;
use super::{Agent, BuildError, Cause};
use crate::Call;
use crate::guard::{Guard, Guardrails, Prompt, Stage, combined};
use crate::privacy::Origin;
use crate::text::suggest;

/// What stays the same throughout a run, or throughout that of a nested agent.
pub struct AgentLoop {
    pub request: Arc<GuardedRequest>,
    /// What guardrails, tools and hooks are given, apart from the agent and the conversation.
    pub call: Call,
    pub session: SessionWriter,
    pub events: Option<Events>,
    /// Where the first messages come from.
    pub origin: Origin,
    /// The confidential input guards of the agents that are waiting for this one.
    pub inherited: Vec<Guard>,
    /// The names of those that have read the first messages already.
    pub cleared_by: Vec<Arc<str>>,
}

pub struct ActiveAgent<'a> {
    pub run: &'a AgentLoop,
    pub agent: &'a Agent,
    pub toolbox: &'a Toolbox,
    pub nested: Arc<NestedAgents>,
    /// The last instructions that were checked, and what they became.
    pub cleared_prompt: Mutex<(Prompt, String)>,
}

impl AgentLoop {
    /// The loop of the request's own run.
    pub fn new(
        request: Arc<GuardedRequest>,
        session: SessionWriter,
        events: Option<Events>,
    ) -> Self {
        let call = Call { context: request.context.clone(), ..Call::default() };
        let (origin, inherited) = (Origin::Caller, Vec::new());
        Self { request, call, session, events, origin, inherited, cleared_by: Vec::new() }
    }

    /// Prepares the agent that `state` has in charge.
    pub fn activate(&self, state: &RunState) -> Result<ActiveAgent<'_>, Cause> {
        let (agent, toolbox) = self.find(state.agent())?;
        // A handoff does not lift the guardrails of the agents before it.
        let mut lists = vec![self.run_wide().at(Stage::Input), &self.inherited];
        for name in &state.agents {
            lists.push(self.find(name)?.0.tools.guardrails.at(Stage::Input));
        }
        let nested = NestedAgents::new(&self.request, &combined(lists));
        Ok(ActiveAgent { run: self, agent, toolbox, nested, cleared_prompt: Mutex::default() })
    }

    pub fn find(&self, name: &str) -> Result<&(Agent, Toolbox), Cause> {
        let runner = &self.request.runner;
        runner.find(name).ok_or_else(|| {
            Cause::InvalidRequest(match runner.agents().next() {
                Some(_) if !name.is_empty() => {
                    let advice = suggest(name, runner.agents());
                    BuildError::UnknownAgent { name: name.into(), advice }.to_string()
                }
                _ => "there is no agent to run".into(),
            })
        })
    }

    /// The run-wide guardrails that this loop meets. A judge under them would judge itself without end.
    pub fn run_wide(&self) -> &Guardrails {
        static NONE: Guardrails = Guardrails::NONE;
        if self.call.for_guardrail { &NONE } else { self.request.guardrails() }
    }
}

impl ActiveAgent<'_> {
    /// What guardrails, tools and hooks are given. While it lives, changing the conversation copies it.
    pub fn call(&self, state: &RunState) -> Call {
        Call {
            agent: self.agent.name.clone(),
            conversation: state.conversation.clone(),
            agents: Some(self.nested.clone()),
            ..self.run.call.clone()
        }
    }

    /// The run-wide guards at `stage`, and the agent's own.
    pub fn guards(&self, stage: Stage) -> Vec<Guard> {
        combined([self.run.run_wide().at(stage), self.agent.tools.guardrails.at(stage)])
    }

    pub fn tool_caller<'a>(&'a self, call: &'a Call) -> ToolCaller<'a> {
        ToolCaller {
            nested: &self.nested,
            toolbox: self.toolbox,
            run_wide: self.run.run_wide(),
            model_guards: &self.nested.model_guards,
            call,
            events: self.run.events.as_ref(),
        }
    }
}
