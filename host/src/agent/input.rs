//! Input guardrails: when a run starts, and when an agent is handed the conversation.

use std::ops::Range;
use std::sync::Arc;

use super::turns::Loop;
use super::{Agent, Cause, Handoff};
use crate::guard::{Check, Guard, Stage, combined};
use crate::{Message, trace};

/// The input guardrails that run beside the first model call.
pub struct Race {
    check: Check,
    guards: Vec<Guard>,
    messages: Range<usize>,
}

impl Race {
    pub fn is_empty(&self) -> bool {
        self.guards.is_empty()
    }

    pub async fn finish(self) -> Result<(), Cause> {
        self.check.messages(&self.guards, self.messages).await?;
        self.check.gate.open();
        Ok(())
    }
}

impl Loop {
    /// Makes the session's history and `input` the conversation, as the guardrails clear them.
    pub async fn admit_input(&mut self, agent: &Agent, input: Vec<Message>) -> Result<Race, Cause> {
        if input.is_empty() {
            return Err(Cause::InvalidRequest("the input has no message".into()));
        }
        let mut conversation = self.session_writer.history().await?;
        let first = conversation.len();
        conversation.extend(input);
        for message in &conversation {
            self.shared.ledger.reserve_placeholders(&message.content);
            message
                .tool_calls
                .iter()
                .for_each(|call| self.shared.ledger.reserve_placeholders(&call.arguments));
        }
        self.call.conversation = Arc::new(conversation);

        let guards = combined(Stage::Input, [&self.run_wide, &agent.guardrails]);
        let (racing, blocking): (Vec<_>, _) = guards.into_iter().partition(Guard::races);
        let sent = first..self.call.conversation.len();
        let mut check = Check::new(Stage::Input, &self.call, &self.shared.ledger);
        if first > 0 {
            // The history may have been cleared for another agent's model. It cannot be sent anew,
            // so the operator's `action` does not turn a redaction in it into a block.
            let protective =
                blocking.iter().filter(|guard| guard.is_confidential() && !guard.is_monitor());
            let guards = Vec::from_iter(protective.map(|guard| guard.clone().action(None)));
            check.call.conversation = check.earlier_messages(&guards, first).await?;
        }
        self.call.conversation = check.messages(&blocking, sent.clone()).await?;
        *self.session_writer.pending() = self.call.conversation[sent.clone()].to_vec();
        Ok(Race {
            check: Check { call: self.call.clone(), racing: true, ..check },
            guards: racing,
            messages: sent,
        })
    }

    /// Prepares the conversation for the model of a handoff's target.
    pub async fn admit_handoff(
        &mut self,
        target: &Agent,
        handoff: &Handoff,
        call_id: &str,
    ) -> Result<Race, Cause> {
        let conversation = Arc::make_mut(&mut self.call.conversation);
        conversation.iter_mut().for_each(Message::forget_reasoning);
        if handoff.drop_tool_traffic {
            drop_tool_traffic(conversation, handoff.parameters.is_some().then_some(call_id));
        }

        let mut guards = combined(Stage::Input, [&target.guardrails]);
        guards.retain(|guard| guard.is_confidential() || target.recheck_on_handoff);
        let check =
            Check { of_history: true, ..Check::new(Stage::Input, &self.call, &self.shared.ledger) };
        let all = 0..self.call.conversation.len();
        // Earlier agents' spans already hold what is now blocked.
        self.call.conversation =
            check.messages(&guards, all).await.inspect_err(|_| trace::forget_text())?;
        if !guards.is_empty() {
            self.shared.ledger.mask_known_values(self.session_writer.pending())?;
        }
        Ok(Race { check, guards: Vec::new(), messages: 0..0 })
    }
}

/// Removes every call and result, but for the call `kept`.
fn drop_tool_traffic(conversation: &mut Vec<Message>, kept: Option<&str>) {
    conversation.retain_mut(|message| {
        message.tool_calls.retain(|call| Some(&*call.id) == kept);
        match &message.tool_call_id {
            Some(id) => Some(&**id) == kept,
            None => !message.content.is_empty() || !message.tool_calls.is_empty(),
        }
    });
}
