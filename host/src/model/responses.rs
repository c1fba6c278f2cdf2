//! Requests in OpenAI's Responses form. Each holds the whole conversation, and none is stored.

use serde_json::{Value, json};

use super::body::Body;
use super::dialect::{Decoder, Dialect, Form, instructions_with_schema, present};
use super::reasoning_replay::{CallIds, Part, parts};
use super::responses_reply::ResponsesDecoder;
use super::strict::openai_format;
use super::{Endpoint, Request, Settings, ToolChoice};
use crate::tool::Definition;
use crate::{Message, Role, Schema};

pub struct Responses;

impl Dialect for Responses {
    fn body(&self, request: &Request, endpoint: &Endpoint, form: Form) -> Body {
        // The schema goes in the instructions too, since some servers silently ignore
        // `text.format`.
        let instructions = instructions_with_schema(request);
        let schema = request.output_schema.filter(|_| !form.schema_in_words);
        let max_tokens_field = endpoint.max_tokens_field.as_deref().unwrap_or("max_output_tokens");
        let settings = request.settings;
        let has_tools = !request.tools.is_empty();
        present([
            ("model", Some(endpoint.name.as_str().into())),
            ("instructions", (!instructions.is_empty()).then(|| instructions.into())),
            ("input", Some(input(request.messages, form).into())),
            ("tools", has_tools.then(|| request.tools.iter().map(tool).collect())),
            ("tool_choice", settings.tool_choice.as_ref().filter(|_| has_tools).map(tool_choice)),
            ("text", schema.map(text_format)),
            ("temperature", settings.temperature.map(Value::from)),
            ("top_p", settings.top_p.map(Value::from)),
            (max_tokens_field, settings.max_tokens.map(|cap| cap.get().into())),
            ("store", Some(false.into())),
            ("stream", form.stream.then_some(true.into())),
        ])
        .into()
    }

    fn decoder(&self, settings: &Settings) -> Box<dyn Decoder> {
        Box::new(ResponsesDecoder::new(settings.max_tokens))
    }
}

fn input(messages: &[&Message], form: Form) -> Vec<Value> {
    let (mut items, mut ids) = (Vec::new(), CallIds::default());
    for message in messages {
        let Message { role, content, .. } = message;
        match role {
            Role::System | Role::User => items.push(json!({ "role": role, "content": content })),
            Role::Assistant => {
                items.extend(parts(message, form).into_iter().map(|part| item(part, &mut ids)))
            }
            Role::Tool => items.push(
                json!({ "type": "function_call_output", "call_id": ids.of_result(message), "output": content }),
            ),
        }
    }
    items
}

fn item<'a>(part: Part<'a>, ids: &mut CallIds<'a>) -> Value {
    let (mut item, fields) = match part {
        Part::Reasoning(item) => return item,
        Part::Text(text, fields) => {
            let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
            (json!({ "type": "message", "role": "assistant", "content": content }), fields)
        }
        Part::Call(call, fields) => {
            let id = ids.of_call(call);
            (
                json!({ "type": "function_call", "call_id": id, "name": call.name, "arguments": call.arguments }),
                fields,
            )
        }
    };
    fields.into_iter().for_each(|(name, value)| item[name] = value);
    item
}

/// Sets `strict: false`. By default this API makes a schema strict, and so every argument required.
fn tool(Definition { name, description, parameters }: &Definition) -> Value {
    let parameters = parameters.document();
    json!({ "type": "function", "name": name, "description": description, "parameters": parameters, "strict": false })
}

fn tool_choice(choice: &ToolChoice) -> Value {
    match choice {
        ToolChoice::Tool(name) => json!({ "type": "function", "name": name }),
        mode => json!(mode),
    }
}

fn text_format(schema: &Schema) -> Value {
    let mut format = openai_format(schema.document());
    format["type"] = "json_schema".into();
    json!({ "format": format })
}
