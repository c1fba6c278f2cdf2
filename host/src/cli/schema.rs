//! `banister schema`

use super::Exit;
use super::help::examples;
use super::output::Output;

/// Print the JSON Schema of banister.toml, for editors
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister schema > banister.schema.json",
]))]
pub struct Args {}

impl Args {
    pub fn execute(self) -> anyhow::Result<Exit> {
        Output::new().write(&text())?;
        Ok(Exit::Done)
    }
}

/// The schema as a file holds it.
pub fn text() -> String {
    format!("{:#}\n", banister::config::schema())
}
