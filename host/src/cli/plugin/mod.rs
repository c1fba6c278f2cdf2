//! `banister plugin`

mod add;
mod build;
mod inspect;
mod list;
mod new;
mod push;
mod test;

use super::help::examples;
use super::{Exit, Project};

/// Write, build, test and share plugins
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister plugin new employee-ids --lang python",
    "banister plugin list",
    "banister plugin inspect pii",
]))]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    New(new::Args),
    Build(build::Args),
    Test(test::Args),
    Inspect(inspect::Args),
    List(list::Args),
    Add(add::Args),
    Push(push::Args),
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        match self.command {
            Command::New(args) => args.execute(),
            Command::Build(args) => args.execute(project).await,
            Command::Test(args) => args.execute(project).await,
            Command::Inspect(args) => args.execute(project).await,
            Command::List(args) => args.execute(project),
            Command::Add(args) => args.execute(project).await,
            Command::Push(args) => args.execute(project).await,
        }
    }
}
