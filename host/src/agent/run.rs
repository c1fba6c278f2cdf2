//! One run's options, and the three ways to see it through.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, StreamExt};

use super::active::AgentLoop;
use super::events::{self, Events};
use super::request::{GuardedRequest, RequestOptions};
use super::session_writer::SessionWriter;
use super::state::RunState;
use super::{Event, RunError, RunResult, Runner, Summary};
use crate::guard::{Guard, MessageSource, Place, Report, Stage};
use crate::model::Settings;
use crate::session::Session;
use crate::trace::{TraceOptions, Tracing};
use crate::{Context, Message, Role};

/// What the caller sends: one message of the user's, or several messages.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) messages: Vec<Message>,
    /// One for each message.
    pub(crate) sources: Vec<MessageSource>,
}

impl From<&str> for Input {
    fn from(text: &str) -> Self {
        vec![Message::user(text)].into()
    }
}

impl From<String> for Input {
    fn from(text: String) -> Self {
        vec![Message::user(text)].into()
    }
}

impl From<Vec<Message>> for Input {
    fn from(messages: Vec<Message>) -> Self {
        let source = |(index, message): (usize, &Message)| {
            let place =
                if message.role == Role::System { Place::SystemMessage } else { Place::Message };
            MessageSource { place: Some(place(index)), is_trusted: message.role != Role::User }
        };
        Self { sources: messages.iter().enumerate().map(source).collect(), messages }
    }
}

impl Runner {
    /// Prepares a run of the default agent. Await it, stream it, or block on it.
    pub fn run(&self, input: impl Into<Input>) -> Run {
        let tracing = Tracing::On(TraceOptions::default());
        self.run_with(RequestOptions { tracing, ..RequestOptions::default() }, input.into())
    }

    pub(crate) fn run_with(
        &self,
        options: RequestOptions,
        Input { messages, sources }: Input,
    ) -> Run {
        let state =
            RunState::new(self.default_agent().unwrap_or_default().into(), messages, sources);
        Run { runner: self.clone(), options, session: None, state }
    }
}

/// A run that has not started. Await it, [`stream`](Self::stream) it, or block on it with
/// [`wait`](Self::wait). Dropping its future or its stream cancels it.
#[must_use = "a run does nothing until it is awaited, streamed or waited for"]
pub struct Run {
    runner: Runner,
    options: RequestOptions,
    session: Option<Arc<dyn Session>>,
    state: RunState,
}

impl Run {
    /// Starts with this agent instead of the default.
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.state.agents[0] = name.into();
        self
    }

    /// Gives the run its local context.
    pub fn context(mut self, context: Context) -> Self {
        self.options.context = context;
        self
    }

    /// Carries on a stored conversation, and adds to it.
    pub fn session(self, session: Arc<dyn Session>) -> Self {
        Self { session: Some(session), ..self }
    }

    /// Adds a run-wide guardrail for this run alone.
    pub fn guardrail(mut self, stage: Stage, guard: Guard) -> Self {
        let guardrails =
            self.options.guardrails.get_or_insert_with(|| self.runner.guardrails().clone());
        guardrails.add(stage, guard);
        self
    }

    /// Overrides the model settings of the agents that hold the conversation.
    pub fn settings(mut self, settings: Settings) -> Self {
        self.state.settings = settings;
        self
    }

    /// Caps the model calls.
    pub fn max_turns(mut self, turns: impl Into<Option<u32>>) -> Self {
        self.state.max_turns = turns.into();
        self
    }

    /// Names the run's own trace. Inside another trace's scope, the run joins that one instead.
    pub fn trace(mut self, options: impl Into<TraceOptions>) -> Self {
        self.options.tracing = Tracing::On(options.into());
        self
    }

    /// Records nothing of this run.
    pub fn without_tracing(mut self) -> Self {
        self.options.tracing = Tracing::Off;
        self
    }

    /// Yields the run's events as they happen. The last is [`Event::Done`].
    ///
    /// From the first poll on, the run has a task of its own, so a slow reader costs no plugin its
    /// time. It pauses when it is 64 events ahead.
    pub fn stream(mut self) -> BoxStream<'static, Event> {
        let run = async move |events: Events| {
            let (earlier, verdicts) = (self.options.on_verdict.take(), events.clone());
            self.options.on_verdict = Some(Arc::new(move |report: &Report| {
                earlier.iter().for_each(|listener| listener(report));
                verdicts.send_at_once(Event::Guardrail(report.clone()));
            }));
            let outcome = self.execute(Some(events.clone())).await;
            events.send_at_once(Event::Done(Box::new(outcome)));
        };
        stream::once(async { events::spawn(run) }).flatten().boxed()
    }

    /// Blocks this thread until the run is over.
    ///
    /// # Panics
    ///
    /// On a thread that runs async tasks. Await the run there.
    pub fn wait(self) -> Result<RunResult, RunError> {
        crate::block_on(self.into_future())
    }

    async fn execute(self, events: Option<Events>) -> Result<RunResult, RunError> {
        let Self { runner, options, session, mut state } = self;
        let running = &mut state;
        let (outcome, summary) = GuardedRequest::handle(&runner, options, |request| async move {
            AgentLoop::new(request, SessionWriter::new(session), events).run(running).await
        })
        .await;
        let summary =
            Summary { agent: state.agent().into(), messages: state.new_messages.saved, ..summary };
        match outcome {
            Ok(output) => Ok(RunResult {
                output: output.text,
                structured: output.structured,
                truncated: output.truncated,
                summary,
            }),
            Err(cause) => Err(RunError { cause, summary: Box::new(summary) }),
        }
    }
}

impl IntoFuture for Run {
    type Output = Result<RunResult, RunError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.execute(None))
    }
}
