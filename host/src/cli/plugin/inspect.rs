//! `banister plugin inspect`

use banister::authoring::{self, Inspection, Need};
use banister::text::excerpt;
use bytesize::ByteSize;
use serde_json::Value;

use crate::cli::help::examples;
use crate::cli::output::Output;
use crate::cli::{Exit, Project};

/// A plugin's manifest is untrusted text, so each value gets one line of bounded length.
const LONGEST_LINE: usize = 400;

/// Show what a plugin is, and what it asks for beside what it is granted
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister plugin inspect pii",
    "banister plugin inspect orders.wasm --json",
]))]
pub struct Args {
    /// A plugin's name, a .wasm file, an https:// URL or an oci:// reference
    plugin: String,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let inspection =
            authoring::inspect(&project.config_or_empty()?, &self.plugin, &project.sandbox()?)
                .await?;
        if self.json {
            Output::new().json(&serde_json::to_value(inspection)?)?;
            return Ok(Exit::Done);
        }
        let mut text = summary(&inspection);
        let indented =
            |schema: &Value| format!("\n    {}", format!("{schema:#}").replace('\n', "\n    "));
        for tool in &inspection.tools {
            let field = |key: &str| tool[key].as_str().unwrap_or_default();
            text += &rows("tool", [format!("{}: {}", field("name"), field("description"))]);
            text += &indented(&tool["parameters"]);
        }
        if let Some(schema) = &inspection.config_schema {
            text += &format!("\n  config schema{}", indented(schema));
        }
        Output::new().line(&text)?;
        if let Some(error) = inspection.start_error {
            tracing::warn!("its traits and tools are not known, since it does not start: {error}");
        }
        Ok(Exit::Done)
    }
}

/// What an operator needs in order to trust a plugin.
pub fn summary(plugin: &Inspection) -> String {
    let Inspection { name, version, description, source, sha256, .. } = plugin;
    let need = |Need { need, granted }: &Need| {
        format!("{}: {need}", if *granted { "granted" } else { "NOT granted" })
    };
    [
        excerpt(&format!("{name} {version}: {description}"), LONGEST_LINE),
        rows("kind", [[&plugin.kinds[..], &plugin.traits[..]].concat().join(", ")]),
        rows("source", [format!("{source} ({})", ByteSize(plugin.size))]),
        rows("sha256", [sha256.clone()]),
        rows("asks for", plugin.needs.iter().map(need)),
        rows("granted", plugin.grants.iter().cloned()),
    ]
    .concat()
}

fn rows(label: &str, values: impl IntoIterator<Item = String>) -> String {
    let mut values = Vec::from_iter(values);
    if values.is_empty() {
        values.push("nothing".into());
    }
    let labels = [label].into_iter().chain(std::iter::repeat(""));
    labels
        .zip(values)
        .map(|(label, value)| format!("\n  {label:<10}{}", excerpt(&value, LONGEST_LINE)))
        .collect()
}
