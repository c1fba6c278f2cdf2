//! `banister validate`

use banister::deployment::Scope;

use super::help::examples;
use super::output::Output;
use super::{Exit, Project};

/// Load and check the configuration and its plugins, without running anything
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister validate",
    "banister validate -c staging.toml",
]))]
pub struct Args {}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let config = project.config()?;
        config.sessions()?;
        let deployment = project.deploy(&config, Scope::Everything).await?;
        let count = |number: usize, noun: &str| {
            format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
        };
        let agents = count(deployment.runner().agents().count(), "agent");
        let plugins = count(deployment.plugins().count(), "plugin");
        Output::new()
            .line(&format!("{} is valid: {agents}, {plugins}", config.path().display()))?;
        Ok(Exit::Done)
    }
}
