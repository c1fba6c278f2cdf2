//! `banister trace`

mod list;
mod tree;
mod view;
mod words;

use std::net::SocketAddr;

use anyhow::Context;
use banister::trace::{Filter, Store, StoredTrace, TraceId};

use super::Exit;
use super::exit::Usage;
use super::help::examples;
use super::output::Output;

/// List, show and browse the traces of earlier runs
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister trace list --blocked",
    "banister trace show last",
    "banister trace view",
]))]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List traces, newest first
    #[command(after_help = examples(&[
        "banister trace list -n 10",
        "banister trace list --blocked --guardrail injection",
    ]))]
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
    #[command(after_help = examples(&[
        "banister trace show",
        "banister trace show last --json",
    ]))]
    Show {
        /// A trace's id, or `last`
        #[arg(default_value = "last")]
        id: String,

        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Serve a page that shows the traces, on this machine only
    #[command(after_help = examples(&[
        "banister trace view",
        "banister trace view --listen 127.0.0.1:8788",
    ]))]
    View {
        /// A loopback address; port 0 takes a free one
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
        listen: SocketAddr,
    },
}

impl Args {
    pub async fn execute(self) -> anyhow::Result<Exit> {
        let store = Store::local().context("there is no home directory; set BANISTER_DATA")?;
        let mut output = Output::new();
        match self.command {
            Command::List { filter, limit, json } => {
                let all = store.list().context("cannot read the traces")?;
                match Vec::from_iter(all.iter().filter(|trace| filter.matches(trace)).take(limit)) {
                    traces if json => {
                        output.json(&traces.iter().map(|trace| trace.to_json()).collect())?;
                    }
                    _ if all.is_empty() => tracing::info!("no trace is stored"),
                    traces if traces.is_empty() => tracing::info!("no trace matches"),
                    traces => output.styled(&list::render(&traces))?,
                }
            }
            Command::Show { id, json: true } => output.json(&find(&store, &id)?.to_json())?,
            Command::Show { id, json: false } => {
                output.styled(&tree::render(&find(&store, &id)?))?
            }
            Command::View { listen } => return view::serve(store, listen).await,
        }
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
