//! The user's messages: edited on a terminal, or read from a pipe.

use std::io::{self, BufRead, BufReader, IsTerminal, Read};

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
    /// Its history is never saved: it holds text that no guardrail has cleared.
    Terminal(Box<DefaultEditor>),
    Pipe(mpsc::Receiver<Result<String, Usage>>),
}

impl Keyboard {
    pub fn new() -> anyhow::Result<Self> {
        if io::stdin().is_terminal() {
            // On the terminal itself, so that a redirected stdout gets only answers.
            let config = Config::builder().auto_add_history(true).behavior(Behavior::PreferTerm);
            return Ok(Self::Terminal(Box::new(DefaultEditor::with_config(config.build())?)));
        }
        let (sender, receiver) = mpsc::channel(1);
        let mut pipe = BufReader::new(input::open("-".as_ref())?);
        std::thread::spawn(move || {
            let lines = (1..).map_while(|number| read_line(&mut pipe, number).transpose());
            lines.map(|line| sender.blocking_send(line)).all(|sent| sent.is_ok())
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

fn read_line(pipe: &mut impl BufRead, number: usize) -> Result<Option<String>, Usage> {
    let mut line = Vec::new();
    let fault = match pipe.take(MAX_SUBJECT_BYTES as u64 + 1).read_until(b'\n', &mut line) {
        Ok(0) => return Ok(None),
        Ok(length) if length > MAX_SUBJECT_BYTES => {
            format!("it is over the limit of {} MiB", MAX_SUBJECT_BYTES >> 20)
        }
        Ok(_) => match str::from_utf8(&line) {
            Ok(line) => return Ok(Some(line.trim_end_matches(['\r', '\n']).into())),
            Err(_) => "it is not UTF-8".into(),
        },
        Err(error) => error.to_string(),
    };
    Err(Usage(format!("the standard input, line {number}: {fault}")))
}
