use banister_plugin::{Event, Hooks, NoConfig, Result, export_hooks, host};

struct LastTool;

impl Hooks for LastTool {
    type Config = NoConfig;

    const NEEDS: &[&str] = &["set_context:last_tool"];

    fn new(_: NoConfig) -> Result<Self> {
        Ok(Self)
    }

    fn on_event(&self, event: Event) -> Result<()> {
        match event {
            Event::ToolEnd { call, .. } => host::set_context("last_tool", &call.tool),
            _ => Ok(()),
        }
    }
}

export_hooks!(LastTool);
