//! The calls of one reply: all are checked, then those that passed run at once.

use std::sync::Arc;

use futures::future::{Either, join_all, ready, try_join_all};
use parking_lot::Mutex;

use super::active::ActiveAgent;
use super::call_ids::UNKNOWN_TOOL;
use super::handoff::{self, DropTools, HandoffResult};
use super::state::{RunState, Step, Turn};
use super::tool_caller::ToolCaller;
use super::{Cause, Handoff};
use crate::guard::{Admission, Admitted, ToolResult};
use crate::model::ModelError;
use crate::trace::SpanData;
use crate::{HookEvent, Message, ToolCall};

/// No model needs more at once, and each may take a sandbox.
const MAX_CALLS_IN_A_REPLY: usize = 128;

/// What becomes of one call.
enum Plan<'a> {
    Run(Box<Admitted<'a>>),
    HandOver(Box<Admitted<'a>>, &'a Handoff),
    Answer(String),
}

impl ActiveAgent<'_> {
    /// Adds `reply` and its calls' results to the conversation, and makes its handoff if it has one.
    pub async fn run_calls(&self, state: &mut RunState, mut reply: Message) -> Result<Step, Cause> {
        if reply.tool_calls.len() > MAX_CALLS_IN_A_REPLY {
            let fault = format!("the reply has more than {MAX_CALLS_IN_A_REPLY} tool calls");
            return Err(ModelError::new(fault).into());
        }
        // A forced choice is for one call, or the model could never stop calling.
        state.has_called = true;
        state.settings.tool_choice.take_if(|choice| choice.forces_a_call());

        let (results, handoff) = self.results(state, &mut reply).await?;
        let answer = |(call, result): (&ToolCall, String)| Message::tool_result(&call.id, result);
        let results = Vec::from_iter(reply.tool_calls.iter().zip(results).map(answer));
        Arc::make_mut(&mut state.conversation).extend([reply].into_iter().chain(results));

        let Some((handoff, call_id)) = handoff else { return Ok(Step::CallModel(Turn::Later)) };
        if handoff.drop_tool_traffic {
            let kept_call = handoff.parameters.is_some().then_some(&*call_id);
            handoff::drop_tool_traffic(state, state.conversation.len(), kept_call);
        }
        state.agents.push(handoff.target);
        Ok(Step::CheckHandoff)
    }

    /// The result of each of the calls, and the handoff among them with its call's id.
    async fn results(
        &self,
        state: &mut RunState,
        reply: &mut Message,
    ) -> Result<(Vec<String>, Option<(Handoff, String)>), Cause> {
        let call = self.call(state);
        self.clear_call_ids(&call, &mut reply.tool_calls).await;
        let caller = &self.tool_caller(&call);
        let plans =
            try_join_all(reply.tool_calls.iter_mut().map(|call| plan(caller, call))).await?;

        // Each finished call is saved as a pair of its own, and the first takes the reply's text.
        let preamble = Mutex::new(reply.content.clone());
        let pair = |call: &ToolCall, result: &str| {
            let text = std::mem::take(&mut *preamble.lock());
            [
                Message { tool_calls: vec![call.clone()], ..Message::assistant(text) },
                Message::tool_result(&call.id, result),
            ]
        };
        let (session, new_messages) = (&self.run.session, Mutex::new(&mut state.new_messages));
        let (mut running, mut chosen) = (Vec::new(), None);
        for (plan, call) in plans.into_iter().zip(&reply.tool_calls) {
            let answer = match plan {
                Plan::Run(admitted) => {
                    let save =
                        |result: &str| session.save(&mut new_messages.lock(), pair(call, result));
                    running.push(Either::Left(async move {
                        Ok(caller.run(*admitted, &call.id, session, save).await?.text)
                    }));
                    continue;
                }
                Plan::Answer(answer) => answer,
                Plan::HandOver(..) if chosen.is_some() => {
                    ToolResult::error("only the first handoff of a reply is made").text
                }
                Plan::HandOver(admitted, handoff) => {
                    chosen = Some((admitted, handoff, call));
                    HandoffResult::to(&handoff.target).to_json()
                }
            };
            running.push(Either::Right(ready(Ok(answer))));
        }
        // A call that stops the run does not cancel the others: what they do must be recorded.
        let results = join_all(running).await.into_iter().collect::<Result<_, Cause>>()?;

        let unsaved = &mut new_messages.into_inner().unsaved;
        if let Some((admitted, handoff, call)) = &chosen {
            let (from_agent, to_agent) = (self.agent.name.to_string(), handoff.target.clone());
            let span = admitted.child_span(SpanData::Handoff { from_agent, to_agent });
            let event = HookEvent::Handoff { target: &handoff.target, arguments: &call.arguments };
            span.scope(caller.notify(event)).await?;
            unsaved.extend(pair(call, &stored_result(handoff, &state.agents).to_json()));
        }
        unsaved.extend(
            Some(preamble.into_inner()).filter(|text| !text.is_empty()).map(Message::assistant),
        );
        Ok((results, chosen.map(|(_, handoff, call)| (handoff.clone(), call.id.clone()))))
    }
}

/// Checks a call, and leaves in it only what was cleared.
async fn plan<'a>(caller: &ToolCaller<'a>, call: &mut ToolCall) -> Result<Plan<'a>, Cause> {
    let arguments = std::mem::replace(&mut call.arguments, "{}".into());
    let (name, entry) = match caller.find(&call.name) {
        Ok(found) => found,
        Err(fault) => {
            call.name = UNKNOWN_TOOL.into();
            return Ok(Plan::Answer(ToolResult::error(fault).text));
        }
    };
    Ok(match caller.admit((name, entry), &arguments).await? {
        Admission::Refused(refusal) => Plan::Answer(refusal.text),
        Admission::Admitted(admitted) => {
            call.arguments.clone_from(&admitted.arguments);
            match &entry.handoff {
                Some(handoff) => Plan::HandOver(admitted, handoff),
                None => Plan::Run(admitted),
            }
        }
    })
}

/// The result that a session keeps of `handoff`, after `agents` have been in charge.
fn stored_result(handoff: &Handoff, agents: &[String]) -> HandoffResult {
    let drop_tools = handoff.drop_tool_traffic.then(|| DropTools {
        visible_to: agents.iter().filter(|agent| **agent != handoff.target).cloned().collect(),
        keep_call: handoff.parameters.is_some(),
    });
    HandoffResult { drop_tools, ..HandoffResult::to(&handoff.target) }
}
