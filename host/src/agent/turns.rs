//! The loop: the model is called, its calls are run, and so on until an agent answers.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use super::input::Race;
use super::journal::Journal;
use super::nested::Nested;
use super::runner::Team;
use super::toolbox::Toolbox;
use super::{Agent, BuildError, Cause, DEFAULT_MAX_TURNS, Event, Handoff};
use crate::guard::{Guardrails, Ledger};
use crate::model::{Settings, ToolChoice};
use crate::text::suggest;
use crate::trace::{Span, SpanData};
use crate::{Call, HookEvent, Message, Usage};

/// What a run shares with the agents nested in it.
pub struct Shared {
    pub team: Arc<Team>,
    pub guardrails: Guardrails,
    pub ledger: Arc<Ledger>,
    pub usage: Mutex<Usage>,
    pub tool_calls: AtomicUsize,
    pub nested_runs: AtomicUsize,
}

impl Shared {
    pub fn new(team: Arc<Team>, guardrails: Guardrails, ledger: Ledger) -> Arc<Self> {
        let (usage, tool_calls, nested_runs) = Default::default();
        Arc::new(Self {
            team,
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
    pub journal: Journal,
    pub events: Option<UnboundedSender<Event>>,
    pub settings: Settings,
    pub max_turns: Option<u32>,
    /// The run-wide guardrails that this loop meets.
    pub run_wide: Guardrails,
    turns: u32,
}

/// An agent's final output.
pub struct Answer {
    pub text: String,
    pub structured: bool,
    pub truncated: bool,
}

/// An agent and what it may call.
#[derive(Clone, Copy)]
pub struct Seat<'a> {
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
pub enum Departure {
    Answer(Answer),
    Handoff(Transfer),
}

impl Loop {
    pub fn new(shared: Arc<Shared>, mut call: Call, journal: Journal) -> Self {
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
            journal,
            events: None,
            settings,
            max_turns: None,
            run_wide,
            turns: 0,
        }
    }

    pub async fn run(&mut self, input: Vec<Message>) -> Result<Answer, Cause> {
        let team = self.shared.team.clone();
        let mut arrival = Arrival::Start(input);
        loop {
            let seat = seat(&team, self.call.agent())?;
            self.max_turns = self.max_turns.or(seat.agent.max_turns).or(Some(DEFAULT_MAX_TURNS));
            let mut span = seat.span();
            match span.scope(self.take_charge(seat, arrival)).await {
                Ok(Departure::Answer(answer)) => return Ok(answer),
                Ok(Departure::Handoff(transfer)) => {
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

    async fn take_charge(&mut self, seat: Seat<'_>, arrival: Arrival) -> Result<Departure, Cause> {
        if let Some(ToolChoice::Tool(name)) = &self.settings.tool_choice
            && seat.toolbox.find(name).is_none()
        {
            let advice = suggest(name, seat.toolbox.names());
            return Err(Cause::InvalidRequest(format!(
                "the tool choice `{name}` is no tool; {advice}"
            )));
        }
        let race = match arrival {
            Arrival::Start(input) => self.admit_input(seat.agent, input).await?,
            Arrival::Handoff(Transfer { handoff, call_id }) => {
                self.admit_handoff(seat.agent, &handoff, &call_id).await?
            }
        };
        let mut opening = Some(race);
        let mut settings = self.settings.or(&seat.agent.settings);
        // Many servers drop tool calls beside a schema, so it is first asked for in words.
        let mut insist_on_schema = seat.toolbox.definitions.is_empty();
        loop {
            self.count_turn()?;
            let turn = self.turn(seat, &settings, insist_on_schema, opening.take()).await;
            let reply = match turn {
                Ok(Some(reply)) => reply,
                Ok(None) => {
                    insist_on_schema = true;
                    continue;
                }
                Err(cause @ Cause::OutputBlocked { .. }) => {
                    return self.journal.keep([]).await.and(Err(cause));
                }
                Err(cause) => return Err(cause),
            };
            if reply.message.tool_calls.is_empty() {
                let answer = Answer {
                    text: reply.message.content.clone(),
                    structured: seat.agent.output_schema.is_some(),
                    truncated: reply.truncated,
                };
                self.journal.keep([reply.message]).await?;
                self.notify(seat.agent, HookEvent::AgentEnd).await?;
                return Ok(Departure::Answer(answer));
            }
            // A forced choice is for one call, or the model could never stop calling.
            for settings in [&mut settings, &mut self.settings] {
                settings.tool_choice.take_if(|choice| choice.forces_a_call());
            }
            if let Some(transfer) = self.run_calls(seat, reply.message).await? {
                return Ok(Departure::Handoff(transfer));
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
        for hooks in self.shared.team.hooks.iter().chain(&agent.hooks) {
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

fn seat<'a>(team: &'a Team, name: &str) -> Result<Seat<'a>, Cause> {
    let (agent, toolbox) = team.agents.get(name).ok_or_else(|| {
        Cause::InvalidRequest(match team.agents.is_empty() {
            true => "there is no agent to run".into(),
            false => {
                let advice = suggest(name, team.agents.keys().map(|name| &**name));
                BuildError::UnknownAgent { name: name.into(), advice }.to_string()
            }
        })
    })?;
    Ok(Seat { agent, toolbox })
}

impl Seat<'_> {
    fn span(self) -> Span {
        Span::start(SpanData::Agent {
            name: self.agent.name.clone(),
            handoffs: self.agent.handoffs.iter().map(|handoff| handoff.target.clone()).collect(),
            tools: self.toolbox.tool_names().map(Into::into).collect(),
            output_type: if self.agent.output_schema.is_some() { "json" } else { "str" }.into(),
        })
    }
}
