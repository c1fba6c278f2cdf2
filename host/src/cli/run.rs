//! `banister run`

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use banister::agent::Input;
use banister::deployment::Scope;
use banister::trace::TraceId;
use banister::{Event, Message, Role, Run, RunError, RunResult};
use futures::StreamExt;
use indexmap::IndexSet;

use super::exit::{Usage, is_news};
use super::help::examples;
use super::output::Output;
use super::run_options::RunOptions;
use super::{Exit, Project, input};

/// Run an agent, and stream its answer
#[derive(clap::Args)]
#[command(after_help = examples(&[
    r#"banister run "Where is order A1001?""#,
    r#"banister run --agent billing --context '{"user": {"name": "Ada"}}' --json "Refund it""#,
    "banister run --messages conversation.json",
]))]
pub struct Args {
    /// What the user says [default: the standard input]
    prompt: Option<String>,

    /// Send a Chat Completions array of messages instead
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    messages: Option<PathBuf>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    /// Give the trace this id
    #[arg(long, value_name = "ID")]
    trace_id: Option<TraceId>,

    #[command(flatten)]
    options: RunOptions,
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let config = project.config()?;
        let agent = self.options.agent(&config)?;
        let session = self.options.session(&config)?;
        let input = match &self.messages {
            Some(path) => messages(path)?,
            None => prompt(self.prompt)?,
        };
        let deployment = project.deploy(&config, Scope::Agents).await?;
        let run = deployment.runner().run(input).agent(agent).context(self.options.context());
        let mut run = self.options.apply(run, self.trace_id);
        if let Some(session) = session {
            run = run.session(session);
        }

        let presenting =
            async { if self.json { print_json(run).await } else { stream(run).await } };
        let exit = tokio::select! {
            exit = presenting => exit,
            Ok(()) = tokio::signal::ctrl_c() => Ok(Exit::Interrupted),
        };
        banister::session::finish_writes().await;
        deployment.runner().tracer().flush();
        exit
    }
}

fn prompt(given: Option<String>) -> Result<Input, Usage> {
    let is_from_stdin = given.is_none();
    let text = input::given_or_stdin(given)?;
    if text.trim().is_empty() {
        return Err(Usage(
            "the prompt is empty; give it as an argument, or on the standard input".into(),
        ));
    }
    Ok(if is_from_stdin { text.trim_end_matches(['\r', '\n']) } else { &text }.into())
}

fn messages(path: &Path) -> Result<Input, Usage> {
    let fault = |fault: String| {
        Usage(format!("{} is not a Chat Completions array of messages: {fault}", path.display()))
    };
    let json = input::read(path)?;
    if json.trim_start().starts_with('{') {
        return Err(fault("it is an object; of a request, pass only its `messages`".into()));
    }
    let messages: Vec<Message> =
        serde_json::from_str(&json).map_err(|error| fault(input::json_fault(&error)))?;
    if messages.iter().all(|message| message.role == Role::System) {
        return Err(fault("it has none to answer".into()));
    }
    let is_blank =
        |message: &Message| message.role == Role::User && message.content.trim().is_empty();
    if let Some(index) = messages.iter().position(is_blank) {
        return Err(fault(format!("message {} has no `content`", index + 1)));
    }
    let mut calls = HashSet::new();
    let answers_no_call = |message: &Message| {
        calls.extend(message.tool_calls.iter().map(|call| call.id.clone()));
        message.role == Role::Tool
            && !message.tool_call_id.as_ref().is_some_and(|id| calls.contains(id))
    };
    if let Some(index) = messages.iter().position(answers_no_call) {
        return Err(fault(format!("message {} is the result of no earlier call", index + 1)));
    }
    Ok(messages.into())
}

async fn print_json(run: Run) -> anyhow::Result<Exit> {
    let outcome = run.await;
    let object = outcome.as_ref().map_or_else(RunError::to_json, RunResult::to_json);
    let written = Output::new().json(&object);
    Exit::report_run(&outcome).after(written)
}

async fn stream(run: Run) -> anyhow::Result<Exit> {
    let (mut events, mut output) = (run.stream(), Output::new());
    let mut notes = IndexSet::new();
    while let Some(event) = events.next().await {
        match event {
            Event::Text(text) => output.write(&text)?,
            Event::MessageEnd => output.end_line()?,
            // Notes wait for the end, so that they do not break into the answer's line.
            Event::Guardrail(report) if is_news(&report) => _ = notes.insert(report.to_string()),
            Event::Done(outcome) => {
                output.end_line()?;
                let cause = outcome.as_ref().as_ref().err().map(|error| &error.cause);
                match (&*outcome, cause.and_then(|cause| cause.rejection())) {
                    (_, Some(message)) => output.line(message)?,
                    (Ok(result), _) if result.output.is_empty() => output.line("")?,
                    _ => {}
                }
                notes.iter().for_each(|note| tracing::info!("{note}"));
                return Ok(Exit::report_run(&outcome));
            }
            _ => {}
        }
    }
    unreachable!("a run's last event is `Done`")
}
