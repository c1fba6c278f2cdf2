//! What an API must provide, and the pieces that the APIs have in common.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::body::Body;
use super::{Endpoint, ModelError, Reply, Request, Settings, asking_for};

/// How one API encodes requests and decodes replies.
pub trait Dialect: Sync {
    /// The headers of every request, with the key if there is one.
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}"))))
    }

    fn body(&self, request: &Request, endpoint: &Endpoint, form: Form) -> Body;

    fn decoder(&self, settings: &Settings) -> Box<dyn Decoder>;
}

/// Options for encoding one request.
#[derive(Clone, Copy, Default)]
pub struct Form {
    pub stream: bool,
    /// The server has refused an output schema before, so the schema goes in the instructions
    /// instead.
    pub schema_in_words: bool,
    /// The server has refused replayed reasoning, so it is left out.
    pub without_reasoning: bool,
    /// The server demands reasoning on turns that have none, as after a handoff or from a session.
    pub demanded: Option<Demand>,
}

/// A Chat Completions field that some servers require on assistant messages.
#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    /// Required by DeepSeek.
    ReasoningContent,
    /// Required by Gemini.
    ThoughtSignature,
}

/// Puts one reply together.
pub trait Decoder: Send {
    /// Takes an event's data, and returns the text that it adds to the message.
    fn event(&mut self, data: &str) -> Result<&str, ModelError>;

    /// Builds the reply once the stream has ended.
    fn end(self: Box<Self>) -> Result<Reply, ModelError>;

    /// Takes a body that was not streamed.
    fn whole(self: Box<Self>, body: &[u8]) -> Result<Reply, ModelError>;
}

/// An object of the fields that have a value.
pub fn present<const N: usize>(fields: [(&str, Option<Value>); N]) -> Map<String, Value> {
    fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
}

/// The instructions, followed by the output schema if there is one.
pub fn instructions_with_schema(request: &Request) -> String {
    match request.output_schema {
        Some(schema) => asking_for(schema, request.instructions),
        None => request.instructions.into(),
    }
}

/// Why a reply that did arrive cannot be used.
pub enum Unusable<'a> {
    Refused,
    Filtered,
    /// Holds the reason that the server gave.
    EndedEarly(&'a str),
    BrokenOff,
    NoMessage,
}

impl From<Unusable<'_>> for ModelError {
    fn from(fault: Unusable) -> Self {
        match fault {
            Unusable::Refused => Self::new("the model refused to answer"),
            Unusable::Filtered => Self::new("the server's content filter stopped the reply"),
            Unusable::EndedEarly(reason) => Self {
                server_message: Some(reason.into()),
                ..Self::new("the server ended the reply early")
            },
            Unusable::BrokenOff => Self::new("the reply broke off before its end"),
            Unusable::NoMessage => {
                Self::new("the reply has no message; check `api` and `base_url`")
            }
        }
    }
}

/// A JSON string's text, or `""`. Servers omit empty strings, or send null.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The message of an error body, in any of the shapes that servers use.
pub fn server_message(body: &Value) -> Option<String> {
    let body = body.get(0).unwrap_or(body);
    let places = [
        &body["error"]["message"],
        &body["message"],
        &body["error"],
        &body["detail"],
        &body["error"]["type"],
        body,
    ];
    places
        .into_iter()
        .filter_map(Value::as_str)
        .find(|text| !text.trim().is_empty())
        .map(Into::into)
}

/// An error that came inside a successful response.
pub fn reported(body: &Value) -> ModelError {
    ModelError {
        server_message: server_message(body),
        ..ModelError::new("the model server reported an error")
    }
}

/// Parses what a server sent. The error gives only a position, since serde's would quote the text.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, ModelError> {
    serde_json::from_slice(json).map_err(|error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        ModelError::new(format!(
            "the reply is not in the API's form (at {place}); check `api` and `base_url`"
        ))
    })
}
