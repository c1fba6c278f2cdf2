//! One run's options, and the three ways to see it through.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::{BoxFuture, Either};
use futures::stream::{self, BoxStream, StreamExt};
use tokio::sync::mpsc::{self, UnboundedSender};

use super::session_writer::SessionWriter;
use super::turns::{Loop, Shared};
use super::{Cause, Event, RunError, RunResult, Runner, Summary};
use crate::guard::{Guard, Guardrails, Ledger, Stage};
use crate::model::Settings;
use crate::session::Session;
use crate::trace::{self, Status, TraceOptions};
use crate::{Call, Context, Message};

/// What the caller sends: one message of the user's, or several messages.
#[derive(Clone, Debug)]
pub struct Input(pub(super) Vec<Message>);

impl From<&str> for Input {
    fn from(text: &str) -> Self {
        Self(vec![Message::user(text)])
    }
}

impl From<String> for Input {
    fn from(text: String) -> Self {
        Self(vec![Message::user(text)])
    }
}

impl From<Vec<Message>> for Input {
    fn from(messages: Vec<Message>) -> Self {
        Self(messages)
    }
}

/// A run that has not started. Await it, [`stream`](Self::stream) it, or block on it with
/// [`wait`](Self::wait). Dropping its future or its stream cancels it.
#[must_use = "a run does nothing until it is awaited, streamed or waited for"]
pub struct Run {
    runner: Runner,
    input: Input,
    agent: Option<String>,
    context: Context,
    session: Option<Arc<dyn Session>>,
    guardrails: Guardrails,
    settings: Settings,
    max_turns: Option<u32>,
    trace: Option<TraceOptions>,
}

impl Run {
    pub(super) fn new(runner: Runner, input: Input) -> Self {
        Self {
            guardrails: runner.guardrails().clone(),
            runner,
            input,
            agent: None,
            context: Context::default(),
            session: None,
            settings: Settings::default(),
            max_turns: None,
            trace: Some(TraceOptions::default()),
        }
    }

    /// Starts with this agent instead of the default.
    pub fn agent(self, name: impl Into<String>) -> Self {
        Self { agent: Some(name.into()), ..self }
    }

    /// Gives the run its local context.
    pub fn context(self, context: Context) -> Self {
        Self { context, ..self }
    }

    /// Carries on a stored conversation, and adds to it.
    pub fn session(self, session: Arc<dyn Session>) -> Self {
        Self { session: Some(session), ..self }
    }

    /// Adds a run-wide guardrail for this run alone.
    pub fn guardrail(mut self, stage: Stage, guard: Guard) -> Self {
        self.guardrails.add(stage, guard);
        self
    }

    /// Overrides the model settings of the agents that hold the conversation.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Caps the model calls.
    pub fn max_turns(self, turns: impl Into<Option<u32>>) -> Self {
        Self { max_turns: turns.into(), ..self }
    }

    /// Names the run's own trace. Inside another trace's scope, the run joins that one instead.
    pub fn trace(self, options: impl Into<TraceOptions>) -> Self {
        Self { trace: Some(options.into()), ..self }
    }

    /// Records nothing of this run.
    pub fn without_tracing(self) -> Self {
        Self { trace: None, ..self }
    }

    /// Yields the run's events as they happen. The last is [`Event::Done`].
    pub fn stream(self) -> BoxStream<'static, Event> {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let driver = stream::once(async move {
            let outcome = self.drive(Some(sender.clone())).await;
            // The receiver lives as long as this future.
            let _ = sender.send(Event::Done(Box::new(outcome)));
        });
        let mut done = false;
        let events = stream::poll_fn(move |context| match done {
            true => None.into(),
            false => receiver.poll_recv(context).map(|event| {
                done = matches!(event, Some(Event::Done(_)));
                event
            }),
        });
        stream::select(events, driver.filter_map(async |()| None)).boxed()
    }

    /// Blocks this thread until the run is over.
    ///
    /// # Panics
    ///
    /// On a thread that runs async tasks. Await the run there.
    pub fn wait(self) -> Result<RunResult, RunError> {
        crate::block_on(self.into_future())
    }

    async fn drive(
        mut self,
        events: Option<UnboundedSender<Event>>,
    ) -> Result<RunResult, RunError> {
        let Some(options) = self.trace.take() else {
            return trace::untraced(self.execute(events)).await;
        };
        let own_trace =
            trace::current_trace_id().is_none().then(|| self.runner.tracer().start(options));
        let status = |outcome: &Result<RunResult, RunError>| match outcome {
            Ok(_) => Some(Status::Completed),
            Err(error) if error.cause.blocked_by().is_some() => Some(Status::Blocked),
            Err(_) => Some(Status::Failed),
        };
        let running = Box::pin(async { trace::hold_text(self.execute(events), status).await });
        match &own_trace {
            Some(trace) => Either::Left(trace.scope(running)),
            None => Either::Right(running),
        }
        .await
    }

    async fn execute(self, events: Option<UnboundedSender<Event>>) -> Result<RunResult, RunError> {
        let ledger = match events.clone() {
            Some(events) => Ledger::reporting_to(move |report| {
                drop(events.send(Event::Guardrail(report.clone())))
            }),
            None => Ledger::default(),
        };
        let agent =
            self.agent.or_else(|| self.runner.default_agent().map(Into::into)).unwrap_or_default();
        let shared = Shared::new(self.runner.0, self.guardrails, ledger);
        let _stop_monitors = Abandon(&shared.ledger);

        let call = Call { agent: agent.into(), context: self.context.clone(), ..Call::default() };
        let mut run = Loop::new(shared.clone(), call, SessionWriter::new(self.session));
        (run.events, run.settings, run.max_turns) = (events, self.settings, self.max_turns);
        let outcome: Result<_, Cause> = run.run(self.input.0).await;

        let guardrails = shared.ledger.close().await;
        let summary = Summary {
            agent: run.call.agent().into(),
            guardrails,
            usage: *shared.usage.lock(),
            tool_calls: shared.tool_calls.load(Ordering::Relaxed),
            trace_id: trace::current_trace_id(),
            context: self.context,
            messages: run.session_writer.into_messages(),
        };
        match outcome {
            Ok(answer) => Ok(RunResult {
                output: answer.text,
                structured: answer.structured,
                truncated: answer.truncated,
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
        Box::pin(self.drive(None))
    }
}

pub(super) struct Abandon<'a>(pub &'a Ledger);

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        self.0.abandon();
    }
}
