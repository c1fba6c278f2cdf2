//! The calls of one reply: all are checked, then those that passed run at once.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::{Either, join_all, ready, try_join_all};
use parking_lot::Mutex;
use serde_json::json;

use super::names::assign_ids;
use super::session_writer::KeepOnCancel;
use super::turns::{ActiveAgent, Loop, Transfer};
use super::{Cause, Event, Handoff};
use crate::guard::{Admission, Admitted, ToolGuard};
use crate::model::ModelError;
use crate::text::suggest;
use crate::trace::SpanData;
use crate::{HookEvent, Message, ToolCall};

/// No model needs more at once, and each may take a sandbox.
const MAX_CALLS_IN_A_REPLY: usize = 128;

const WITHHELD: &str = "The tool ran, but a guardrail withheld its result.";

/// What becomes of one call.
enum Plan<'a> {
    Run(Box<Admitted<'a>>),
    HandOver(Box<Admitted<'a>>, &'a Handoff),
    FinalOutput(String),
}

impl Loop {
    /// Adds `reply` and its calls' results to the conversation, and returns the handoff it makes.
    pub async fn run_calls(
        &mut self,
        active: ActiveAgent<'_>,
        mut reply: Message,
    ) -> Result<Option<Transfer>, Cause> {
        if reply.tool_calls.len() > MAX_CALLS_IN_A_REPLY {
            return Err(ModelError::new(format!(
                "the reply has more than {MAX_CALLS_IN_A_REPLY} tool calls"
            ))
            .into());
        }
        assign_ids(&mut reply.tool_calls, self.call.conversation());
        // Each finished call is kept as a pair of its own, and the first takes the reply's text.
        let preamble = Mutex::new(reply.content.clone());
        let pair = |call: &ToolCall, result: &str| {
            let text = std::mem::take(&mut *preamble.lock());
            [
                Message { tool_calls: vec![call.clone()], ..Message::assistant(text) },
                Message::tool_result(&call.id, result),
            ]
        };

        let plans =
            try_join_all(reply.tool_calls.iter_mut().map(|call| self.plan(active, call))).await?;
        let mut chosen = None;
        let running = plans.into_iter().zip(&reply.tool_calls).map(|(plan, call)| {
            let answer = match plan {
                Plan::Run(admitted) => {
                    return Either::Left(self.run_call(active, *admitted, call, &pair));
                }
                Plan::FinalOutput(answer) => answer,
                Plan::HandOver(..) if chosen.is_some() => {
                    "Error: only the first handoff of a reply is made".into()
                }
                Plan::HandOver(admitted, handoff) => {
                    let answer = json!({ "assistant": handoff.target }).to_string();
                    chosen = Some((admitted, handoff, call, answer.clone()));
                    answer
                }
            };
            Either::Right(ready(Ok(answer)))
        });
        // A call that stops the run does not cancel the others: what they do must be recorded.
        let results =
            join_all(Vec::from_iter(running)).await.into_iter().collect::<Result<Vec<_>, _>>()?;

        let mut unkept = Vec::new();
        let handoff = match chosen {
            Some((admitted, handoff, call, result)) => {
                let (from_agent, to_agent) =
                    (active.agent.name.to_string(), handoff.target.clone());
                let span = admitted.child_span(SpanData::Handoff { from_agent, to_agent });
                let event =
                    HookEvent::Handoff { target: &handoff.target, arguments: &call.arguments };
                span.scope(self.notify(active.agent, event)).await?;
                unkept.extend(pair(call, &result));
                Some(Transfer { handoff: handoff.clone(), call_id: call.id.clone() })
            }
            None => None,
        };
        unkept.extend(
            Some(preamble.into_inner()).filter(|text| !text.is_empty()).map(Message::assistant),
        );
        self.session_writer.pending().extend(unkept);

        let results = reply
            .tool_calls
            .iter()
            .zip(results)
            .map(|(call, result)| Message::tool_result(&call.id, result));
        let results = Vec::from_iter(results);
        Arc::make_mut(&mut self.call.conversation).extend([reply].into_iter().chain(results));
        Ok(handoff)
    }

    /// Checks a call, and leaves in it only what was cleared.
    async fn plan<'a>(
        &'a self,
        active: ActiveAgent<'a>,
        call: &mut ToolCall,
    ) -> Result<Plan<'a>, Cause> {
        let arguments = std::mem::replace(&mut call.arguments, "{}".into());
        let Some((name, entry)) = active.toolbox.find(&call.name) else {
            let advice = suggest(&call.name, active.toolbox.names());
            call.name = "unknown".into();
            return Ok(Plan::FinalOutput(format!("Error: there is no such tool; {advice}")));
        };
        let guard = ToolGuard {
            tool: &entry.tool,
            name,
            around: [&self.run_wide, &active.agent.guardrails],
            call: &self.call,
            ledger: &self.shared.ledger,
        };
        Ok(match guard.admit(&arguments).await? {
            Admission::Refused(message) => Plan::FinalOutput(message),
            Admission::Admitted(admitted) => {
                call.arguments.clone_from(&admitted.arguments);
                match &entry.handoff {
                    Some(handoff) => Plan::HandOver(admitted, handoff),
                    None => Plan::Run(admitted),
                }
            }
        })
    }

    async fn run_call(
        &self,
        active: ActiveAgent<'_>,
        admitted: Admitted<'_>,
        call: &ToolCall,
        pair: &(impl Fn(&ToolCall, &str) -> [Message; 2] + Sync),
    ) -> Result<String, Cause> {
        let (tool, call_id) = (&*call.name, &*call.id);
        self.notify(active.agent, HookEvent::ToolStart { tool, call_id }).await?;
        self.emit(|| Event::ToolCall {
            id: call_id.into(),
            name: tool.into(),
            arguments: call.arguments.clone(),
        });

        self.shared.tool_calls.fetch_add(1, Ordering::Relaxed);
        // The call takes effect even if its result may not be read, and must not be made again.
        let mut unread = None;
        let ran = admitted
            .run(|| unread = self.session_writer.keep_if_cancelled(|| pair(call, WITHHELD)));
        let ran = ran.await;
        unread.into_iter().for_each(KeepOnCancel::dismiss);
        self.session_writer.keep(pair(call, ran.result.as_deref().unwrap_or(WITHHELD))).await?;
        self.nested.check()?;
        let output = ran.result?;

        self.emit(|| Event::ToolResult {
            id: call_id.into(),
            name: tool.into(),
            output: output.clone(),
        });
        self.notify(active.agent, HookEvent::ToolEnd { tool, call_id, succeeded: ran.succeeded })
            .await?;
        Ok(output)
    }
}
