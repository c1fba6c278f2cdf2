//! `banister run`

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use banister::agent::Input;
use banister::config::{Config, ConfigError};
use banister::deployment::Scope;
use banister::guard::Decision;
use banister::model::{Settings, ToolChoice};
use banister::session::Session;
use banister::trace::{TraceId, TraceOptions};
use banister::{Cause, Context, Event, Message, Role, Run, RunError, RunResult};
use clap::builder::NonEmptyStringValueParser;
use futures::StreamExt;
use serde_json::{Map, Value};

use super::exit::Usage;
use super::output::Output;
use super::{Exit, Project, input, log};

/// Run an agent, and stream its answer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  banister run \"Where is order A1001?\"
  banister run --agent billing --context '{\"user\": {\"name\": \"Ada\"}}' --json \"Refund it\"
  banister run --messages conversation.json")]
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

/// What `run` and `chat` both take.
#[derive(clap::Args)]
pub struct RunOptions {
    /// The agent to start with [default: `default_agent`, or the first]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// The run's local context, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    context: Option<Map<String, Value>>,

    /// Carry on the stored conversation of this name, or start it
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,

    /// The trace's workflow name
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,

    /// The trace's group, which links the runs of one conversation
    #[arg(long, value_name = "ID")]
    group: Option<String>,

    /// The trace's metadata, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    metadata: Option<Map<String, Value>>,

    /// Record no trace
    #[arg(long)]
    no_trace: bool,

    /// The most model calls
    #[arg(long, value_name = "N", value_parser = count, help_heading = "Overrides")]
    max_turns: Option<NonZeroU32>,

    /// The most tokens in one reply
    #[arg(long, value_name = "N", value_parser = count, help_heading = "Overrides")]
    max_tokens: Option<NonZeroU32>,

    /// How freely the model samples
    #[arg(long, value_name = "X", help_heading = "Overrides")]
    temperature: Option<f64>,

    /// auto, none, required, or a tool's name
    #[arg(long, value_name = "CHOICE", value_parser = tool_choice, help_heading = "Overrides")]
    tool_choice: Option<ToolChoice>,

    /// More fields for each request to the model, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = json_object, help_heading = "Overrides")]
    extra_body: Option<Map<String, Value>>,
}

pub fn json_object(text: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(text)
}

fn count(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse().map_err(|_| "expected a whole number from 1")
}

fn tool_choice(text: &str) -> serde_json::Result<ToolChoice> {
    serde_json::from_value(text.into())
}

impl RunOptions {
    /// The agent to start with.
    pub fn agent<'a>(&'a self, config: &'a Config) -> Result<&'a str, Usage> {
        let name = self.agent.as_deref().or(config.default_agent());
        let name = name.ok_or_else(|| {
            Usage(format!("{} has no agent; add an [agents.NAME] table", config.path().display()))
        })?;
        config.unknown_agent(name).map_or(Ok(name), |fault| Err(Usage(fault)))
    }

    pub fn context(&self) -> Context {
        self.context.clone().unwrap_or_default().into()
    }

    /// The stored conversation, if one is named.
    pub fn session(&self, config: &Config) -> Result<Option<Arc<dyn Session>>, ConfigError> {
        self.session.as_ref().map(|id| Ok(config.sessions()?.session("", id))).transpose()
    }

    /// Gives `run` its settings and its trace.
    pub fn apply(&self, run: Run, trace_id: Option<TraceId>) -> Run {
        let run = run.max_turns(self.max_turns.map(u32::from)).settings(Settings {
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            tool_choice: self.tool_choice.clone(),
            extra_body: self.extra_body.clone().unwrap_or_default(),
            ..Settings::default()
        });
        if self.no_trace {
            return run.without_tracing();
        }
        run.trace(TraceOptions {
            id: trace_id,
            workflow_name: self.workflow.clone(),
            group_id: self.group.clone(),
            metadata: self.metadata.clone().unwrap_or_default(),
        })
    }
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
    let messages: Vec<Message> = serde_json::from_str(&input::read(path)?)
        .map_err(|error| fault(input::json_fault(&error)))?;
    if messages.iter().all(|message| message.role == Role::System) {
        return Err(fault("it has none to answer".into()));
    }
    let is_blank =
        |message: &Message| message.role == Role::User && message.content.trim().is_empty();
    if let Some(index) = messages.iter().position(is_blank) {
        return Err(fault(format!("message {} has no `content`", index + 1)));
    }
    Ok(messages.into())
}

async fn print_json(run: Run) -> anyhow::Result<Exit> {
    let outcome = run.await;
    let object = outcome.as_ref().map_or_else(RunError::to_json, RunResult::to_json);
    let written = Output::new().line(&object.to_string());
    // A closed pipe must not turn a block into a success.
    match conclude(&outcome) {
        Exit::Done => Ok(written.map(|()| Exit::Done)?),
        exit => Ok(exit),
    }
}

async fn stream(run: Run) -> anyhow::Result<Exit> {
    let (mut events, mut output) = (run.stream(), Output::new());
    let mut notes = Vec::new();
    while let Some(event) = events.next().await {
        match event {
            Event::Text(text) => output.write(&text)?,
            Event::MessageEnd => output.end_line()?,
            // Kept for the end, so that they do not break into the answer's line.
            Event::Guardrail(report)
                if !matches!(report.action, Decision::Allow | Decision::Failed) =>
            {
                notes.push(report)
            }
            Event::Done(outcome) => {
                output.end_line()?;
                let cause = outcome.as_ref().as_ref().err().map(|error| &error.cause);
                match (&*outcome, cause.and_then(|cause| cause.rejection())) {
                    (_, Some(message)) => output.line(message)?,
                    (Ok(result), _) if result.output.is_empty() => output.line("")?,
                    _ => {}
                }
                let blocker = cause.and_then(|cause| cause.blocked_by());
                notes
                    .iter()
                    .filter(|note| Some(*note) != blocker)
                    .for_each(|note| tracing::info!("{note}"));
                return Ok(conclude(&outcome));
            }
            _ => {}
        }
    }
    unreachable!("a run's last event is `Done`")
}

/// Says on stderr how a run ended, unless it went well.
pub fn conclude(outcome: &Result<RunResult, RunError>) -> Exit {
    match outcome {
        Ok(result) => {
            if result.truncated {
                tracing::warn!("the answer was cut off at the model's token cap");
            }
            Exit::Done
        }
        Err(error) if error.cause.blocked_by().is_some() => {
            log::say(log::NOTICE, "blocked", error);
            Exit::Blocked
        }
        Err(error) => {
            tracing::error!("{error}");
            if matches!(error.cause, Cause::InvalidRequest(_)) { Exit::Usage } else { Exit::Failed }
        }
    }
}
