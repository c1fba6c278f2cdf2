//! `banister trace`

mod table;
mod tree;
mod view;

use std::io::Write;
use std::net::SocketAddr;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use banister::text::excerpt;
use banister::trace::{Filter, Store, StoredTrace, TraceId};
use serde_json::Value;

use super::exit::Usage;
use super::{Exit, log};

/// List, show and browse the traces of earlier runs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  banister trace list --blocked
  banister trace show last
  banister trace view")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List traces, newest first
    List {
        #[command(flatten)]
        filter: Filter,

        /// The most traces to list
        #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
        limit: usize,

        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show one trace as a tree, with timings
    Show {
        /// A trace's id, or `last`
        #[arg(default_value = "last")]
        id: String,

        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Serve a page that shows the traces, on this machine only
    View {
        /// A loopback address; port 0 takes a free one
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
        listen: SocketAddr,
    },
}

impl Args {
    pub async fn execute(self) -> anyhow::Result<Exit> {
        let store = Store::local().context("there is no home directory; set BANISTER_DATA")?;
        let text = match self.command {
            Command::List { filter, limit, json } => {
                let all = store.list().context("cannot read the traces")?;
                let traces = all.iter().filter(|trace| filter.matches(trace)).take(limit);
                match (json, Vec::from_iter(traces)) {
                    (true, traces) => {
                        json_line(&traces.iter().map(|trace| trace.to_json()).collect())
                    }
                    (false, traces) if traces.is_empty() => {
                        tracing::info!(
                            "no trace {}",
                            if all.is_empty() { "is stored" } else { "matches" }
                        );
                        String::new()
                    }
                    (false, traces) => table::render(&traces),
                }
            }
            Command::Show { id, json: true } => json_line(&find(&store, &id)?.to_json()),
            Command::Show { id, json: false } => tree::render(&find(&store, &id)?),
            Command::View { listen } => return view::serve(store, listen).await,
        };
        anstream::stdout().write_all(text.as_bytes())?;
        Ok(Exit::Done)
    }
}

fn find(store: &Store, id: &str) -> anyhow::Result<StoredTrace> {
    let id: TraceId = match id {
        "last" => store.last()?.context("no trace is stored; `banister run` makes one")?,
        id => id.parse().map_err(|fault| Usage(format!("{fault}, or `last`")))?,
    };
    let found = store.get(&id).context("cannot read the traces")?;
    found.with_context(|| {
        format!("there is no {id}; `banister trace list` shows those that are kept")
    })
}

/// JSON leaves some control characters as they are, and a terminal would obey them.
fn json_line(value: &Value) -> String {
    let mut line = String::new();
    for character in value.to_string().chars() {
        match character.is_control() {
            true => line += &format!("\\u{:04x}", u32::from(character)),
            false => line.push(character),
        }
    }
    line + "\n"
}

/// A name that anyone may have chosen, fit for one line of a terminal.
fn name(text: &str) -> String {
    excerpt(text, 40)
}

/// The colour of a status or a verdict.
fn style(outcome: &str) -> Style {
    match outcome {
        "blocked" | "tripwire" | "reject" => log::ALARM,
        "failed" => AnsiColor::Magenta.on_default().bold(),
        "redact" | "monitor" | "denied" => log::NOTICE,
        "completed" | "allow" => AnsiColor::Green.on_default(),
        _ => log::ASIDE,
    }
}

fn time(duration: Duration) -> String {
    format!("{duration:.1?}")
}
