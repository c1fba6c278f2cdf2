//! Agents that a tool, a hook or a guardrail runs.

use std::sync::atomic::Ordering;

use async_trait::async_trait;
use futures::future::BoxFuture;
use tokio_util::task::AbortOnDropHandle;

use super::Cause;
use super::active::AgentLoop;
use super::input::protective;
use super::request::NestedAgents;
use super::session_writer::SessionWriter;
use super::state::{RunState, unplaced};
use crate::call::{MAX_AGENT_DEPTH, RunAgent};
use crate::guard::Decision;
use crate::privacy::Origin;
use crate::{AgentError, Call, Message, trace};

/// Depth alone would let agents that call each other make billions of model calls. A guardrail's
/// agents are not counted, since its deadline bounds them.
const MAX_NESTED_RUNS: usize = 100;

#[async_trait]
impl RunAgent for NestedAgents {
    async fn run_agent(&self, name: &str, input: &str, from: &Call) -> Result<String, AgentError> {
        let cause = match self.check() {
            Err(earlier) => earlier,
            // The deepest agent can still have a judge.
            Ok(()) if from.depth >= MAX_AGENT_DEPTH + usize::from(from.for_guardrail) => {
                Cause::InvalidRequest(format!("agents are nested more than {MAX_AGENT_DEPTH} deep"))
            }
            Ok(())
                if !from.for_guardrail
                    && self.request.nested_runs.fetch_add(1, Ordering::Relaxed)
                        >= MAX_NESTED_RUNS =>
            {
                Cause::InvalidRequest(format!(
                    "the run has started {MAX_NESTED_RUNS} nested agents"
                ))
            }
            Ok(()) => {
                // The agent gets a task of its own, because the caller may be on a guest's small stack.
                let running = trace::in_current_scope(self.run(name, input, from));
                match AbortOnDropHandle::new(tokio::spawn(running)).await {
                    Ok(Ok(output)) => return Ok(output),
                    Ok(Err(cause)) => cause,
                    Err(lost) => return Err(AgentError::Failed(lost.to_string())),
                }
            }
        };

        let blocker = cause.blocked_by();
        let tripped = blocker.is_some_and(|report| report.action == Decision::Tripwire);
        let error = match blocker {
            Some(report) => AgentError::Blocked(report.guardrail.clone()),
            None => AgentError::Failed(format!("the agent `{name}` failed: {}", cause.summary())),
        };
        if !from.for_guardrail && (tripped || matches!(cause, Cause::GuardrailFailed(_))) {
            self.stop.get_or_init(|| cause);
        }
        Err(error)
    }
}

impl NestedAgents {
    fn run(
        &self,
        name: &str,
        input: &str,
        from: &Call,
    ) -> BoxFuture<'static, Result<String, Cause>> {
        let (mut inherited, mut cleared_by) = (self.model_guards.clone(), Vec::new());
        if let Some(guardrail) = &from.guardrail {
            // A judge does not judge its own input, and reads a finding as its placeholder.
            inherited.retain(|guard| guard.name() != &*guardrail.name);
            inherited = protective(&inherited);
            if guardrail.subject.contains(input) {
                cleared_by.clone_from(&guardrail.cleared_by);
            }
            if let Some(schema) =
                self.request.runner.find(name).and_then(|(agent, _)| agent.output_schema.as_ref())
            {
                self.request.pipeline.privacy().add_schema(schema.document());
            }
        }
        let run = AgentLoop {
            request: self.request.clone(),
            call: Call {
                context: from.context.clone(),
                depth: from.depth + 1,
                for_guardrail: from.for_guardrail,
                reveals: from.reveals,
                ..Call::default()
            },
            session: SessionWriter::new(None),
            events: None,
            origin: Origin::Forwarded,
            inherited,
            cleared_by,
        };
        let message = Message::user(input);
        let sources = vec![unplaced(&message)];
        let mut state = RunState::new(name.into(), vec![message], sources);
        Box::pin(async move { Ok(run.run(&mut state).await?.text) })
    }
}
