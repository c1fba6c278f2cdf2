//! `banister plugin build`

use std::path::PathBuf;
use std::time::Instant;

use banister::authoring::{self, Built, Changes, Package};
use banister::sandbox::Sandbox;
use bytesize::ByteSize;

use crate::cli::help::examples;
use crate::cli::output::Output;
use crate::cli::{Exit, Project, log};

/// Build a plugin's project into NAME.wasm
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister plugin build",
    "banister plugin build orders --watch --out plugins",
]))]
pub struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    directory: PathBuf,

    /// Also put the plugin in this directory, such as one that a server watches
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Build again whenever a source file changes
    #[arg(short, long)]
    watch: bool,
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let sandbox = project.sandbox()?;
        if !self.watch {
            return self.build(&sandbox).await.map(|()| Exit::Done);
        }
        // Fail now if the folder has no project, instead of watching it.
        Package::read(&self.directory)?;
        let mut changes = Changes::since_now(&self.directory);
        loop {
            if let Err(error) = self.build(&sandbox).await {
                log::error(&error);
            }
            tracing::info!("waiting for changes");
            changes.next().await;
        }
    }

    async fn build(&self, sandbox: &Sandbox) -> anyhow::Result<()> {
        let started = Instant::now();
        let Built { file, size } =
            authoring::build(&self.directory, self.out.as_deref(), sandbox).await?;
        let seconds = started.elapsed().as_secs_f64();
        Ok(Output::new().line(&format!("Built {file} ({}) in {seconds:.1} s", ByteSize(size)))?)
    }
}
