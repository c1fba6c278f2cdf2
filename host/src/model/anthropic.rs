//! Requests in Anthropic's Messages form.

use std::num::NonZeroU32;

use serde_json::{Map, Value, json};

use super::anthropic_reply::AnthropicDecoder;
use super::body::Body;
use super::dialect::{Decoder, Dialect, Form, instructions_with_schema, present};
use super::reasoning_replay::{CallIds, Part, parts};
use super::strict::anthropic_schema;
use super::{Endpoint, Request, Settings, ToolChoice};
use crate::tool::Definition;
use crate::{Message, Role};

/// Later API versions refuse `temperature` and `top_p`.
const VERSION: &str = "2023-06-01";
/// This API requires `max_tokens`.
const DEFAULT_MAX_TOKENS: u32 = 8192;
/// A filler user message, for a conversation that would start or end with an assistant turn. The
/// API treats a final assistant turn as the start of its answer, or refuses it.
const GO_ON: &str = "Continue.";

pub struct Anthropic;

impl Dialect for Anthropic {
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let key = key.map(|key| ("x-api-key", key.into()));
        [("anthropic-version", VERSION.into())].into_iter().chain(key).collect()
    }

    fn body(&self, request: &Request, endpoint: &Endpoint, form: Form) -> Body {
        let schema = request.output_schema.filter(|_| !form.schema_in_words);
        let schema = schema.and_then(|schema| anthropic_schema(schema.document()));
        let format = |schema| json!({ "format": { "type": "json_schema", "schema": schema } });
        let max_tokens_field = endpoint.max_tokens_field.as_deref().unwrap_or("max_tokens");
        let settings = request.settings;
        let has_tools = !request.tools.is_empty();
        present([
            ("model", Some(endpoint.name.as_str().into())),
            ("system", system(request).map(Value::from)),
            ("messages", Some(turns(request.messages, form))),
            ("tools", has_tools.then(|| request.tools.iter().map(tool).collect())),
            ("tool_choice", settings.tool_choice.as_ref().filter(|_| has_tools).map(tool_choice)),
            ("output_config", schema.map(format)),
            ("temperature", settings.temperature.map(Value::from)),
            ("top_p", settings.top_p.map(Value::from)),
            (
                max_tokens_field,
                Some(settings.max_tokens.map_or(DEFAULT_MAX_TOKENS, NonZeroU32::get).into()),
            ),
            ("stream", form.stream.then_some(true.into())),
        ])
        .into()
    }

    fn decoder(&self, _: &Settings) -> Box<dyn Decoder> {
        Box::new(AnthropicDecoder::default())
    }
}

/// The instructions and every system message. The output schema is included too, since
/// `output_config` omits its constraints, and some servers ignore that field.
fn system(request: &Request) -> Option<String> {
    let instructions = instructions_with_schema(request);
    let later = request.messages.iter().filter(|message| message.role == Role::System);
    let texts = [&instructions].into_iter().chain(later.map(|message| &message.content));
    let texts = Vec::from_iter(texts.map(String::as_str).filter(|text| !text.trim().is_empty()));
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

/// Turns that alternate, and start and end with the user's.
fn turns(messages: &[&Message], form: Form) -> Value {
    let (mut blocks, mut ids) = (Vec::new(), CallIds::default());
    for message in messages {
        match message.role {
            Role::System => {}
            Role::User => blocks.extend(text(&message.content).map(|block| (Role::User, block))),
            Role::Tool => blocks.push((Role::User, tool_result(message, &ids))),
            Role::Assistant => {
                let own = parts(message, form).into_iter().filter_map(|part| block(part, &mut ids));
                blocks.extend(own.map(|block| (Role::Assistant, block)));
            }
        }
    }
    let go_on = || (Role::User, json!({ "type": "text", "text": GO_ON }));
    if blocks.first().is_none_or(|(role, _)| *role != Role::User) {
        blocks.insert(0, go_on());
    }
    if blocks.last().is_some_and(|(role, _)| *role != Role::User) {
        blocks.push(go_on());
    }
    let turn = |blocks: &mut [(Role, Value)]| {
        let mut turn = json!({ "role": blocks[0].0 });
        turn["content"] = blocks.iter_mut().map(|(_, block)| block.take()).collect();
        turn
    };
    blocks.chunk_by_mut(|a, b| a.0 == b.0).map(turn).collect()
}

/// A text block, or `None` for blank text, which the API refuses.
fn text(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}

fn block<'a>(part: Part<'a>, ids: &mut CallIds<'a>) -> Option<Value> {
    match part {
        Part::Reasoning(block) => Some(block),
        Part::Text(content, _) => text(content),
        Part::Call(call, _) => {
            let input: Map<_, _> = serde_json::from_str(&call.arguments).unwrap_or_default();
            Some(
                json!({ "type": "tool_use", "id": ids.of_call(call), "name": call.name, "input": input }),
            )
        }
    }
}

fn tool_result(result: &Message, ids: &CallIds) -> Value {
    Value::Object(present([
        ("type", Some("tool_result".into())),
        ("tool_use_id", Some(ids.of_result(result).into())),
        ("content", Some(result.content.as_str().into())),
        // The agent loop gives the result of every failed call this prefix.
        ("is_error", result.content.starts_with("Error: ").then_some(true.into())),
    ]))
}

fn tool(Definition { name, description, parameters }: &Definition) -> Value {
    json!({ "name": name, "description": description, "input_schema": parameters.document() })
}

fn tool_choice(choice: &ToolChoice) -> Value {
    match choice {
        ToolChoice::Required => json!({ "type": "any" }),
        ToolChoice::Tool(name) => json!({ "type": "tool", "name": name }),
        mode => json!({ "type": mode }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ToolCall;
    use crate::model::Api;
    use crate::model::tests::sent;

    fn calling(id: &str, arguments: &str) -> Message {
        let call = ToolCall {
            id: id.into(),
            name: "f".into(),
            arguments: arguments.into(),
            ..ToolCall::default()
        };
        Message { tool_calls: vec![call], ..Message::assistant("") }
    }

    #[test]
    fn any_history_becomes_alternating_turns() {
        let body = sent(
            Api::Anthropic,
            &[
                Message::assistant("Welcome."),
                Message::user("One."),
                Message::assistant(" "),
                Message::new(Role::System, "Rhyme."),
                Message::user("Two."),
                Message::assistant("Three."),
                Message::assistant("Four."),
            ],
        );
        let turn = |role, texts: &[&str]| json!({ "role": role, "content": Vec::from_iter(texts.iter().copied().map(text)) });
        let expected = json!([
            turn("user", &[GO_ON]),
            turn("assistant", &["Welcome."]),
            turn("user", &["One.", "Two."]),
            turn("assistant", &["Three.", "Four."]),
            turn("user", &[GO_ON]),
        ]);
        assert_eq!((&body["system"], &body["messages"]), (&json!("Rhyme."), &expected));
    }

    #[test]
    fn foreign_calls_get_legal_and_distinct_ids() {
        let pair = |id| [calling(id, "[not an object"), Message::tool_result(id, "Error: no")];
        let body = sent(Api::Anthropic, &["call_1", "functions.f:0", "call_1"].map(pair).concat());
        for (turn, id) in [(1, "call_1"), (3, "call_2"), (5, "call_3")] {
            let call = json!([{"type": "tool_use", "id": id, "name": "f", "input": {}}]);
            let result = json!([{"type": "tool_result", "tool_use_id": id, "content": "Error: no", "is_error": true}]);
            assert_eq!(body["messages"][turn]["content"], call);
            assert_eq!(body["messages"][turn + 1]["content"], result);
        }
    }
}
