//! Tools for a caller that is not one of our models, behind the guardrails of a run.

use std::sync::Arc;

use super::definition::AgentTools;
use super::names::new_id;
use super::request::{GuardedRequest, NestedAgents, RequestError, RequestOptions};
use super::session_writer::SessionWriter;
use super::tool_caller::ToolCaller;
use super::toolbox::Toolbox;
use super::{BuildError, Cause, Runner, RunnerBuilder};
use crate::guard::{Admission, Report, Stage, ToolResult};
use crate::tool::Definition;
use crate::trace::{Status, TraceOptions, Tracing};
use crate::{Call, Context};

/// An agent's tools, to be called one at a time without its model.
#[derive(Clone)]
pub struct Toolset {
    runner: Runner,
    /// The name that guardrails and hooks know the tools' owner by.
    owner: Arc<str>,
    toolbox: Arc<Toolbox>,
}

/// What the caller of a tool may read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolAnswer {
    /// The cleared result, or what stands in its place.
    pub text: String,
    /// The call was refused, the tool failed, or its result was withheld.
    pub is_error: bool,
}

enum NoResult {
    /// The caller is told this instead.
    Told(ToolResult),
    Stopped(Cause),
}

impl RequestError for NoResult {
    fn status(&self) -> Status {
        match self {
            Self::Told(result) => result.status,
            Self::Stopped(cause) => cause.status(),
        }
    }

    fn report_mut(&mut self) -> Option<&mut Report> {
        if let Self::Stopped(cause) = self { cause.report_mut() } else { None }
    }
}

impl RunnerBuilder {
    /// The tools of `owner`, which is not among the agents, under the runner's guardrails.
    pub(crate) fn build_toolset(
        self,
        owner: &str,
        tools: &AgentTools,
    ) -> Result<Toolset, BuildError> {
        let toolbox = Toolbox::new(owner, tools, Vec::new(), &self.tool_guardrails)?;
        self.refuse_idle_guardrails(std::slice::from_ref(&toolbox))?;
        Ok(Toolset {
            runner: self.partial().build()?,
            owner: owner.into(),
            toolbox: Arc::new(toolbox),
        })
    }
}

impl Toolset {
    /// The tools, under the names that they are called by.
    pub fn definitions(&self) -> &[Definition] {
        &self.toolbox.definitions
    }

    /// The runner of the agents that the tools and guardrails may run.
    pub fn runner(&self) -> &Runner {
        &self.runner
    }

    /// Makes one guarded call, in a trace of its own. It fails where a run would stop, and with
    /// [`Cause::InvalidRequest`] where there is no such tool.
    pub async fn call(
        &self,
        name: &str,
        arguments: &str,
        context: Context,
        trace: TraceOptions,
    ) -> Result<ToolAnswer, Cause> {
        let options =
            RequestOptions { context, tracing: Tracing::On(trace), ..RequestOptions::default() };
        self.call_with(options, name, arguments).await
    }

    pub(crate) async fn call_with(
        &self,
        options: RequestOptions,
        name: &str,
        arguments: &str,
    ) -> Result<ToolAnswer, Cause> {
        let (outcome, _) = GuardedRequest::handle(&self.runner, options, |request| async move {
            match self.result(&request, name, arguments).await.map_err(NoResult::Stopped)? {
                ToolResult { text, status: Status::Completed } => Ok(text),
                other => Err(NoResult::Told(other)),
            }
        })
        .await;
        match outcome {
            Ok(text) => Ok(ToolAnswer { text, is_error: false }),
            Err(NoResult::Told(ToolResult { text, .. })) => Ok(ToolAnswer { text, is_error: true }),
            Err(NoResult::Stopped(cause)) => Err(cause),
        }
    }

    async fn result(
        &self,
        request: &Arc<GuardedRequest>,
        name: &str,
        arguments: &str,
    ) -> Result<ToolResult, Cause> {
        let run_wide = request.guardrails();
        let nested = NestedAgents::new(request, run_wide.at(Stage::Input));
        let (agent, context) = (self.owner.clone(), request.context.clone());
        let call = Call { agent, context, agents: Some(nested.clone()), ..Call::default() };
        let (toolbox, model_guards) = (&*self.toolbox, &[]);
        let caller = ToolCaller {
            nested: &nested,
            toolbox,
            run_wide,
            model_guards,
            call: &call,
            events: None,
        };

        let tool = caller.find(name).map_err(Cause::InvalidRequest)?;
        match caller.admit(tool, arguments).await? {
            Admission::Refused(refusal) => Ok(refusal),
            Admission::Admitted(admitted) => {
                caller
                    .run(*admitted, &new_id(), &SessionWriter::new(None), |_| {
                        std::future::ready(Ok(()))
                    })
                    .await
            }
        }
    }
}
