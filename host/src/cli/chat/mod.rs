//! `banister chat`

mod keyboard;

use std::io::{self, IsTerminal};
use std::sync::Arc;

use banister::deployment::Live;
use banister::session::{MemorySession, Session};
use banister::text::excerpt;
use banister::{Context, Event, Run, RunError, RunResult};
use futures::StreamExt;

use super::exit::is_news;
use super::help::examples;
use super::output::Output;
use super::run_options::RunOptions;
use super::{Exit, Project, log, style};
use keyboard::{Entry, Keyboard};

/// Characters of a call's arguments or result that are shown.
const EXCERPT: usize = 200;

const KEYS: &str = "Ctrl-C cancels an answer, and Ctrl-D or /exit ends the chat.
Piped input is one message a line.\n\n";

/// Talk with an agent in the terminal
#[derive(clap::Args)]
#[command(after_help = KEYS.to_owned() + &examples(&[
    "banister chat",
    "banister chat --agent billing --session ada",
    "banister chat < questions.txt",
]))]
pub struct Args {
    #[command(flatten)]
    options: RunOptions,
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let config = project.config()?;
        let agent = self.options.agent(&config)?.into();
        let unsaved = || Arc::new(MemorySession::new(config.history_budget())) as _;
        let session = self.options.session(&config)?.unwrap_or_else(unsaved);
        let live = Live::start(config, project.sandbox()?).await?;
        let context = self.options.context();
        let mut chat = Chat { live, options: self.options, session, agent, context };
        let exit = chat.converse().await;
        banister::session::finish_writes().await;
        chat.live.current().runner().tracer().flush();
        exit
    }
}

/// What carries over from one message to the next.
struct Chat {
    live: Live,
    options: RunOptions,
    session: Arc<dyn Session>,
    agent: String,
    /// Shared by all runs, so that each sees what the last one wrote.
    context: Context,
}

impl Chat {
    async fn converse(&mut self) -> anyhow::Result<Exit> {
        let (mut keyboard, mut exit) = (Keyboard::new()?, Exit::Done);
        if keyboard.is_terminal() {
            tracing::info!("talking to `{}`; Ctrl-C cancels an answer, Ctrl-D leaves", self.agent);
        }
        loop {
            match keyboard.read().await? {
                Entry::End => return Ok(exit),
                Entry::Interrupt => return Ok(Exit::Interrupted),
                Entry::Line(line) => match line.trim() {
                    "" => {}
                    "/exit" | "/quit" => return Ok(exit),
                    // A person at a terminal has seen the failure, but a script needs the exit
                    // code.
                    _ => match self.answer(line).await? {
                        Exit::Failed if !keyboard.is_terminal() => exit = Exit::Failed,
                        _ => {}
                    },
                },
            }
        }
    }

    async fn answer(&mut self, message: String) -> io::Result<Exit> {
        let deployment = self.live.current();
        if deployment.config().starting_agent(Some(&self.agent)).is_err()
            && let Ok(first) = self.options.agent(deployment.config())
        {
            tracing::info!("a reload removed the agent `{}`, so `{first}` takes over", self.agent);
            self.agent = first.into();
        }
        let run = deployment.runner().run(message).agent(&self.agent);
        let run = run.context(self.context.clone()).session(self.session.clone());
        let mut transcript = Transcript(Output::new());
        let outcome = tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => None,
            outcome = transcript.show(self.options.apply(run, None), &self.agent) => Some(outcome?),
        };
        transcript.0.end_line()?;
        let Some(outcome) = outcome else {
            log::say(style::NOTICE, "cancelled", "tool calls that finished are kept");
            return Ok(Exit::Interrupted);
        };

        let summary = match &outcome {
            Ok(result) => &result.summary,
            Err(error) => {
                error.cause.rejection().map(|message| transcript.0.line(message)).transpose()?;
                &error.summary
            }
        };
        if let Some(agent) = summary.handed_to() {
            self.agent = agent;
        }
        Ok(Exit::report_run(&outcome))
    }
}

/// The answer on stdout, and the steps towards it on stderr.
struct Transcript(Output);

impl Transcript {
    async fn show(&mut self, run: Run, first: &str) -> io::Result<Result<RunResult, RunError>> {
        let (mut events, mut speaker) = (run.stream(), first.to_owned());
        while let Some(event) = events.next().await {
            match event {
                Event::Text(text) => self.0.write(&text)?,
                Event::MessageEnd => self.0.end_line()?,
                Event::AgentStart(agent) if agent != speaker => {
                    self.aside("handoff", &agent)?;
                    speaker = agent;
                }
                Event::ToolCall { name, arguments, .. } => {
                    self.aside("call", &format!("{name} {}", excerpt(&arguments, EXCERPT)))?;
                }
                Event::ToolResult { name, output, .. } => {
                    self.aside("result", &format!("{name} {}", excerpt(&output, EXCERPT)))?;
                }
                Event::Guardrail(report) if is_news(&report) => {
                    self.aside("verdict", &report.to_string())?;
                }
                Event::Done(outcome) => return Ok(*outcome),
                _ => {}
            }
        }
        unreachable!("a run's last event is `Done`")
    }

    fn aside(&mut self, label: &str, text: &str) -> io::Result<()> {
        // Only on a terminal would this note share a line with the answer.
        if io::stdout().is_terminal() {
            self.0.end_line()?;
        }
        log::say(style::ASIDE, label, text);
        Ok(())
    }
}
