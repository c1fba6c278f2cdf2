//! `banister.toml`: the file as it is typed, and the checks that need no plugin.

mod agents;
mod error;
mod file;
mod grants;
mod http_url;
mod mcp;
mod models;
mod plugins;
mod schema;
mod secret;
mod server;
mod sessions;
mod source;
mod stages;
mod tracing;
mod validate;

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use agents::AgentTable;
pub use error::ConfigError;
pub(crate) use file::File;
pub(crate) use plugins::PluginTable;
pub use schema::schema;
pub(crate) use server::{Audience, KeyTable, Media, ServerTable};
pub(crate) use source::Source;
pub(crate) use stages::StageLists;

use crate::guard::Stage;

/// The name of the configuration file, unless another is given.
pub const DEFAULT_FILE: &str = "banister.toml";

/// A configuration whose keys are all known, and whose agents and models all resolve.
#[derive(Clone)]
pub struct Config {
    pub(crate) file: File,
    pub(crate) source: Source,
    /// The model that stands in for `[models.default]`.
    model_override: Option<String>,
    /// The agent that stands in for `default_agent`.
    agent_override: Option<String>,
    /// Who can reach the server, if it is loaded for one.
    pub(crate) audience: Option<Audience>,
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
        let config = Self {
            file: source.parse()?,
            source,
            model_override: None,
            agent_override: None,
            audience: None,
        };
        config.validate()?;
        Ok(config)
    }

    /// Uses `[models.NAME]` wherever the file means its default model.
    pub fn with_model(self, name: &str) -> Result<Self, ConfigError> {
        self.require_model(&[], name)?;
        Ok(Self { model_override: Some(name.into()), ..self })
    }

    /// Makes this agent the default, if one is named.
    pub fn with_agent(mut self, name: Option<&str>) -> Result<Self, ConfigError> {
        let Some(name) = name else { return Ok(self) };
        self.require_agent(&[], name)?;
        self.file.default_agent = Some(name.into());
        Ok(Self { agent_override: Some(name.into()), ..self })
    }

    /// The file as it is now, with the same overrides.
    pub(crate) fn reread(&self) -> Result<Self, ConfigError> {
        let mut config = self.clone();
        Self { file: config.file, source: config.source, .. } = Self::read(self.path())?;
        let config = config.with_agent(self.agent_override.as_deref())?;
        self.model_override.as_deref().into_iter().try_fold(config, Self::with_model)
    }

    /// Whether the file still holds the text that this was parsed from.
    pub(crate) fn is_as_saved(&self) -> bool {
        Source::read(self.path()).is_ok_and(|saved| saved.text() == self.source.text())
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        self.source.path()
    }

    /// The directory that the file's paths are relative to.
    pub fn directory(&self) -> &Path {
        self.path().parent().unwrap_or(Path::new(""))
    }

    /// The name of the agent that a run starts with unless it names another.
    pub fn default_agent(&self) -> Option<&str> {
        self.file.default_agent.as_ref().or(self.file.agents.keys().next()).map(String::as_str)
    }

    /// The agent that a run starts with: the one that is `named`, or else the default.
    pub fn starting_agent<'a>(&'a self, named: Option<&'a str>) -> Result<&'a str, ConfigError> {
        let none = || self.source.error(&[], "no agent is defined; add an [agents.NAME] table");
        let name = named.or(self.default_agent()).ok_or_else(none)?;
        self.require_agent(&[], name).map(|()| name)
    }

    /// The names of the run-wide guardrails at a stage, and of the default agent's.
    pub fn default_guardrails(&self, stage: Stage) -> Vec<String> {
        let own = self.default_agent().map(|name| &self.file.agents[name].guardrails);
        let named = [&self.file.guardrails].into_iter().chain(own).flat_map(StageLists::iter);
        named.filter(|(at, _)| *at == stage).map(|(_, name)| name.into()).collect()
    }

    /// An error at `keys`. With none, it is about a name that the file does not hold.
    pub(crate) fn error_or_plain(&self, keys: &[&str], fault: String) -> ConfigError {
        if keys.is_empty() { ConfigError::new(fault) } else { self.source.error(keys, fault) }
    }

    /// The name of the model that an agent uses.
    pub(crate) fn model_of<'a>(&'a self, agent: &'a AgentTable) -> &'a str {
        let named = agent.model.as_deref().filter(|name| *name != "default");
        named.or(self.model_override.as_deref()).unwrap_or("default")
    }
}
