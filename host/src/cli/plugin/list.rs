//! `banister plugin list`

use banister::deployment::{self, Listed};

use crate::cli::output::Output;
use crate::cli::{Exit, Project};

/// List each plugin, where it comes from and where it is used
#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let plugins = deployment::inventory(&project.config_or_empty()?)?;
        let text = if self.json { serde_json::to_string(&plugins)? } else { table(plugins) };
        Output::new().line(&text)?;
        Ok(Exit::Done)
    }
}

fn table(plugins: Vec<Listed>) -> String {
    let row = |Listed { name, source, pinned, used_in }| {
        let uses = if used_in.is_empty() { "-".into() } else { used_in.join(", ") };
        [name, if pinned { source + " (pinned)" } else { source }, uses]
    };
    let heading = ["NAME", "SOURCE", "USED IN"].map(String::from);
    let rows = Vec::from_iter([heading].into_iter().chain(plugins.into_iter().map(row)));
    let [names, sources] =
        [0, 1].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter()
        .map(|[name, source, uses]| format!("{name:names$}  {source:sources$}  {uses}\n"))
        .collect()
}
