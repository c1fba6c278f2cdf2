//! The loop: the model is called, its calls are run, and so on until an agent answers.

use super::active::{ActiveAgent, AgentLoop};
use super::state::{FinalOutput, RunState, Step};
use super::{Cause, DEFAULT_MAX_TURNS};
use crate::model::ToolChoice;
use crate::text::suggest;
use crate::trace::{Span, SpanData};

impl AgentLoop {
    /// Advances `state` until an agent answers.
    pub async fn run(&self, state: &mut RunState) -> Result<FinalOutput, Cause> {
        loop {
            let active = self.activate(state)?;
            let mut span = active.span();
            match span.scope(active.take_charge(state)).await {
                Ok(Some(output)) => return Ok(output),
                Ok(None) => {}
                Err(cause) => {
                    span.fail(cause.summary());
                    return Err(cause);
                }
            }
        }
    }
}

impl ActiveAgent<'_> {
    /// Advances `state` until this agent answers, or hands over.
    async fn take_charge(&self, state: &mut RunState) -> Result<Option<FinalOutput>, Cause> {
        if let Some(ToolChoice::Tool(name)) = &state.settings.tool_choice
            && self.toolbox.find(name).is_none()
        {
            let advice = suggest(name, self.toolbox.names());
            return Err(Cause::InvalidRequest(format!(
                "the tool choice `{name}` is no tool; {advice}"
            )));
        }
        loop {
            self.step(state).await?;
            match &state.next {
                Step::Done(output) => return Ok(Some(output.clone())),
                Step::CheckHandoff => return Ok(None),
                _ => {}
            }
        }
    }

    /// Takes one step. Nothing but `state` carries the run on to the next.
    async fn step(&self, state: &mut RunState) -> Result<(), Cause> {
        state.max_turns = state.max_turns.or(self.agent.max_turns).or(Some(DEFAULT_MAX_TURNS));
        state.next = match std::mem::take(&mut state.next) {
            Step::CheckInput => self.check_input(state).await?,
            Step::CheckHandoff => self.check_handoff(state).await?,
            Step::CallModel(turn) => self.call_model(state, turn).await?,
            Step::RunCalls(reply) => self.run_calls(state, reply).await?,
            done @ Step::Done(_) => done,
        };
        Ok(())
    }

    fn span(&self) -> Span {
        Span::start(SpanData::Agent {
            name: self.agent.name.clone(),
            handoffs: self.agent.handoffs.iter().map(|handoff| handoff.target.clone()).collect(),
            tools: self.toolbox.tool_names().map(Into::into).collect(),
            output_type: if self.agent.output_schema.is_some() { "json" } else { "str" }.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Map, Value};

    use super::super::request::{GuardedRequest, RequestOptions};
    use super::super::session_writer::SessionWriter;
    use super::super::state::unplaced;
    use super::*;
    use crate::model::ScriptedModel;
    use crate::{Agent, Handoff, Message, Runner, block_on, tool};

    #[test]
    fn a_run_goes_on_from_its_stored_state_after_every_step() {
        let script = "rule = [
            { agent = 'a', after = 'look', call = 'transfer_to_b' },
            { agent = 'a', call = 'look' },
        ]";
        let model = Arc::new(ScriptedModel::new(script.parse().unwrap()));
        let look = tool::function("look", "", async |_: Map<String, Value>, _| Ok("seen"));
        let first = Agent::new("a", model.clone())
            .tool(look)
            .handoff(Handoff::to("b").drop_tool_traffic(true));
        let runner = Runner::builder().agent(first).agent(Agent::new("b", model)).build().unwrap();

        let hello = Message::user("Hello");
        let mut state = RunState::new("a".into(), vec![hello.clone()], vec![unplaced(&hello)]);
        let mut steps = 0;
        while !matches!(state.next, Step::Done(_)) {
            state = serde_json::from_str(&serde_json::to_string(&state).unwrap()).unwrap();
            let step = async |request| {
                let run = AgentLoop::new(request, SessionWriter::new(None), None);
                run.activate(&state)?.step(&mut state).await
            };
            block_on(GuardedRequest::handle(&runner, RequestOptions::default(), step)).0.unwrap();
            steps += 1;
        }

        let Step::Done(output) = &state.next else { unreachable!() };
        assert_eq!((steps, &*output.text, state.agent()), (7, "You said: Hello", "b"));
        assert_eq!(*state.conversation, [hello]);
        assert_eq!(state.new_messages.saved.len(), 6);
    }
}
