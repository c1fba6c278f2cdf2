//! The conversation, in the Chat Completions form that callers, plugins and sessions share.

use std::ops::AddAssign;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

/// Messages that many calls read and that the run adds to.
pub type Conversation = Arc<Vec<Message>>;

/// Who wrote a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The application.
    #[serde(alias = "developer")]
    System,
    /// The person who asks.
    User,
    /// An agent.
    Assistant,
    /// A tool, in answer to a call.
    Tool,
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Who wrote it.
    pub role: Role,
    /// Its text.
    #[serde(default, deserialize_with = "text_content")]
    pub content: String,
    /// The calls that an agent made.
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool's result answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// What the model's server wants back unchanged. No guardrail has read it, so it goes to that
    /// model alone, and is never stored or shown.
    #[serde(skip)]
    pub reasoning: Map<String, Value>,
}

impl Message {
    /// A message of text alone.
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        let content = content.into();
        Self { role, content, tool_calls: Vec::new(), tool_call_id: None, reasoning: Map::new() }
    }

    /// What a user says.
    pub fn user(content: impl Into<String>) -> Self {
        Self::new(Role::User, content)
    }

    /// What an agent says.
    pub fn assistant(content: impl Into<String>) -> Self {
        Self::new(Role::Assistant, content)
    }

    /// The result of the call with this id.
    pub fn tool_result(call_id: impl Into<String>, content: impl Into<String>) -> Self {
        Self { tool_call_id: Some(call_id.into()), ..Self::new(Role::Tool, content) }
    }

    /// Its text, and its calls' arguments.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        [&*self.content].into_iter().chain(self.tool_calls.iter().map(|call| &*call.arguments))
    }

    pub(crate) fn forget_reasoning(&mut self) {
        self.reasoning.clear();
        self.tool_calls.iter_mut().for_each(|call| call.reasoning.clear());
    }
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// JSON, as the model wrote it.
    pub arguments: String,
    /// Like [`Message::reasoning`], for this call.
    pub reasoning: Map<String, Value>,
}

impl Serialize for ToolCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Wire<'a> {
            id: &'a str,
            r#type: &'a str,
            function: Function<'a>,
        }
        #[derive(Serialize)]
        struct Function<'a> {
            name: &'a str,
            arguments: &'a str,
        }
        let function = Function { name: &self.name, arguments: &self.arguments };
        Wire { id: &self.id, r#type: "function", function }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ToolCall {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Wire {
            id: String,
            function: Function,
        }
        #[derive(Deserialize)]
        struct Function {
            name: String,
            #[serde(default)]
            arguments: Value,
        }
        let Wire { id, function } = Wire::deserialize(deserializer)?;
        let arguments = arguments_text(function.arguments);
        Ok(Self { id, name: function.name, arguments, reasoning: Map::new() })
    }
}

/// Arguments are JSON in a string, but some servers and clients send the object itself.
pub(crate) fn arguments_text(arguments: Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text,
        object => object.to_string(),
    }
}

pub(crate) fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

fn text_content<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    fn text_of<E: de::Error>(part: &Value) -> Result<&str, E> {
        let text = part["text"].as_str().filter(|_| part["type"] == "text");
        text.ok_or_else(|| E::custom("only text parts are accepted: no guardrail can read others"))
    }
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text),
        Value::Array(parts) => parts.iter().map(text_of).collect(),
        _ => Err(de::Error::custom("`content` must be a string or a list of text parts")),
    }
}

/// What a run's model calls cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Model calls that were answered.
    pub requests: u64,
    /// Tokens sent, where the server reports them.
    pub input_tokens: u64,
    /// Tokens written, where the server reports them.
    pub output_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
    }
}
