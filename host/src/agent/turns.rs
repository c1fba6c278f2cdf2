//! The loop: the model is called, its calls are run, and so on until an agent answers.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use super::input::Race;
use super::nested::Nested;
use super::runner::AgentSet;
use super::session_writer::SessionWriter;
use super::toolbox::Toolbox;
use super::{Agent, BuildError, Cause, DEFAULT_MAX_TURNS, Event, Handoff};
use crate::guard::{Guardrails, Ledger};
use crate::model::{Settings, ToolChoice};
use crate::text::suggest;
use crate::trace::{Span, SpanData};
use crate::{Call, HookEvent, Message, Usage};

/// What a run shares with the agents nested in it.
pub struct Shared {
    pub agents: Arc<AgentSet>,
    pub guardrails: Guardrails,
    pub ledger: Arc<Ledger>,
    pub usage: Mutex<Usage>,
    pub tool_calls: AtomicUsize,
    pub nested_runs: AtomicUsize,
}

impl Shared {
    pub fn new(agents: Arc<AgentSet>, guardrails: Guardrails, ledger: Ledger) -> Arc<Self> {
        let (usage, tool_calls, nested_runs) = Default::default();
        Arc::new(Self {
            agents,
            guardrails,
            ledger: Arc::new(ledger),
            usage,
            tool_calls,
            nested_runs,
        })
    }
}

pub struct Loop {
    pub shared: Arc<Shared>,
    /// The agent in charge, and the conversation as its model reads it.
    pub call: Call,
    pub nested: Arc<Nested>,
    pub session_writer: SessionWriter,
    pub events: Option<UnboundedSender<Event>>,
    pub settings: Settings,
    pub max_turns: Option<u32>,
    /// The run-wide guardrails that this loop meets.
    pub run_wide: Guardrails,
    turns: u32,
}

/// An agent's final output.
pub struct FinalOutput {
    pub text: String,
    pub structured: bool,
    pub truncated: bool,
}

/// An agent and what it may call.
#[derive(Clone, Copy)]
pub struct ActiveAgent<'a> {
    pub agent: &'a Agent,
    pub toolbox: &'a Toolbox,
}

/// A handoff that a model made, by the call with this id.
pub struct Transfer {
    pub handoff: Handoff,
    pub call_id: String,
}

/// How an agent's time in charge begins.
enum Arrival {
    Start(Vec<Message>),
    Handoff(Transfer),
}

/// How it ends.
pub enum AgentEnd {
    FinalOutput(FinalOutput),
    Handoff(Transfer),
}

impl Loop {
    pub fn new(shared: Arc<Shared>, mut call: Call, session_writer: SessionWriter) -> Self {
        let nested = Arc::new(Nested::new(shared.clone()));
        call.agents = Some(nested.clone());
        // A judge under the guardrails that it serves would judge itself without end.
        let run_wide =
            if call.for_guardrail { Guardrails::default() } else { shared.guardrails.clone() };
        let settings = Settings::default();
        Self {
            shared,
            call,
            nested,
            session_writer,
            events: None,
            settings,
            max_turns: None,
            run_wide,
            turns: 0,
        }
    }

    pub async fn run(&mut self, input: Vec<Message>) -> Result<FinalOutput, Cause> {
        let agents = self.shared.agents.clone();
        let mut arrival = Arrival::Start(input);
        loop {
            let active = active(&agents, self.call.agent())?;
            self.max_turns = self.max_turns.or(active.agent.max_turns).or(Some(DEFAULT_MAX_TURNS));
            let mut span = active.span();
            match span.scope(self.take_charge(active, arrival)).await {
                Ok(AgentEnd::FinalOutput(answer)) => return Ok(answer),
                Ok(AgentEnd::Handoff(transfer)) => {
                    self.call.agent = transfer.handoff.target.as_str().into();
                    arrival = Arrival::Handoff(transfer);
                }
                Err(cause) => {
                    span.fail(cause.summary());
                    return Err(cause);
                }
            }
        }
    }

