//! `banister plugin push`

use std::path::PathBuf;

use anyhow::Context;
use banister::authoring::{Package, PluginSource, warn_if_unbuilt};
use banister::oci::{self, Reference};

use crate::cli::exit::Usage;
use crate::cli::help::examples;
use crate::cli::output::Output;
use crate::cli::{Exit, Project};

/// Publish a plugin to an OCI registry
#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
#[command(after_help = examples(&[
    "banister plugin push oci://registry.example.com/acme/orders",
    "banister plugin push orders.wasm oci://registry.example.com/acme/orders:1.1.0",
]))]
pub struct Args {
    /// The plugin [default: what `build` left in this folder]
    file: Option<PathBuf>,

    /// oci://HOST/REPOSITORY:TAG. Without a tag, the plugin's version is the tag
    reference: Reference,
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let file = PluginSource::File(match self.file {
            Some(file) => file,
            None => Package::read(".".as_ref()).inspect(warn_if_unbuilt)?.component(),
        });
        let wasm = file.fetch(None).await?;
        let examined = project.sandbox()?.examine(&file.name(), &wasm).await;
        let examined = examined.with_context(|| format!("cannot load {file}"))?;
        let reference = (self.reference.or_tag(&examined.manifest.version))
            .map_err(|_| Usage("the plugin's version cannot be a tag; name one".into()))?;
        let manifest = oci::push(&reference, wasm, &examined).await;
        let manifest = manifest.with_context(|| format!("cannot push to {reference}"))?;
        Output::new().line(&format!(
            "Pushed {reference}@{manifest}\nOthers add it with:\n\n  banister plugin add {reference} --sha256 {}",
            examined.digest
        ))?;
        Ok(Exit::Done)
    }
}
