//! Lists of guardrails, for the stages of a run.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::entry::{Entry, StagedEntries};
use crate::guard::Stage;

/// The names of guardrails, for each stage.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StageLists {
    /// Guardrails on what the caller sent.
    input: Vec<String>,
    /// Guardrails on any text that an agent writes.
    output: Vec<String>,
    /// Guardrails on the arguments of each call.
    tool_input: Vec<String>,
    /// Guardrails on each tool's result.
    tool_output: Vec<String>,
}

impl StageLists {
    /// The entries of the `guardrails` table in the one at `owner`.
    pub fn entries(&self, owner: &[&str]) -> StagedEntries {
        let lists = Stage::ALL.into_iter().zip([
            &self.input,
            &self.output,
            &self.tool_input,
            &self.tool_output,
        ]);
        let entries = lists.flat_map(|(stage, names)| {
            let list = [owner, &["guardrails", stage.as_str()]].concat();
            names.iter().map(move |name| (stage, Entry::new(&list, name)))
        });
        entries.collect()
    }
}

/// The names of guardrails, where only the two tool stages make sense.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolStages {
    /// Guardrails on the arguments of each call.
    tool_input: Vec<String>,
    /// Guardrails on each tool's result.
    tool_output: Vec<String>,
}

/// Reads [`ToolStages`] as lists whose other stages are empty.
pub fn tool_stages<'de, D: Deserializer<'de>>(deserializer: D) -> Result<StageLists, D::Error> {
    let ToolStages { tool_input, tool_output } = ToolStages::deserialize(deserializer)?;
    Ok(StageLists { tool_input, tool_output, ..StageLists::default() })
}
