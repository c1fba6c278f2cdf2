//! An entry of a list that names plugins, which knows its own place in the file.

use crate::guard::Stage;

/// A plugin's name or a glob. In a list of tools it may also be `plugin.tool`, or an MCP server's.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    /// The keys of its list, such as `agents`, `support`, `tools`. With none, it is not in the file.
    pub list: Vec<String>,
}

/// Guardrails, each with its stage.
pub type StagedEntries = Vec<(Stage, Entry)>;

impl Entry {
    pub fn new(list: &[&str], name: &str) -> Self {
        Self { name: name.into(), list: list.iter().map(|&key| key.into()).collect() }
    }

    /// The keys that lead to it.
    pub fn keys(&self) -> Vec<&str> {
        let name = (!self.list.is_empty()).then_some(&self.name);
        self.list.iter().chain(name).map(String::as_str).collect()
    }
}

/// Only the guardrails of the two tool stages.
pub fn around_tools(entries: &StagedEntries) -> StagedEntries {
    let is_tools =
        |(stage, _): &&(Stage, Entry)| matches!(stage, Stage::ToolInput | Stage::ToolOutput);
    entries.iter().filter(is_tools).cloned().collect()
}
