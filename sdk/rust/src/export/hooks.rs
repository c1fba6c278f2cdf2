use super::bindings::hooks as wit;
use super::{Exported, installed, message, parse};
use crate::{Event, Hooks, ToolCall};

impl<P: Hooks> wit::Guest for Exported<P> {
    fn on_event(event: wit::Event) -> Result<(), String> {
        let lift = |wit::ToolCall { agent, tool, call_id }| ToolCall { agent, tool, call_id };
        let event = match event {
            wit::Event::AgentStart(agent) => Event::AgentStart(agent),
            wit::Event::AgentEnd(agent) => Event::AgentEnd(agent),
            wit::Event::ToolStart(call) => Event::ToolStart(lift(call)),
            wit::Event::ToolEnd(wit::ToolEnd { call, succeeded }) => {
                Event::ToolEnd { call: lift(call), succeeded }
            }
            wit::Event::Handoff(wit::Handoff { source, target, arguments }) => {
                Event::Handoff { source, target, arguments: parse(&arguments).map_err(message)? }
            }
        };
        installed::<P>().on_event(event).map_err(message)
    }
}
