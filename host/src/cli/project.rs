//! The options that say which configuration to load, and how.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use banister::config::{Config, ConfigError, DEFAULT_FILE};
use banister::deployment::{Deployment, Scope};
use banister::sandbox::{CallReport, Sandbox, SandboxOptions};

use super::{log, style};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Project {
    /// The configuration file [default: ./banister.toml]
    #[arg(short, long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Use [models.NAME] in place of the default model
    #[arg(long, global = true, value_name = "NAME", env = "BANISTER_MODEL")]
    model: Option<String>,

    /// Show what plugins print, and their errors. This can hold unchecked text
    #[arg(long, global = true)]
    plugin_output: bool,
}

impl Project {
    pub fn config(&self) -> Result<Config, ConfigError> {
        let config = Config::read(self.config.as_deref().unwrap_or(DEFAULT_FILE.as_ref()))?;
        match self.model.as_deref().filter(|name| !name.is_empty()) {
            Some(name) => config.with_model(name),
            None => Ok(config),
        }
    }

    /// The configuration, or an empty one where none was named and the default is not there.
    pub fn config_or_empty(&self) -> Result<Config, ConfigError> {
        if self.config.is_none() && Path::new(DEFAULT_FILE).symlink_metadata().is_err() {
            return Config::parse("", DEFAULT_FILE);
        }
        self.config()
    }

    pub fn sandbox(&self) -> anyhow::Result<Sandbox> {
        let observer = self.plugin_output.then(|| Arc::new(show_plugin_output) as _);
        Sandbox::with_options(SandboxOptions { observer, ..SandboxOptions::default() })
    }

    pub async fn deploy(&self, config: &Config, scope: Scope<'_>) -> anyhow::Result<Deployment> {
        Ok(Deployment::load_scope(config, &self.sandbox()?, scope).await?)
    }
}

fn show_plugin_output(report: &CallReport) {
    for line in report.printed.lines().chain(report.error.iter().flat_map(|error| error.lines())) {
        log::say(style::ASIDE, &report.plugin, line);
    }
}