    async fn take_charge(
        &mut self,
        active: ActiveAgent<'_>,
        arrival: Arrival,
    ) -> Result<AgentEnd, Cause> {
        if let Some(ToolChoice::Tool(name)) = &self.settings.tool_choice
            && active.toolbox.find(name).is_none()
        {
            let advice = suggest(name, active.toolbox.names());
            return Err(Cause::InvalidRequest(format!(
                "the tool choice `{name}` is no tool; {advice}"
            )));
        }
        let race = match arrival {
            Arrival::Start(input) => self.admit_input(active.agent, input).await?,
            Arrival::Handoff(Transfer { handoff, call_id }) => {
                self.admit_handoff(active.agent, &handoff, &call_id).await?
            }
        };
        let mut opening = Some(race);
        let mut settings = self.settings.or(&active.agent.settings);
        // Many servers drop tool calls beside a schema, so it is first asked for in words.
        let mut insist_on_schema = active.toolbox.definitions.is_empty();
        loop {
            self.count_turn()?;
            let turn = self.turn(active, &settings, insist_on_schema, opening.take()).await;
            let reply = match turn {
                Ok(Some(reply)) => reply,
                Ok(None) => {
                    insist_on_schema = true;
                    continue;
                }
                Err(cause @ Cause::OutputBlocked { .. }) => {
                    return self.session_writer.keep([]).await.and(Err(cause));
                }
                Err(cause) => return Err(cause),
            };
            if reply.message.tool_calls.is_empty() {
                let answer = FinalOutput {
                    text: reply.message.content.clone(),
                    structured: active.agent.output_schema.is_some(),
                    truncated: reply.truncated,
                };
                self.session_writer.keep([reply.message]).await?;
                self.notify(active.agent, HookEvent::AgentEnd).await?;
                return Ok(AgentEnd::FinalOutput(answer));
            }
            // A forced choice is for one call, or the model could never stop calling.
            for settings in [&mut settings, &mut self.settings] {
                settings.tool_choice.take_if(|choice| choice.forces_a_call());
            }
            if let Some(transfer) = self.run_calls(active, reply.message).await? {
                return Ok(AgentEnd::Handoff(transfer));
            }
        }
    }

    fn count_turn(&mut self) -> Result<(), Cause> {
        if self.max_turns.is_some_and(|most| self.turns >= most) {
            return Err(Cause::MaxTurns(self.turns));
        }
        self.turns += 1;
        Ok(())
    }

    /// Waits for the racing guardrails, and then announces the agent.
    pub async fn open(&self, agent: &Agent, race: Race) -> Result<(), Cause> {
        race.finish().await?;
        self.emit(|| Event::AgentStart(agent.name.to_string()));
        self.notify(agent, HookEvent::AgentStart).await
    }

    pub async fn notify(&self, agent: &Agent, event: HookEvent<'_>) -> Result<(), Cause> {
        for hooks in self.shared.agents.hooks.iter().chain(&agent.hooks) {
            let heard = hooks.on_event(event, &self.call).await;
            self.nested.check()?;
            heard.map_err(|error| Cause::Hook(format!("{error:#}")))?;
        }
        Ok(())
    }

    pub fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(events) = &self.events {
            // The receiver lives as long as the run.
            let _ = events.send(event());
        }
    }
}

fn active<'a>(agents: &'a AgentSet, name: &str) -> Result<ActiveAgent<'a>, Cause> {
    let (agent, toolbox) = agents.agents.get(name).ok_or_else(|| {
        Cause::InvalidRequest(match agents.agents.is_empty() {
            true => "there is no agent to run".into(),
            false => {
                let advice = suggest(name, agents.agents.keys().map(|name| &**name));
                BuildError::UnknownAgent { name: name.into(), advice }.to_string()
            }
        })
    })?;
    Ok(ActiveAgent { agent, toolbox })
}

impl ActiveAgent<'_> {
    fn span(self) -> Span {
        Span::start(SpanData::Agent {
            name: self.agent.name.clone(),
            handoffs: self.agent.handoffs.iter().map(|handoff| handoff.target.clone()).collect(),
            tools: self.toolbox.tool_names().map(Into::into).collect(),
            output_type: if self.agent.output_schema.is_some() { "json" } else { "str" }.into(),
        })
    }
}
