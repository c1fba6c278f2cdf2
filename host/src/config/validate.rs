//! Names in the file that must resolve within it.

use super::{Config, ConfigError};
use crate::agent::BuildError;
use crate::guard::is_label;
use crate::text::suggest;

impl Config {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        self.validate_sessions()?;
        if let Some(name) = &self.file.default_agent {
            self.require_agent(&["default_agent"], name)?;
        }
        for (name, agent) in &self.file.agents {
            if let Some(model) = &agent.model {
                self.require_model(&["agents", name, "model"], model)?;
            }
            for (key, other) in agent.other_agents() {
                self.require_agent(&["agents", name, key, other], other)?;
            }
        }
        for (name, plugin) in &self.file.plugins {
            for agent in &plugin.allow.agents {
                self.require_agent(&["plugins", name, "allow", "agents", agent], agent)?;
            }
            self.require_labels(["plugins", name], &plugin.allow.reveal)?;
        }
        self.file.mcp.iter().try_for_each(|(name, table)| self.validate_mcp(name, table))?;
        self.validate_server()?;
        self.file.models.iter().try_for_each(|(name, model)| model.validate(name, &self.source))
    }

    /// Checks the `allow.reveal` of the table at `[kind, name]`.
    pub(super) fn require_labels(
        &self,
        [kind, name]: [&str; 2],
        labels: &[String],
    ) -> Result<(), ConfigError> {
        let Some(label) = labels.iter().find(|label| !is_label(label)) else { return Ok(()) };
        let fault = "a label is up to 40 of A-Z, 0-9 and _, such as EMAIL";
        Err(self.source.error(&[kind, name, "allow", "reveal", label], fault))
    }

    /// Checks that `name`, which stands at `keys`, is an agent's.
    pub(super) fn require_agent(&self, keys: &[&str], name: &str) -> Result<(), ConfigError> {
        self.unknown_agent(name).map_or(Ok(()), |fault| Err(self.source.error(keys, fault)))
    }

    /// Why `name` is no agent's, if it is not.
    pub(crate) fn unknown_agent(&self, name: &str) -> Option<String> {
        (!self.file.agents.contains_key(name)).then(|| {
            let advice = suggest(name, self.file.agents.keys().map(String::as_str));
            BuildError::UnknownAgent { name: name.into(), advice }.to_string()
        })
    }

    /// Checks that `name`, which stands at `keys`, is a model's.
    pub(super) fn require_model(&self, keys: &[&str], name: &str) -> Result<(), ConfigError> {
        if self.file.models.contains_key(name) {
            return Ok(());
        }
        let advice = suggest(name, self.file.models.keys().map(String::as_str));
        Err(self.source.error(keys, format!("there is no [models.{name}]; {advice}")))
    }
}
