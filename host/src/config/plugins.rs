//! Plugins: as they are validated, and as `[plugins.NAME]` tables.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::entry::StagedEntries;
use super::stages::{StageLists, ToolStages, tool_stages};
use crate::guard::{Enforcement, OnError};
use crate::oci;
use crate::sandbox::{Limits, Origin};

/// How a plugin is set up. The default is that of one without a table.
#[derive(Clone, Default)]
pub struct PluginConfig {
    /// Unless set, the plugin's own name is looked up.
    pub location: Option<PluginLocation>,
    pub sha256: Option<String>,
    pub config: Map<String, Value>,
    pub allow: Allow,
    pub credentials: Vec<CredentialHeader>,
    pub limits: Limits,
    /// Guardrails on its tools.
    pub guardrails: StagedEntries,
    pub action: Option<Enforcement>,
    pub parallel: Option<bool>,
    pub on_error: Option<OnError>,
}

/// What a table's `source` says.
#[derive(Clone, PartialEq, Eq)]
pub enum PluginLocation {
    /// A name to look up in the plugin directories and among the bundled plugins.
    Named(String),
    File(PathBuf),
    Registry(String),
}

/// Where `NAME.wasm` is the plugin `NAME`.
#[derive(Clone, PartialEq, Eq)]
pub struct PluginDirectory {
    /// As the file writes it.
    pub name: PathBuf,
    pub path: PathBuf,
    /// It is the default, which need not exist.
    pub is_implied: bool,
}

impl PluginConfig {
    pub(super) fn new(name: &str, table: PluginTable, directory: &Path) -> Self {
        let location = table.source.map(|source| match source {
            _ if source.starts_with(oci::SCHEME) => PluginLocation::Registry(source),
            _ if source.ends_with(".wasm") => PluginLocation::File(directory.join(source)),
            _ => PluginLocation::Named(source),
        });
        let guardrails = table.guardrails.entries(&["plugins", name]);
        let PluginTable {
            sha256,
            config,
            allow,
            credentials,
            limits,
            action,
            parallel,
            on_error,
            ..
        } = table;
        Self {
            location,
            sha256,
            config,
            allow,
            credentials,
            limits,
            guardrails,
            action,
            parallel,
            on_error,
        }
    }
}

impl PluginDirectory {
    pub(super) fn all(names: Option<Vec<PathBuf>>, directory: &Path) -> Vec<Self> {
        let is_implied = names.is_none();
        let names = names.unwrap_or_else(|| vec!["plugins".into()]);
        names
            .into_iter()
            .map(|name| Self { path: directory.join(&name), name, is_implied })
            .collect()
    }
}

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
    pub credentials: Vec<CredentialHeader>,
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
pub struct CredentialHeader {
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
