//! The options that `run` and `chat` both take.

use std::num::NonZeroU32;
use std::sync::Arc;

use banister::config::{Config, ConfigError};
use banister::model::{Settings, ToolChoice};
use banister::session::Session;
use banister::trace::{TraceId, TraceOptions};
use banister::{Context, Run};
use clap::builder::NonEmptyStringValueParser;
use serde_json::{Map, Value};

use super::input::json_object;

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

fn count(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse().map_err(|_| "expected a whole number from 1")
}

fn tool_choice(text: &str) -> serde_json::Result<ToolChoice> {
    serde_json::from_value(text.into())
}

impl RunOptions {
    /// The agent to start with.
    pub fn agent<'a>(&'a self, config: &'a Config) -> Result<&'a str, ConfigError> {
        config.starting_agent(self.agent.as_deref())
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
