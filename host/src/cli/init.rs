//! `banister init`

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use banister::config::DEFAULT_FILE;

use super::exit::Usage;
use super::help::examples;
use super::output::Output;
use super::{Exit, schema};

const SCRIPT_FILE: &str = "script.toml";
const SCHEMA_FILE: &str = "banister.schema.json";

const SCRIPTED: &str = "api = \"scripted\"\nscript = \"script.toml\"";
const OPENAI: &str =
    "api = \"openai-chat\" # its key is read from OPENAI_API_KEY\nname = \"gpt-5.6-luna\"";

/// Write a starter project that runs at once
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister init",
    "banister init my-agent",
]))]
pub struct Args {
    /// Where to write it [default: here]
    directory: Option<PathBuf>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<Exit> {
        let has_key = std::env::var("OPENAI_API_KEY").is_ok_and(|key| !key.trim().is_empty());
        let (default, other_name, other) =
            if has_key { (OPENAI, "scripted", SCRIPTED) } else { (SCRIPTED, "openai", OPENAI) };
        let config = include_str!("starter/banister.toml")
            .replace("@SCHEMA@", SCHEMA_FILE)
            .replace("@DEFAULT@", default)
            .replace("@OTHER_NAME@", other_name)
            .replace("@OTHER@", other);

        let directory = self.directory.unwrap_or_default();
        let files = [
            (DEFAULT_FILE, &*config),
            (SCRIPT_FILE, include_str!("starter/script.toml")),
            (SCHEMA_FILE, &schema::text()),
        ];
        let files = files.map(|(name, text)| (directory.join(name), text));
        if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
            return Err(
                Usage(format!("{} already exists; nothing was written", path.display())).into()
            );
        }
        fs::create_dir_all(&directory)
            .with_context(|| format!("cannot create {}", directory.display()))?;
        for (path, text) in &files {
            fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }

        let [config, script, schema] = files.map(|(path, _)| path.display().to_string());
        let option = if config == DEFAULT_FILE { String::new() } else { format!(" -c {config:?}") };
        let advice = format!("banister{option} run \"My address is ada@example.com\"");
        Output::new()
            .line(&format!("Wrote {config}, {script} and {schema}. Try:\n\n  {advice}"))?;
        Ok(Exit::Done)
    }
}
