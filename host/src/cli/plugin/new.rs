//! `banister plugin new`

use std::path::PathBuf;

use banister::authoring::{self, Kind, Language};

use crate::cli::Exit;
use crate::cli::help::examples;
use crate::cli::output::Output;

/// Write a small, working plugin with its tests
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister plugin new employee-ids",
    "banister plugin new orders --kind tool --lang python",
]))]
pub struct Args {
    /// The plugin's name, and the folder to write it in
    name: PathBuf,

    /// What the plugin is
    #[arg(long, value_enum, default_value_t = Kind::Guardrail)]
    kind: Kind,

    /// What it is written in
    #[arg(long, value_enum, default_value_t = Language::Rust)]
    lang: Language,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<Exit> {
        let code = authoring::scaffold(&self.name, self.kind, self.lang)?;
        Output::new().line(&format!(
            "Wrote {}, whose code is {code}. In that folder, try:\n\n  banister plugin build\n  banister plugin test",
            self.name.display()
        ))?;
        Ok(Exit::Done)
    }
}
