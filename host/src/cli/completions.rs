//! `banister completions`

use clap_complete::Shell;

use super::Exit;
use super::help::examples;
use super::output::Output;

/// Print a script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister completions bash > ~/.local/share/bash-completion/completions/banister",
    "banister completions zsh > ~/.zfunc/_banister",
    "banister completions fish > ~/.config/fish/completions/banister.fish",
]))]
pub struct Args {
    /// The shell
    shell: Shell,
}

impl Args {
    pub fn execute(self, mut command: clap::Command) -> anyhow::Result<Exit> {
        // Generate into a buffer: writing to stdout, the generator would panic on a closed pipe.
        let (mut script, name) = (Vec::new(), command.get_name().to_owned());
        clap_complete::generate(self.shell, &mut command, name, &mut script);
        Output::new().line(&String::from_utf8(script)?)?;
        Ok(Exit::Done)
    }
}
