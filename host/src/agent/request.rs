//! One guarded request: a run, a pass-through, a check or a call from an MCP client.
//!
//! Each of them is work done inside [`GuardedRequest::handle`], so they all start and end alike.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{Background, Cause, Runner, Summary};
use crate::guard::{Guard, Guardrails, LeftOut, Listener, Pipeline, Report, Stage, Stop};
use crate::model::{Model, ModelError};
use crate::trace::{RequestTrace, Span, SpanData, Status, TraceId, Tracing};
use crate::{Call, Context, Usage};

/// How a request is set up.
#[derive(Default)]
pub(crate) struct RequestOptions {
    pub context: Context,
    pub tracing: Tracing,
    /// Run-wide guardrails in place of the runner's.
    pub guardrails: Option<Guardrails>,
    pub on_verdict: Option<Listener>,
    pub left_out: LeftOut,
    /// Where monitors finish. Without it the request's end waits for them, to list their verdicts.
    pub background: Option<Arc<Background>>,
}

/// What all the agents, tools and checks of one request share.
pub(crate) struct GuardedRequest {
    pub runner: Runner,
    pub pipeline: Arc<Pipeline>,
    pub left_out: LeftOut,
    pub(super) context: Context,
    guardrails: Option<Guardrails>,
    trace_id: Option<TraceId>,
    usage: Mutex<Usage>,
    pub(super) tool_calls: AtomicUsize,
    pub(super) nested_runs: AtomicUsize,
}

/// Why a request has no result.
pub(crate) trait RequestError {
    /// How the request's trace ends.
    fn status(&self) -> Status;

    /// The verdict that stopped the request, if the caller is shown it.
    fn report_mut(&mut self) -> Option<&mut Report> {
        None
    }
}

impl GuardedRequest {
    /// Does `work` as one request. Dropping the future cancels it.
    pub async fn handle<T, E: RequestError, Work: Future<Output = Result<T, E>>>(
        runner: &Runner,
        options: RequestOptions,
        work: impl FnOnce(Arc<Self>) -> Work,
    ) -> (Result<T, E>, Summary) {
        let RequestOptions { context, tracing, guardrails, on_verdict, left_out, background } =
            options;
        let pipeline = Pipeline::new(on_verdict);
        let trace = RequestTrace::start(runner.tracer(), tracing, pipeline.privacy());
        let request = Arc::new(Self {
            runner: runner.clone(),
            pipeline,
            left_out,
            context,
            guardrails,
            trace_id: trace.id(),
            usage: Mutex::default(),
            tool_calls: AtomicUsize::new(0),
            nested_runs: AtomicUsize::new(0),
        });

        let monitors = Monitors { pipeline: &request.pipeline, background };
        // The work is boxed, since each scope round it would hold a copy of a large future.
        let mut outcome = trace.scope(Box::pin(work(request.clone()))).await;
        if monitors.background.is_none() {
            request.pipeline.wait_for_monitors().await;
        }
        drop(monitors);

        trace.end(outcome.as_ref().map_or_else(E::status, |_| Status::Completed));
        let summary = request.summary(outcome.as_mut().err().and_then(E::report_mut));
        (outcome, summary)
    }

    fn summary(&self, blocker: Option<&mut Report>) -> Summary {
        let usage = *self.usage.lock();
        let Usage { requests: model_calls, input_tokens, output_tokens } = usage;
        if model_calls > 0 {
            tracing::debug!(model_calls, input_tokens, output_tokens, "usage");
        }
        Summary {
            agent: String::new(),
            guardrails: self.pipeline.finish(blocker),
            usage,
            tool_calls: self.tool_calls.load(Ordering::Relaxed),
            trace_id: self.trace_id.clone(),
            context: self.context.clone(),
            messages: Vec::new(),
            left_out: self.left_out.indices(),
        }
    }

    /// The run-wide guardrails.
    pub fn guardrails(&self) -> &Guardrails {
        self.guardrails.as_ref().unwrap_or(self.runner.guardrails())
    }

    /// What guardrails and tools are given where no agent is in charge. They can still run agents.
    pub fn call(self: &Arc<Self>) -> Call {
        let agents = NestedAgents::new(self, self.guardrails().at(Stage::Input));
        Call { context: self.context.clone(), agents: Some(agents), ..Call::default() }
    }

    /// Starts the span of a call of `model`.
    pub fn generation(&self, model: &dyn Model) -> Generation<'_> {
        let (name, api, usage) = (model.name().into(), model.api().into(), Usage::default());
        let span = Span::start(SpanData::Generation { model: name, api, usage });
        Generation { request: self, span, usage }
    }
}

/// Settles what becomes of a request's unfinished monitors, however the request ends.
struct Monitors<'a> {
    pipeline: &'a Arc<Pipeline>,
    background: Option<Arc<Background>>,
}

impl Drop for Monitors<'_> {
    fn drop(&mut self) {
        match &self.background {
            // A client that hangs up must not escape the monitors.
            Some(background) if self.pipeline.has_monitors() => {
                background.finish_monitors(self.pipeline.clone());
            }
            _ => self.pipeline.cancel_monitors(),
        }
    }
}

/// One model call. When it is dropped, its usage goes to its span and to the request's meter.
pub(crate) struct Generation<'a> {
    request: &'a GuardedRequest,
    pub span: Span,
    pub usage: Usage,
}

impl Generation<'_> {
    pub fn failed(&mut self, error: ModelError) -> ModelError {
        self.span.fail(&error.summary);
        error
    }
}

impl Drop for Generation<'_> {
    fn drop(&mut self) {
        *self.request.usage.lock() += self.usage;
        self.span.update(|data| {
            if let SpanData::Generation { usage, .. } = data {
                *usage = self.usage;
            }
        });
    }
}

/// Runs agents for one agent's tools, hooks and guardrails.
pub(super) struct NestedAgents {
    pub request: Arc<GuardedRequest>,
    /// The confidential input guards, which read all that a model is sent from here on.
    pub model_guards: Vec<Guard>,
    /// What stopped a nested agent, and must stop its caller too.
    pub stop: OnceLock<Cause>,
}

impl NestedAgents {
    pub fn new(request: &Arc<GuardedRequest>, input_guards: &[Guard]) -> Arc<Self> {
        let model_guards =
            input_guards.iter().filter(|guard| guard.is_confidential()).cloned().collect();
        Arc::new(Self { request: request.clone(), model_guards, stop: OnceLock::new() })
    }

    /// Fails if a guardrail tripped or failed in a tool's or a hook's agent, whatever they made of it.
    pub fn check(&self) -> Result<(), Cause> {
        self.stop.get().cloned().map_or(Ok(()), Err)
    }
}

impl RequestError for Cause {
    fn status(&self) -> Status {
        if self.blocked_by().is_some() { Status::Blocked } else { Status::Failed }
    }

    fn report_mut(&mut self) -> Option<&mut Report> {
        match self {
            Self::InputBlocked(report)
            | Self::OutputBlocked { report, .. }
            | Self::ToolInputBlocked(report)
            | Self::ToolOutputBlocked(report)
            | Self::GuardrailFailed(report) => Some(report),
            _ => None,
        }
    }
}

impl RequestError for Stop {
    fn status(&self) -> Status {
        if matches!(self, Self::Blocked(_)) { Status::Blocked } else { Status::Failed }
    }

    fn report_mut(&mut self) -> Option<&mut Report> {
        match self {
            Self::Blocked(report) | Self::Failed(report) => Some(report),
            Self::TooLarge(_) => None,
        }
    }
}
