//! `banister.toml`. The tables as they are typed stay in this module, and a [`Config`] is made of
//! them once they have passed the checks that need no plugin.

mod agents;
mod default_agent;
mod entry;
mod error;
mod file;
mod grants;
mod http_url;
mod mcp;
mod models;
mod names;
mod plugins;
mod schema;
mod secret;
mod server;
mod sessions;
mod source;
mod stages;
mod tracing;
mod validate;

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

pub(crate) use agents::{AgentConfig, ToolsConfig, ToolsEntry};
pub(crate) use entry::{Entry, StagedEntries, around_tools};
pub use error::ConfigError;
pub(crate) use mcp::McpConfig;
pub(crate) use plugins::{PluginConfig, PluginDirectory, PluginLocation};
pub use schema::schema;
pub(crate) use server::{ApiKey, Audience, Media, ServerConfig};
pub(crate) use source::Source;

use crate::guard::Stage;
use file::File;
use names::{unknown_agent, unknown_model};

/// The name of the configuration file, unless another is given.
pub const DEFAULT_FILE: &str = "banister.toml";

/// A configuration whose keys are all known, and whose agents and models all resolve. Its defaults
/// are filled in, and its paths are joined to its directory.
#[derive(Clone)]
pub struct Config {
    pub(crate) agents: IndexMap<String, AgentConfig>,
    /// The run-wide guardrails.
    pub(crate) guardrails: StagedEntries,
    /// Those of each `[tools.NAME]` table.
    pub(crate) tool_guardrails: IndexMap<String, StagedEntries>,
    pub(crate) plugins: IndexMap<String, PluginConfig>,
    pub(crate) plugin_directories: Vec<PluginDirectory>,
    pub(crate) mcp: IndexMap<String, McpConfig>,
    pub(crate) server: ServerConfig,
    /// Who can reach the server, if it is loaded for one.
    pub(crate) audience: Option<Audience>,
    // These three name variables, which are read only when a model, a store or a tracer is made.
    models: IndexMap<String, models::ModelTable>,
    sessions: sessions::SessionsTable,
    tracing: tracing::TracingTable,
    default_agent: Option<String>,
    /// The model that stands in for `[models.default]`.
    model_override: Option<String>,
    /// The agent that stands in for the default.
    agent_override: Option<String>,
    source: Source,
}

