//! `[plugins.NAME]` tables.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::stages::{StageLists, ToolStages, tool_stages};
use crate::guard::{Enforcement, OnError};
use crate::sandbox::{Limits, Origin};

/// A plugin's settings. A list of guardrails, tools or hooks must name it to switch it on.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PluginTable {
    /// A plugin's name, a path ending in `.wasm`, or `oci://…`. Unless set, the table's name.
    pub source: Option<String>,
    /// The digest that the component must have.
    pub sha256: Option<String>,
    /// The plugin's own settings. `banister plugin inspect` shows their schema.
    pub config: Map<String, Value>,
    /// What the plugin is granted.
    pub allow: Allow,
    /// Headers that the host adds to its requests. The plugin never holds their values.
    pub credentials: Vec<CredentialTable>,
    /// What one call may use.
    pub limits: Limits,
    /// Guardrails on this plugin's tools only.
    #[serde(deserialize_with = "tool_stages")]
    #[schemars(with = "ToolStages")]
    pub guardrails: StageLists,
    /// What any verdict of this guardrail but allow becomes.
    pub action: Option<Enforcement>,
    /// Whether at `input` this guardrail races the first model call.
    pub parallel: Option<bool>,
    /// What happens when this guardrail gives no verdict.
    pub on_error: Option<OnError>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Allow {
    /// Origins that it may send requests to, such as `https://*.example.com`.
    #[schemars(with = "Vec<String>")]
    pub http: Vec<Origin>,
    /// Directories that it may read. It sees `docs` as `/docs`.
    pub read: Vec<PathBuf>,
    /// Directories that it may read and write.
    pub write: Vec<PathBuf>,
    /// Variables that it may read.
    pub env: Vec<String>,
    /// Keys of the run's context that it may read.
    pub context: Vec<String>,
    /// Keys of the run's context that it may change.
    pub set_context: Vec<String>,
    /// Whether it may read the messages so far.
    pub conversation: bool,
    /// Agents that it may run.
    pub agents: Vec<String>,
    /// Labels of redacted values that its tools get back, such as `EMAIL`.
    pub reveal: Vec<String>,
}

/// A header for requests to one origin.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CredentialTable {
    /// An origin that `allow.http` grants.
    #[schemars(with = "String")]
    pub origin: Origin,
    /// The header's name.
    pub header: String,
    /// What stands before the value, such as `Bearer `.
    #[serde(default)]
    pub prefix: String,
    /// The variable that holds the value.
    pub env: String,
}
