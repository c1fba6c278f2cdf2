use super::bindings::tools as wit;
use super::{Exported, installed, message};
use crate::{Tool, Tools};

impl<P: Tools> wit::Guest for Exported<P> {
    fn definitions() -> Vec<wit::Definition> {
        let define = |tool: Tool<P>| wit::Definition {
            name: tool.name.into(),
            description: tool.description.into(),
            parameters: (tool.parameters)(),
        };
        installed::<P>().tools().into_iter().map(define).collect()
    }

    fn call(name: String, arguments: String) -> Result<String, String> {
        let plugin = installed::<P>();
        let tool = plugin.tools().into_iter().find(|tool| tool.name == name);
        let tool = tool.ok_or_else(|| format!("there is no tool `{name}`"))?;
        (tool.handler)(plugin, &arguments).map_err(message)
    }
}
