//! The user's messages: edited on a terminal, or read from a pipe.

use std::io::{self, IsTerminal};

use banister::guard::MAX_SUBJECT_BYTES;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use tokio::sync::mpsc;

use crate::cli::exit::Usage;
use crate::cli::input;

pub enum Entry {
    Line(String),
    Interrupt,
    End,
}

pub enum Keyboard {
    /// The editor's history is never saved: it holds text that no guardrail has cleared.
    Terminal(Box<DefaultEditor>),
    Pipe(mpsc::Receiver<Result<String, Usage>>),
}

impl Keyboard {
    pub fn new() -> anyhow::Result<Self> {
        if io::stdin().is_terminal() {
            // Prompt on the terminal itself, so that a redirected stdout gets only answers.
            let config = Config::builder().auto_add_history(true).behavior(Behavior::PreferTerm);
            return Ok(Self::Terminal(Box::new(DefaultEditor::with_config(config.build())?)));
        }
        let (sender, receiver) = mpsc::channel(1);
        let stdin = "-".as_ref();
        let (pipe, name) = (input::open(stdin)?, input::name(stdin));
        std::thread::spawn(move || {
            let lines = input::lines(pipe, name, MAX_SUBJECT_BYTES, message);
            let mut messages = lines.map(|line| line.map(|(_, message)| message));
            messages.all(|message| sender.blocking_send(message).is_ok())
        });
        Ok(Self::Pipe(receiver))
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Terminal(_))
    }

    pub async fn read(&mut self) -> anyhow::Result<Entry> {
        match self {
            Self::Terminal(editor) => match tokio::task::block_in_place(|| editor.readline("> ")) {
                Ok(line) => Ok(Entry::Line(line)),
                // Ctrl-C drops the line, as in a shell.
                Err(ReadlineError::Interrupted) => Ok(Entry::Line(String::new())),
                Err(ReadlineError::Eof) => Ok(Entry::End),
                Err(error) => Err(error.into()),
            },
            Self::Pipe(lines) => tokio::select! {
                line = lines.recv() => Ok(line.transpose()?.map_or(Entry::End, Entry::Line)),
                Ok(()) = tokio::signal::ctrl_c() => Ok(Entry::Interrupt),
            },
        }
    }
}

fn message(line: &[u8]) -> Result<String, String> {
    let line = str::from_utf8(line).map_err(|_| "it is not UTF-8")?;
    Ok(line.trim_end_matches(['\r', '\n']).into())
}
