//! Tools for a caller that is not one of our models, behind the guardrails of a run.

use std::sync::Arc;

use super::run::Abandon;
use super::session_writer::SessionWriter;
use super::toolbox::Toolbox;
use super::turns::{Loop, Shared};
use super::{Agent, Cause, Runner};
use crate::guard::{Admission, Ledger, ToolGuard};
use crate::text::suggest;
use crate::tool::Definition;
use crate::trace::{self, Status, TraceOptions};
use crate::{Call, Context, HookEvent};

/// An agent's tools, to be called one at a time without its model.
#[derive(Clone)]
pub struct Toolset {
    pub(super) runner: Runner,
    /// Its guardrails and hooks apply. It never runs.
    pub(super) holder: Arc<(Agent, Toolbox)>,
}

/// What the caller of a tool may read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolAnswer {
    /// The cleared result, or what stands in its place.
    pub text: String,
    /// The call was refused, the tool failed, or its result was withheld.
    pub is_error: bool,
}

impl Toolset {
    /// The tools, under the names that they are called by.
    pub fn definitions(&self) -> &[Definition] {
        &self.holder.1.definitions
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
        let guardrails = self.runner.guardrails().clone();
        let shared = Shared::new(self.runner.0.clone(), guardrails, Ledger::default());
        let _stop_monitors = Abandon(&shared.ledger);
        let call = Call { agent: self.holder.0.name.clone(), context, ..Call::default() };
        let run = Loop::new(shared.clone(), call, SessionWriter::default());
        let calling = async {
            let answer = self.call_in(&run, name, arguments).await;
            shared.ledger.close().await;
            answer
        };
        let trace = self.runner.tracer().start(trace);
        let status = |answer: &Result<ToolAnswer, Cause>| {
            answer.as_ref().is_ok_and(|answer| !answer.is_error).then_some(Status::Completed)
        };
        trace.scope(Box::pin(async { trace::hold_text(calling, status).await })).await
    }

    async fn call_in(&self, run: &Loop, name: &str, arguments: &str) -> Result<ToolAnswer, Cause> {
        let (agent, toolbox) = &*self.holder;
        let (tool, entry) = toolbox.find(name).ok_or_else(|| {
            let advice = suggest(name, toolbox.names());
            Cause::InvalidRequest(format!("there is no such tool; {advice}"))
        })?;
        run.shared.ledger.reserve_placeholders(arguments);
        let guard = ToolGuard {
            tool: &entry.tool,
            name: tool,
            around: [&run.run_wide, &agent.guardrails],
            call: &run.call,
            ledger: &run.shared.ledger,
        };
        let admitted = match guard.admit(arguments).await? {
            Admission::Admitted(admitted) => admitted,
            Admission::Refused(text) => return Ok(ToolAnswer { text, is_error: true }),
        };

        let call_id = &*super::names::new_id();
        run.notify(agent, HookEvent::ToolStart { tool, call_id }).await?;
        let ran = admitted.run(|| ()).await;
        run.nested.check()?;
        let text = ran.result?;
        run.notify(agent, HookEvent::ToolEnd { tool, call_id, succeeded: ran.succeeded }).await?;
        Ok(ToolAnswer { text, is_error: !ran.succeeded || ran.is_withheld })
    }
}
