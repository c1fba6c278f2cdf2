//! Language models, and the APIs that reach them.

mod anthropic;
mod anthropic_reply;
mod body;
mod chat;
mod chat_reply;
mod chunks;
mod dialect;
mod endpoint;
mod http;
mod reasoning_replay;
mod responses;
mod responses_reply;
mod retry;
mod scripted;
mod strict;
#[cfg(test)]
mod tests;

use std::num::NonZeroU32;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use chunks::{ChunkReader, Chunks, ReaderGone};
pub use endpoint::{Api, Endpoint, InvalidEndpoint};
pub use http::HttpModel;
pub(crate) use http::RawReply;
pub use scripted::{Script, ScriptedModel};

use crate::tool::Definition;
use crate::{Message, Schema, Usage};

/// A language model.
#[async_trait]
pub trait Model: Send + Sync {
    /// The model's name, for traces.
    fn name(&self) -> &str;

    /// The API that it speaks, for traces.
    fn api(&self) -> &str {
        "custom"
    }

    /// The server behind it, if requests can be passed through to one.
    fn as_http(&self) -> Option<&HttpModel> {
        None
    }

    /// Writes the next message. With `chunks`, it may also send there the start of the message's
    /// text, piece by piece, as it is written.
    async fn respond(
        &self,
        request: &Request<'_>,
        chunks: Option<Chunks>,
    ) -> Result<Reply, ModelError>;
}

/// What a model is asked.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The agent that asks. It is not sent.
    pub agent: &'a str,
    /// The system prompt. It may be empty.
    pub instructions: &'a str,
    /// The examples, then the conversation.
    pub messages: &'a [&'a Message],
    /// What it may call.
    pub tools: &'a [Definition],
    /// The form that its answer must have.
    pub output_schema: Option<&'a Schema>,
    /// How it should write.
    pub settings: &'a Settings,
}

/// What a model answered.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    /// Its text and its calls.
    pub message: Message,
    /// It reached the token cap before it was done.
    pub truncated: bool,
    /// What the call cost.
    pub usage: Usage,
}

impl From<Message> for Reply {
    fn from(message: Message) -> Self {
        Self { message, truncated: false, usage: Usage { requests: 1, ..Usage::default() } }
    }
}

/// Why a model gave no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{summary}{}", .server_message.as_ref().map(|said| format!(": {said}")).unwrap_or_default())]
pub struct ModelError {
    /// What happened, in the host's words.
    pub summary: String,
    /// The server's own message, which can quote the conversation.
    pub server_message: Option<String>,
    /// The HTTP status, if the server refused the request.
    pub status: Option<u16>,
}

impl ModelError {
    /// An error that quotes neither the server nor the conversation.
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), server_message: None, status: None }
    }
}

/// How a model should write. What is not set is left to the server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// How freely it samples.
    pub temperature: Option<f64>,
    /// The share of likely tokens that it samples from.
    pub top_p: Option<f64>,
    /// The most tokens in one reply.
    pub max_tokens: Option<NonZeroU32>,
    /// Whether it must call a tool. A forced choice holds until it has made a call.
    pub tool_choice: Option<ToolChoice>,
    /// More fields for the request's body.
    #[serde(default)]
    pub extra_body: Map<String, Value>,
}

impl Settings {
    /// These settings, with unset fields taken from `base`.
    pub fn or(&self, base: &Self) -> Self {
        Self {
            temperature: self.temperature.or(base.temperature),
            top_p: self.top_p.or(base.top_p),
            max_tokens: self.max_tokens.or(base.max_tokens),
            tool_choice: self.tool_choice.as_ref().or(base.tool_choice.as_ref()).cloned(),
            extra_body: base
                .extra_body
                .clone()
                .into_iter()
                .chain(self.extra_body.clone())
                .collect(),
        }
    }
}

/// Whether a model must call a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolChoice {
    /// The model decides.
    Auto,
    /// The model must not call a tool.
    None,
    /// The model must call some tool.
    Required,
    /// The model must call the named tool.
    #[serde(untagged)]
    Tool(String),
}

impl ToolChoice {
    pub(crate) fn forces_a_call(&self) -> bool {
        matches!(self, Self::Required | Self::Tool(_))
    }
}

/// Instructions that ask for `schema` in words, for when the server cannot be given it.
pub(crate) fn asking_for(schema: &Schema, instructions: &str) -> String {
    let demand = "Give your final answer as JSON that fits this schema, and nothing else";
    format!("{instructions}\n\n{demand}:\n{}", schema.document()).trim_start().into()
}
