//! `banister plugin list`

use banister::deployment::{self, Listed};

use crate::cli::help::examples;
use crate::cli::output::Output;
use crate::cli::{Exit, Project, table};

/// List each plugin, where it comes from and where it is used
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister plugin list",
    "banister plugin list --json",
]))]
pub struct Args {
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let plugins = deployment::inventory(&project.config_or_empty()?)?;
        if self.json {
            Output::new().json(&serde_json::to_value(plugins)?)?;
        } else {
            let rows = plugins.into_iter().map(row);
            Output::new()
                .styled(&table::render(["NAME", "SOURCE", "USED IN"], rows, |_, _| None))?;
        }
        Ok(Exit::Done)
    }
}

fn row(Listed { name, source, pinned, used_in }: Listed) -> [String; 3] {
    let uses = if used_in.is_empty() { "-".into() } else { used_in.join(", ") };
    [name, if pinned { source + " (pinned)" } else { source }, uses]
}
