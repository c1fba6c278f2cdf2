//! What the tests of the pass-through send, and the replies of the model behind it.

use serde_json::{Value, json};

use super::wire::events;
use super::{CHAT, Reply, Response, Serving};

/// The finders, at every stage.
pub const EVERYWHERE: &str = r#"
[guardrails]
input = ["secrets"]
output = ["secrets"]
tool_input = ["secrets"]
tool_output = ["pii"]
"#;

/// An ASCII text in pieces too short for any guardrail to know.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.as_bytes().chunks(5).map(|piece| str::from_utf8(piece).unwrap())
}

pub fn delta(index: usize, delta: Value) -> Value {
    json!({ "id": "c1", "created": 1_800_000_000, "choices": [{ "index": index, "delta": delta }] })
}

pub fn finish(index: usize) -> Value {
    json!({ "choices": [{ "index": index, "delta": {}, "finish_reason": "stop" }] })
}

/// Sends "hi", with `more` fields.
pub fn ask(server: &Serving, more: Value) -> Response {
    let mut body = json!({ "model": "default", "messages": [{ "role": "user", "content": "hi" }] });
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    server.post(CHAT, body)
}

/// The model `modern`, which speaks the Responses API.
pub const MODEL: &str = r#"
[models.modern]
api = "openai-responses"
base_url = "$SERVER/v1"
name = "modern"
"#;

pub fn message(text: &str) -> Value {
    let part = json!({ "type": "output_text", "text": text, "annotations": [] });
    json!({ "id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [part] })
}

pub fn reasoning(text: &str) -> Value {
    let part = json!({ "type": "summary_text", "text": text });
    json!({ "id": "rs_1", "type": "reasoning", "summary": [part], "encrypted_content": "gAAA" })
}

pub fn function_call(arguments: &str) -> Value {
    json!({ "id": "fc_1", "type": "function_call", "call_id": "call_1", "name": "look_up", "arguments": arguments })
}

pub fn response(output: &[Value]) -> Value {
    json!({ "id": "resp_1", "object": "response", "created_at": 1_800_000_000, "status": "completed", "model": "modern", "output": output })
}

/// The events by which a server writes `output`.
pub fn streaming(output: &[Value]) -> Reply {
    let mut all = vec![json!({ "type": "response.created", "response": response(&[]) })];
    for (index, item) in output.iter().enumerate() {
        let mut add = |kind: &str, name: &str, value: &Value| {
            let mut event =
                json!({ "type": format!("response.{kind}"), "output_index": index, name: value });
            if name != "item" {
                let part =
                    if item["type"] == "reasoning" { "summary_index" } else { "content_index" };
                (event["item_id"], event[part]) = (item["id"].clone(), json!(0));
            }
            all.push(event);
        };
        let (kind, part_kind, part) = match item["type"].as_str().unwrap() {
            "message" => ("output_text", Some("content_part"), &item["content"][0]),
            "reasoning" => {
                ("reasoning_summary_text", Some("reasoning_summary_part"), &item["summary"][0])
            }
            _ => ("function_call_arguments", None, item),
        };
        let name = if part_kind.is_some() { "text" } else { "arguments" };
        add("output_item.added", "item", item);
        part_kind.inspect(|kind| add(&format!("{kind}.added"), "part", part));
        for piece in pieces(part[name].as_str().unwrap()) {
            add(&format!("{kind}.delta"), "delta", &json!(piece));
            add("novelty.delta", "delta", &json!(piece));
            add("novelty_piece", "delta", &json!(piece));
        }
        add(&format!("{kind}.done"), name, &part[name]);
        part_kind.inspect(|kind| add(&format!("{kind}.done"), "part", part));
        add("output_item.done", "item", item);
    }
    events(
        all.into_iter()
            .chain([json!({ "type": "response.completed", "response": response(output) })]),
    )
}
