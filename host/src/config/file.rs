//! The file as it is typed.
//!
//! The doc comments of its tables, here and in the files beside this, are what editors show.

use std::collections::BTreeMap;
use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::agents::AgentTable;
use super::mcp::McpTable;
use super::models::ModelTable;
use super::plugins::PluginTable;
use super::server::ServerTable;
use super::sessions::SessionsTable;
use super::stages::{StageLists, ToolStages, tool_stages};
use super::tracing::TracingTable;

/// Banister's configuration. Paths are relative to this file.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "banister.toml")]
pub struct File {
    /// The agent that runs start with. Unless set, the first in the file that is not only a judge.
    pub default_agent: Option<String>,
    /// Where `NAME.wasm` is the plugin `NAME`. Unless set, `plugins`.
    pub plugin_dirs: Option<Vec<PathBuf>>,
    /// Models, by name. An agent without `model` uses `default`.
    #[schemars(with = "BTreeMap<String, ModelTable>")]
    pub models: IndexMap<String, ModelTable>,
    /// Guardrails for every run. An agent's own lists add to these.
    pub guardrails: StageLists,
    /// Agents, by name.
    #[schemars(with = "BTreeMap<String, AgentTable>")]
    pub agents: IndexMap<String, AgentTable>,
    /// Where conversations are kept, and how much of one a run reads.
    pub sessions: SessionsTable,
    /// MCP servers whose tools agents may use, by name. They run outside the sandbox.
    #[schemars(with = "BTreeMap<String, McpTable>")]
    pub mcp: IndexMap<String, McpTable>,
    /// Plugins that are configured, granted something or renamed, by name.
    #[schemars(with = "BTreeMap<String, PluginTable>")]
    pub plugins: IndexMap<String, PluginTable>,
    /// Single tools, by the name that the model sees.
    #[schemars(with = "BTreeMap<String, ToolTable>")]
    pub tools: IndexMap<String, ToolTable>,
    /// What traces hold, and where they go.
    pub tracing: TracingTable,
    /// What `banister serve` offers.
    pub server: ServerTable,
}

/// One tool's settings.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolTable {
    /// Guardrails on this tool only.
    #[serde(deserialize_with = "tool_stages")]
    #[schemars(with = "ToolStages")]
    pub guardrails: StageLists,
}
