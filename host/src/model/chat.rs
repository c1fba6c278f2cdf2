//! Requests in OpenAI's Chat Completions form.

use serde::Serialize;
use serde_json::{Value, json};

use super::body::Body;
use super::chat_reply::ChatDecoder;
use super::dialect::{Decoder, Demand, Dialect, Form, instructions_with_schema, present};
use super::strict::openai_format;
use super::{Endpoint, Request, Settings, ToolChoice};
use crate::tool::Definition;
use crate::{Message, Role, Schema};

/// Gemini's placeholder for a call with no thought signature. It checks only a turn's first call.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub struct Chat;

impl Dialect for Chat {
    fn body(&self, request: &Request, endpoint: &Endpoint, form: Form) -> Body {
        let instructions = match form.schema_in_words {
            true => instructions_with_schema(request),
            false => request.instructions.into(),
        };
        let system = (!instructions.is_empty()).then(|| Message::new(Role::System, instructions));
        let messages =
            system.iter().chain(request.messages.iter().copied()).map(|said| message(said, form));
        let settings = request.settings;
        let has_tools = !request.tools.is_empty();

        let mut fields = present([
            ("model", Some(endpoint.name.as_str().into())),
            ("tool_choice", settings.tool_choice.as_ref().filter(|_| has_tools).map(tool_choice)),
            (
                "response_format",
                request.output_schema.and_then(|schema| response_format(schema, form)),
            ),
            ("temperature", settings.temperature.map(Value::from)),
            ("top_p", settings.top_p.map(Value::from)),
            ("stream", form.stream.then_some(true.into())),
            ("stream_options", form.stream.then(|| json!({ "include_usage": true }))),
        ]);
        if let Some(cap) = settings.max_tokens {
            fields.insert(max_tokens_field(endpoint).into(), cap.get().into());
        }
        Body::from(fields).list("messages", messages).list("tools", request.tools.iter().map(tool))
    }

    fn decoder(&self, _: &Settings) -> Box<dyn Decoder> {
        Box::new(ChatDecoder::default())
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum WireMessage<'a> {
    Plain(&'a Message),
    WithReasoning(Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct WireTool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

/// Placeholders for required fields are written first, so that real reasoning overwrites them.
fn message(message: &Message, form: Form) -> WireMessage<'_> {
    let has_reasoning = !message.reasoning.is_empty()
        || message.tool_calls.iter().any(|call| !call.reasoning.is_empty());
    if !has_reasoning && form.demanded.is_none() {
        return WireMessage::Plain(message);
    }
    let mut wire = json!(message);
    if message.role == Role::Assistant && form.demanded == Some(Demand::ReasoningContent) {
        wire["reasoning_content"] = "".into();
    }
    for (index, call) in message.tool_calls.iter().enumerate() {
        if index == 0 && form.demanded == Some(Demand::ThoughtSignature) {
            wire["tool_calls"][0]["extra_content"] =
                json!({ "google": { "thought_signature": UNSIGNED } });
        }
        for (name, value) in &call.reasoning {
            wire["tool_calls"][index][name] = value.clone();
        }
    }
    for (name, value) in &message.reasoning {
        wire[name] = value.clone();
    }
    WireMessage::WithReasoning(wire)
}

fn tool(Definition { name, description, parameters }: &Definition) -> WireTool<'_> {
    WireTool { function: Function { name, description, parameters: parameters.document() } }
}

fn tool_choice(choice: &ToolChoice) -> Value {
    match choice {
        ToolChoice::Tool(name) => json!({ "type": "function", "function": { "name": name } }),
        mode => json!(mode),
    }
}

fn response_format(schema: &Schema, form: Form) -> Option<Value> {
    if form.schema_in_words {
        // JSON mode would force an object where a list is wanted.
        return (schema.document()["type"] == "object").then(|| json!({ "type": "json_object" }));
    }
    Some(json!({ "type": "json_schema", "json_schema": openai_format(schema.document()) }))
}

/// OpenAI's reasoning models refuse `max_tokens`, and most other servers accept nothing else.
fn max_tokens_field(endpoint: &Endpoint) -> &str {
    let on_azure =
        endpoint.base_url.host_str().is_some_and(|host| host.ends_with(".openai.azure.com"));
    match &endpoint.max_tokens_field {
        Some(field) => field,
        None if on_azure || endpoint.implied_key_variable().is_some() => "max_completion_tokens",
        None => "max_tokens",
    }
}