impl Config {
    /// Reads a file. Paths in it are relative to it.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let source = Source::read(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => ConfigError::new(format!(
                "there is no {}; write one with `banister init`, or name another with `-c FILE`",
                path.display()
            )),
            _ => ConfigError::new(format!("cannot read {}: {error}", path.display())),
        })?;
        Self::from_source(source)
    }

    /// Parses `toml` as if it stood in the file at `path`.
    pub fn parse(toml: impl Into<String>, path: impl Into<PathBuf>) -> Result<Self, ConfigError> {
        Self::from_source(Source::new(path.into(), toml.into()))
    }

    fn from_source(source: Source) -> Result<Self, ConfigError> {
        fn each<T, U>(
            tables: IndexMap<String, T>,
            convert: impl Fn(&str, T) -> U,
        ) -> IndexMap<String, U> {
            tables.into_iter().map(|(name, table)| (name.clone(), convert(&name, table))).collect()
        }
        let file: File = source.parse()?;
        validate::validate(&file, &source)?;

        let default_agent =
            file.default_agent.as_ref().or(default_agent::first_for_callers(&file)).cloned();
        let (directory, servers) = (source.directory(), Vec::from_iter(file.mcp.keys().cloned()));
        let config = Self {
            agents: each(file.agents, |name, table| AgentConfig::new(name, table, &servers)),
            guardrails: file.guardrails.entries(&[]),
            tool_guardrails: each(file.tools, |name, table| {
                table.guardrails.entries(&["tools", name])
            }),
            plugins: each(file.plugins, |name, table| PluginConfig::new(name, table, directory)),
            plugin_directories: PluginDirectory::all(file.plugin_dirs, directory),
            mcp: each(file.mcp, McpConfig::new),
            server: file.server.into(),
            audience: None,
            models: file.models,
            sessions: file.sessions,
            tracing: file.tracing,
            default_agent,
            model_override: None,
            agent_override: None,
            source,
        };
        config.validate_sessions().map(|()| config)
    }

    /// Uses `[models.NAME]` wherever the file means its default model.
    pub fn with_model(self, name: &str) -> Result<Self, ConfigError> {
        self.refuse(unknown_model(name, self.models.keys()))?;
        Ok(Self { model_override: Some(name.into()), ..self })
    }

    /// Makes this agent the default, if one is named.
    pub fn with_agent(self, name: Option<&str>) -> Result<Self, ConfigError> {
        let Some(name) = name else { return Ok(self) };
        self.refuse(unknown_agent(name, self.agents.keys()))?;
        Ok(Self { agent_override: Some(name.into()), ..self })
    }

    /// The file as it is now, with the same overrides.
    pub(crate) fn reread(&self) -> Result<Self, ConfigError> {
        let config = Self { audience: self.audience, ..Self::read(self.path())? };
        let config = config.with_agent(self.agent_override.as_deref())?;
        self.model_override.as_deref().into_iter().try_fold(config, Self::with_model)
    }

    /// Whether the file still holds the text that this was parsed from.
    pub(crate) fn is_as_saved(&self) -> bool {
        Source::read(self.path()).is_ok_and(|saved| saved.text() == self.source.text())
    }

    /// The key of every value that the file sets, with where its statement stands, in order.
    pub(crate) fn written_keys(&self) -> Vec<(usize, Vec<String>)> {
        self.source.keys()
    }

    pub(crate) fn last_line(&self) -> Option<&str> {
        self.source.text().trim_end().lines().next_back()
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        self.source.path()
    }

    /// The directory that the file's paths are relative to.
    pub fn directory(&self) -> &Path {
        self.source.directory()
    }

    /// The name of the agent that a run starts with unless it names another. An agent that only
    /// guardrails run is the default only if it is named as that.
    pub fn default_agent(&self) -> Option<&str> {
        self.agent_override.as_deref().or(self.default_agent.as_deref())
    }

    /// The agent that a run starts with: the one that is `named`, or else the default.
    pub fn starting_agent<'a>(&'a self, named: Option<&'a str>) -> Result<&'a str, ConfigError> {
        let fault = match self.agents.is_empty() {
            true => "no agent is defined; add an [agents.NAME] table",
            false => "only guardrails run its agents; add another, or name one as `default_agent`",
        };
        let name = named.or(self.default_agent()).ok_or_else(|| self.error(&[], fault))?;
        self.refuse(unknown_agent(name, self.agents.keys())).map(|()| name)
    }

    /// The names of the run-wide guardrails at a stage, and of the default agent's.
    pub fn default_guardrails(&self, stage: Stage) -> Vec<String> {
        let own =
            self.default_agent().into_iter().flat_map(|name| &self.agents[name].tools.guardrails);
        let staged = self.guardrails.iter().chain(own).filter(|(at, _)| *at == stage);
        staged.map(|(_, entry)| entry.name.clone()).collect()
    }

    /// An error at the line that `keys` lead to, or else about the file.
    pub(crate) fn error(&self, keys: &[&str], fault: impl Display) -> ConfigError {
        self.source.error(keys, fault)
    }

    /// An error at `entry`, which may also be a name from outside the file.
    pub(crate) fn error_at(&self, entry: &Entry, fault: String) -> ConfigError {
        if entry.list.is_empty() {
            ConfigError::new(fault)
        } else {
            self.error(&entry.keys(), fault)
        }
    }

    fn refuse(&self, fault: Option<String>) -> Result<(), ConfigError> {
        fault.map_or(Ok(()), |fault| Err(self.error(&[], fault)))
    }

    /// The name of the model that an agent uses.
    pub(crate) fn model_of<'a>(&'a self, agent: &'a AgentConfig) -> &'a str {
        let named = agent.model.as_deref().filter(|name| *name != "default");
        named.or(self.model_override.as_deref()).unwrap_or("default")
    }
}
