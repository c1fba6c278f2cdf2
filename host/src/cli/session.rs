//! `banister session`

use banister::session::SessionInfo;
use banister::text::{excerpt, printable};
use banister::{Message, Role};
use serde_json::{Value, json};

use super::exit::Usage;
use super::help::examples;
use super::output::Output;
use super::{Exit, Project, table};

const HEADINGS: [&str; 3] = ["UPDATED", "MESSAGES", "ID"];
/// Session ids are truncated for display, since a server's clients choose them.
const LONGEST_NAME: usize = 200;

/// List, show and delete a project's stored conversations
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister session list",
    "banister session show ada",
]))]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the sessions, the latest first
    #[command(after_help = examples(&[
        "banister session list",
        "banister session list --json",
    ]))]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print all of a session's messages
    #[command(after_help = examples(&[
        "banister session show ada",
        "banister session show ada --json > conversation.json",
    ]))]
    Show {
        #[command(flatten)]
        name: Name,

        /// Print a Chat Completions array, which `run --messages` takes
        #[arg(long)]
        json: bool,
    },
    /// Remove a session and its text
    #[command(after_help = examples(&[
        "banister session delete ada",
    ]))]
    Delete(Name),
}

#[derive(clap::Args)]
struct Name {
    /// The session's id
    id: String,

    /// Its owner, if a server's client made it
    #[arg(long, default_value = "", hide_default_value = true)]
    owner: String,
}

impl Name {
    fn unknown(&self) -> anyhow::Error {
        let advice = "`banister session list` shows the ids, and any owner to give with --owner";
        Usage(format!("there is no session `{}`; {advice}", self.id)).into()
    }
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let store = project.config()?.sessions()?;
        let mut output = Output::new();
        match self.command {
            Command::List { json } => match store.list().await? {
                sessions if json => {
                    output.json(&sessions.iter().map(to_json).collect())?;
                }
                sessions if sessions.is_empty() => {
                    tracing::info!(
                        "this project has no sessions; start one with `run --session ID`"
                    );
                }
                sessions => {
                    output
                        .styled(&table::render(HEADINGS, sessions.iter().map(row), |_, _| None))?
                }
            },
            Command::Show { name, json } => match store.messages(&name.owner, &name.id).await? {
                messages if messages.is_empty() => return Err(name.unknown()),
                messages if json => output.json(&json!(messages))?,
                messages => output.line(&String::from_iter(messages.iter().map(transcribe)))?,
            },
            Command::Delete(name) => {
                if !store.delete(&name.owner, &name.id).await? {
                    return Err(name.unknown());
                }
                tracing::info!("deleted the session `{}`", name.id);
            }
        }
        Ok(Exit::Done)
    }
}

fn to_json(SessionInfo { owner, id, messages, updated }: &SessionInfo) -> Value {
    let updated = humantime::format_rfc3339_seconds(*updated).to_string();
    json!({ "id": id, "owner": owner, "messages": messages, "updated": updated })
}

fn row(SessionInfo { owner, id, messages, updated }: &SessionInfo) -> [String; 3] {
    let name = if owner.is_empty() { id.clone() } else { format!("{id}  (owner {owner})") };
    let updated = humantime::format_rfc3339_seconds(*updated);
    [updated.to_string(), messages.to_string(), excerpt(&name, LONGEST_NAME)]
}

/// Later lines are indented, so that no text can pass for another message.
fn transcribe(message: &Message) -> String {
    let speaker = match message.role {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
        Role::Tool => "result",
    };
    let is_silent = message.content.is_empty() && !message.tool_calls.is_empty();
    let said = (!is_silent).then(|| format!("{speaker}: {}", message.content));
    let calls = message.tool_calls.iter().map(|c| format!("call: {} {}", c.name, c.arguments));
    said.into_iter()
        .chain(calls)
        .map(|entry| printable(&entry).replace('\n', "\n  ") + "\n")
        .collect()
}
