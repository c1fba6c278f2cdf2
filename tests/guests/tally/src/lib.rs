//! Hooks on the SDK that list a run's steps under the context key `steps`.

use banister_plugin::{Event, Hooks, NoConfig, Result, export_hooks, host};

struct Tally;

impl Hooks for Tally {
    type Config = NoConfig;

    const NEEDS: &[&str] = &["context:steps", "set_context:steps"];

    fn new(_: NoConfig) -> Result<Self> {
        Ok(Self)
    }

    fn on_event(&self, event: Event) -> Result<()> {
        let mut steps: Vec<String> = host::context("steps")?.unwrap_or_default();
        steps.push(match event {
            Event::AgentStart(agent) => format!("start {agent}"),
            Event::AgentEnd(agent) => format!("end {agent}"),
            Event::ToolStart(call) => format!("call {}", call.tool),
            Event::ToolEnd { call, succeeded } => format!("called {} {succeeded}", call.tool),
            Event::Handoff { source, target, arguments } => {
                format!("{source} to {target} {arguments}")
            }
        });
        host::set_context("steps", &steps)
    }
}

export_hooks!(Tally);
