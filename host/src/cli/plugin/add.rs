//! `banister plugin add`

use banister::authoring::{self, Addition, PluginSource};

use super::inspect::summary;
use crate::cli::help::examples;
use crate::cli::output::Output;
use crate::cli::{Exit, Project};

/// Add a plugin to the configuration, with its digest pinned and nothing granted
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister plugin add orders/orders.wasm",
    "banister plugin add oci://registry.example.com/acme/orders:1.1.0 --replace",
]))]
pub struct Args {
    /// A .wasm file, an https:// URL, or oci://HOST/REPOSITORY:TAG
    source: PluginSource,

    /// Its name in the configuration [default: the file's or the repository's]
    #[arg(long)]
    name: Option<String>,

    /// The SHA-256 that the component must have
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,

    /// Take the place of the plugin that has this name, with its settings and its grants
    #[arg(long)]
    replace: bool,
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let Self { source, name, sha256, replace } = self;
        let config = project.config_or_empty()?;
        let addition = Addition { source, name, sha256, replace };
        let added = authoring::add(&config, addition, &project.sandbox()?).await?;
        Output::new().line(&format!(
            "{}\n\nPinned as [plugins.{}] in {}. Only `allow` keys that you write there grant anything.",
            summary(&added),
            added.name,
            config.path().display()
        ))?;
        Ok(Exit::Done)
    }
}
