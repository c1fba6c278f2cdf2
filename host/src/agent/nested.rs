//! Agents that a tool, a hook or a guardrail runs.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use futures::future::BoxFuture;
use tokio_util::task::AbortOnDropHandle;

use super::Cause;
use super::session_writer::SessionWriter;
use super::turns::{Loop, Shared};
use crate::call::{MAX_AGENT_DEPTH, RunAgent};
use crate::guard::Decision;
use crate::{AgentError, Call, Message, trace};

/// Depth alone would let agents that call each other make billions of model calls. A guardrail's
/// agents are not counted, since its deadline bounds them.
const MAX_NESTED_RUNS: usize = 100;

/// Runs agents for one loop, and remembers what must stop that loop too.
pub struct Nested {
    shared: Arc<Shared>,
    stop: OnceLock<Cause>,
}

impl Nested {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, stop: OnceLock::new() }
    }

    /// Fails if a guardrail tripped or failed in a tool's or a hook's agent, whatever they made of it.
    pub fn check(&self) -> Result<(), Cause> {
        self.stop.get().cloned().map_or(Ok(()), Err)
    }
}

#[async_trait]
impl RunAgent for Nested {
    async fn run_agent(&self, name: &str, input: &str, from: &Call) -> Result<String, AgentError> {
        let cause = match self.check() {
            Err(earlier) => earlier,
            // The deepest agent can still have a judge.
            Ok(()) if from.depth >= MAX_AGENT_DEPTH + usize::from(from.for_guardrail) => {
                Cause::InvalidRequest(format!("agents are nested more than {MAX_AGENT_DEPTH} deep"))
            }
            Ok(())
                if !from.for_guardrail
                    && self.shared.nested_runs.fetch_add(1, Ordering::Relaxed)
                        >= MAX_NESTED_RUNS =>
            {
                Cause::InvalidRequest(format!(
                    "the run has started {MAX_NESTED_RUNS} nested agents"
                ))
            }
            Ok(()) => {
                let call = Call {
                    agent: name.into(),
                    conversation: Arc::default(),
                    depth: from.depth + 1,
                    ..from.clone()
                };
                // A task of its own, because the caller may be on a guest's small stack.
                let running =
                    trace::in_current_scope(run(self.shared.clone(), call, Message::user(input)));
                match AbortOnDropHandle::new(tokio::spawn(running)).await {
                    Ok(Ok(output)) => return Ok(output),
                    Ok(Err(cause)) => cause,
                    Err(lost) => return Err(AgentError::Failed(lost.to_string())),
                }
            }
        };

        if matches!(cause, Cause::InputBlocked(_) | Cause::GuardrailFailed(_) | Cause::TooLarge(_))
        {
            // The caller's spans already hold what it sent.
            trace::forget_text();
        }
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

fn run(
    shared: Arc<Shared>,
    call: Call,
    input: Message,
) -> BoxFuture<'static, Result<String, Cause>> {
    Box::pin(async move {
        Ok(Loop::new(shared, call, SessionWriter::default()).run(vec![input]).await?.text)
    })
}
