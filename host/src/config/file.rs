//! The file as it is typed.

use std::num::NonZeroU32;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

use super::Config;
use super::mcp::McpTable;
use super::models::ModelTable;
use super::server::ServerTable;
use super::sessions::SessionsTable;
use super::tracing::TracingTable;
use crate::guard::{Enforcement, OnError, Stage};
use crate::model::{Settings, ToolChoice};
use crate::sandbox::{Limits, Origin};
use crate::{Schema, Template};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub default_agent: Option<String>,
    pub plugin_dirs: Option<Vec<PathBuf>>,
    pub models: IndexMap<String, ModelTable>,
    pub guardrails: StageLists,
    pub agents: IndexMap<String, AgentTable>,
    pub sessions: SessionsTable,
    pub mcp: IndexMap<String, McpTable>,
    pub plugins: IndexMap<String, PluginTable>,
    pub tools: IndexMap<String, ToolTable>,
    pub tracing: TracingTable,
    pub server: ServerTable,
}

/// The names of guardrails, for each stage.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StageLists {
    input: Vec<String>,
    output: Vec<String>,
    tool_input: Vec<String>,
    tool_output: Vec<String>,
}

impl StageLists {
    /// Only the lists of the two tool stages.
    pub fn around_tools(&self) -> Self {
        Self { input: Vec::new(), output: Vec::new(), ..self.clone() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Stage, &str)> {
        let lists = Stage::ALL.into_iter().zip([
            &self.input,
            &self.output,
            &self.tool_input,
            &self.tool_output,
        ]);
        lists.flat_map(|(stage, names)| names.iter().map(move |name| (stage, name.as_str())))
    }
}

/// [`StageLists`] where only the two tool stages make sense.
pub(super) fn tool_stages<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<StageLists, D::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct ToolStages {
        tool_input: Vec<String>,
        tool_output: Vec<String>,
    }
    let ToolStages { tool_input, tool_output } = ToolStages::deserialize(deserializer)?;
    Ok(StageLists { tool_input, tool_output, ..StageLists::default() })
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentTable {
    pub description: String,
    pub instructions: Option<Template>,
    pub model: Option<String>,
    pub examples: Vec<Example>,
    pub output_schema: Option<Schema>,
    pub tools: Vec<String>,
    pub agent_tools: Vec<String>,
    pub handoffs: Vec<HandoffEntry>,
    pub hooks: Vec<String>,
    pub guardrails: StageLists,
    pub recheck_on_handoff: bool,
    pub max_turns: Option<NonZeroU32>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    max_tokens: Option<NonZeroU32>,
    tool_choice: Option<ToolChoice>,
    extra_body: Map<String, Value>,
}

impl AgentTable {
    /// Only what bears on a call of its sandboxed tools.
    pub fn tools_alone(&self, config: &Config) -> Self {
        let sandboxed = self.tools.iter().filter(|entry| config.split_mcp_tool(entry).is_none());
        Self {
            tools: sandboxed.cloned().collect(),
            hooks: self.hooks.clone(),
            guardrails: self.guardrails.around_tools(),
            ..Self::default()
        }
    }

    pub fn settings(&self) -> Settings {
        let Self { temperature, top_p, max_tokens, .. } = *self;
        Settings {
            temperature,
            top_p,
            max_tokens,
            tool_choice: self.tool_choice.clone(),
            extra_body: self.extra_body.clone(),
        }
    }

    /// The other agents that this one names, each with the key that it stands under.
    pub fn other_agents(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let tools = self.agent_tools.iter().map(|name| ("agent_tools", name.as_str()));
        tools.chain(self.handoffs.iter().map(|entry| ("handoffs", entry.0.agent.as_str())))
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub user: String,
    pub assistant: String,
}

/// An agent's name, or a table.
#[derive(Clone)]
pub struct HandoffEntry(pub HandoffTable);

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HandoffTable {
    pub agent: String,
    pub description: Option<String>,
    pub parameters: Option<Schema>,
    pub input_filter: Option<InputFilter>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputFilter {
    DropTools,
}

/// By hand, since an untagged enum would hide what is wrong inside the table.
impl<'de> Deserialize<'de> for HandoffEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = HandoffTable;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("an agent's name, or a table with `agent`")
            }

            fn visit_str<E>(self, agent: &str) -> Result<HandoffTable, E> {
                Ok(HandoffTable { agent: agent.into(), ..HandoffTable::default() })
            }

            fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<HandoffTable, A::Error> {
                HandoffTable::deserialize(MapAccessDeserializer::new(table))
            }
        }
        deserializer.deserialize_any(Visitor).map(Self)
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginTable {
    pub source: Option<String>,
    pub sha256: Option<String>,
    pub config: Map<String, Value>,
    pub allow: Allow,
    pub credentials: Vec<CredentialTable>,
    pub limits: Limits,
    #[serde(deserialize_with = "tool_stages")]
    pub guardrails: StageLists,
    pub action: Option<Enforcement>,
    pub parallel: Option<bool>,
    pub on_error: Option<OnError>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allow {
    pub http: Vec<Origin>,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub env: Vec<String>,
    pub context: Vec<String>,
    pub set_context: Vec<String>,
    pub conversation: bool,
    pub agents: Vec<String>,
    pub reveal: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CredentialTable {
    pub origin: Origin,
    pub header: String,
    #[serde(default)]
    pub prefix: String,
    pub env: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolTable {
    #[serde(deserialize_with = "tool_stages")]
    pub guardrails: StageLists,
}
