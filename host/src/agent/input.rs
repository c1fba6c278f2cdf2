//! Input guardrails: when a run starts, and when an agent is handed the conversation.

use std::sync::Arc;

use super::active::ActiveAgent;
use super::state::{RunState, Step, Turn, unplaced};
use super::{Cause, handoff};
use crate::guard::{Editing, Guard, ModelInput, Stage, combined, copy_notes};
use crate::privacy::Origin;
use crate::{Call, Conversation, Message};

impl ActiveAgent<'_> {
    /// Makes the session's history and the caller's messages the conversation, as it is cleared.
    pub async fn check_input(&self, state: &mut RunState) -> Result<Step, Cause> {
        if state.conversation.is_empty() {
            return Err(Cause::InvalidRequest("the input has no message".into()));
        }
        let history = self.run.session.history().await?;
        let stored = history.len();
        if stored > 0 {
            state.sources.splice(..0, history.iter().map(unplaced));
            Arc::make_mut(&mut state.conversation).splice(..0, history);
        }
        self.run
            .request
            .pipeline
            .reserve_placeholders(state.conversation.iter().flat_map(Message::texts));
        self.clear_given_calls(state).await;

        let first = handoff::apply_stored_filters(state, stored);
        if first > 0 {
            self.check_history(state, first).await?;
        }

        let mut guards = self.guards(Stage::Input);
        guards.retain(|guard| !guard.races());
        let mut inherited = self.run.inherited.clone();
        inherited.retain(|guard| !self.run.cleared_by.iter().any(|name| **name == *guard.name()));
        let guards = combined([&*guards, &inherited]);
        let sources = state.sources[first..].to_vec();
        let input = ModelInput::new(state.conversation.clone(), sources, Editing::Strings);
        state.conversation = self.clear(&self.call(state), self.run.origin, &guards, input).await?;
        state.new_messages.unsaved = state.conversation[first..].to_vec();
        Ok(Step::CallModel(Turn::Racing(first)))
    }

    /// Checks the first `count` messages, with the later ones out of sight. A session's history may
    /// have been cleared for another agent's model.
    async fn check_history(&self, state: &mut RunState, count: usize) -> Result<(), Cause> {
        let guards = protective(&self.nested.model_guards);
        if guards.is_empty() {
            return Ok(());
        }
        let call = Call { conversation: Arc::default(), ..self.call(state) };
        let later = Arc::make_mut(&mut state.conversation).split_off(count);
        let history = std::mem::take(&mut state.conversation);
        let input = ModelInput::new(history, state.sources[..count].to_vec(), Editing::Anything);
        let input = ModelInput { newest: count, ..input };
        state.conversation = self.clear(&call, self.run.origin, &guards, input).await?;
        Arc::make_mut(&mut state.conversation).extend(later);
        Ok(())
    }

    /// The input guards that run beside the first model call.
    pub fn racing_guards(&self) -> Vec<Guard> {
        let mut guards = self.guards(Stage::Input);
        guards.retain(Guard::races);
        guards
    }

    /// Has the racing guards read the caller's messages, which start at `first`. If they have one
    /// left out, this returns the conversation without it.
    pub async fn race(
        &self,
        state: &RunState,
        guards: &[Guard],
        first: usize,
    ) -> Result<Option<Conversation>, Cause> {
        let sources = state.sources[first..].to_vec();
        let mut input = ModelInput::new(state.conversation.clone(), sources, Editing::Nothing);
        let request = &self.run.request;
        let check = request.pipeline.check(Stage::Input, self.run.origin, &self.call(state));
        check.after(&self.nested.model_guards).input(guards, &mut input, &request.left_out).await?;
        Ok(Some(input.messages).filter(|cleared| !Arc::ptr_eq(cleared, &state.conversation)))
    }

    /// Prepares the conversation for the model of a handoff's target.
    pub async fn check_handoff(&self, state: &mut RunState) -> Result<Step, Cause> {
        (state.has_called, state.insists_on_schema) = (false, false);
        Arc::make_mut(&mut state.conversation).iter_mut().for_each(Message::forget_reasoning);

        let mut guards = combined([self.agent.tools.guardrails.at(Stage::Input)]);
        guards.retain(|guard| guard.is_confidential() || self.agent.recheck_on_handoff);
        let (previous, _) = self.run.find(&state.agents[state.agents.len() - 2])?;
        // No input guardrail has read what the previous agent's model wrote.
        if !Arc::ptr_eq(&previous.model, &self.agent.model) {
            let mut others = self.nested.model_guards.clone();
            others.retain(|other| !guards.iter().any(|guard| guard.is_same(other)));
            guards.extend(protective(&others));
        }
        if !guards.is_empty() {
            let input =
                ModelInput::new(state.conversation.clone(), state.all_sources(), Editing::Anything);
            let input = ModelInput { newest: input.last_question(), ..input };
            let cleared = self.clear(&self.call(state), Origin::Forwarded, &guards, input).await?;
            copy_notes(&state.conversation, &cleared, &mut state.new_messages.unsaved);
            state.conversation = cleared;
            let unsaved = state.new_messages.unsaved.iter_mut();
            let said = unsaved.filter(|message| !handoff::is_result(message));
            self.run.request.pipeline.mask_known_values(said)?;
        }
        Ok(Step::CallModel(Turn::First))
    }

    async fn clear(
        &self,
        call: &Call,
        origin: Origin,
        guards: &[Guard],
        mut input: ModelInput,
    ) -> Result<Conversation, Cause> {
        let request = &self.run.request;
        let check = request.pipeline.check(Stage::Input, origin, call);
        check.input(guards, &mut input, &request.left_out).await?;
        Ok(input.messages)
    }
}

/// `guards` for a text that nobody can send anew, where a finding is redacted whatever the operator's
/// `action`.
pub fn protective(guards: &[Guard]) -> Vec<Guard> {
    guards
        .iter()
        .filter(|guard| !guard.is_monitor())
        .map(|guard| guard.clone().action(None))
        .collect()
}
