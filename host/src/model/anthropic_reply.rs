//! Replies in Anthropic's Messages form.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::dialect::{Decoder, Unusable, parse, reported, text};
use super::reasoning_replay::{Slot, outline};
use super::{ModelError, Reply};
use crate::json::items;
use crate::message::arguments_text;
use crate::{Message, ToolCall, Usage};

/// These are summed, because `input_tokens` excludes tokens read from or written to the prompt
/// cache.
const INPUT_COUNTS: [&str; 3] =
    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];

enum Block {
    Text,
    Thinking(Map<String, Value>),
    /// A stream starts a call with an empty input or none, and then sends it in fragments.
    Call {
        call: ToolCall,
        fragments: String,
    },
}

#[derive(Default)]
pub struct AnthropicDecoder {
    text: String,
    blocks: Vec<Block>,
    by_index: HashMap<Option<u64>, usize>,
    stop_reason: Option<String>,
    /// The server has said that nothing more will come.
    done: bool,
    answered: bool,
    input_tokens: [u64; INPUT_COUNTS.len()],
    output_tokens: u64,
}

impl Decoder for AnthropicDecoder {
    fn event(&mut self, data: &str) -> Result<&str, ModelError> {
        if data.trim() == "[DONE]" {
            return Ok("");
        }
        let event = unless_error(data.as_bytes())?;
        let (start, index) = (self.text.len(), event["index"].as_u64());
        match text(&event["type"]) {
            "message_start" => self.start_message(&event["message"]),
            "content_block_start" => self.start_block(index, &event["content_block"]),
            "content_block_delta" => self.extend_block(index, &event["delta"]),
            "message_delta" => self.update(&event["delta"], &event["usage"]),
            "message_stop" => self.done = true,
            _ => {}
        }
        Ok(&self.text[start..])
    }

    fn end(self: Box<Self>) -> Result<Reply, ModelError> {
        let truncated = match self.stop_reason.as_deref() {
            Some("refusal") => Err(Unusable::Refused),
            Some(reason @ ("pause_turn" | "schema_enforcement_failed")) => {
                Err(Unusable::EndedEarly(reason))
            }
            None if !self.done => Err(Unusable::BrokenOff),
            _ if !self.answered => Err(Unusable::NoMessage),
            reason => Ok(matches!(reason, Some("max_tokens" | "model_context_window_exceeded"))),
        }?;
        let mut message = Message::assistant(self.text);
        let slots = self.blocks.into_iter().map(|block| match block {
            Block::Text => Slot::Text(Map::new()),
            Block::Thinking(fields) => Slot::Reasoning(fields.into()),
            Block::Call { call, fragments } => {
                let arguments = if fragments.is_empty() { call.arguments } else { fragments };
                message.tool_calls.push(ToolCall { arguments, ..call });
                Slot::Call(Map::new())
            }
        });
        message.reasoning = outline(slots.collect());
        let input_tokens = self.input_tokens.into_iter().fold(0, u64::saturating_add);
        let usage = Usage { requests: 1, input_tokens, output_tokens: self.output_tokens };
        Ok(Reply { message, truncated, usage })
    }

    fn whole(mut self: Box<Self>, body: &[u8]) -> Result<Reply, ModelError> {
        self.done = true;
        self.start_message(&unless_error(body)?);
        self.end()
    }
}

fn unless_error(json: &[u8]) -> Result<Value, ModelError> {
    let value: Value = parse(json)?;
    if value["type"] == "error" || !value["error"].is_null() {
        Err(reported(&value))
    } else {
        Ok(value)
    }
}

impl AnthropicDecoder {
    fn start_message(&mut self, message: &Value) {
        self.answered |= message["content"].is_array();
        items(&message["content"]).iter().for_each(|block| self.start_block(None, block));
        self.update(message, &message["usage"]);
    }

    /// Token counts are running totals, and a later event may omit one.
    fn update(&mut self, message: &Value, usage: &Value) {
        if let Some(reason) = message["stop_reason"].as_str() {
            self.stop_reason = Some(reason.into());
        }
        let inputs = INPUT_COUNTS.into_iter().zip(&mut self.input_tokens);
        for (name, count) in inputs.chain([("output_tokens", &mut self.output_tokens)]) {
            *count = usage[name].as_u64().unwrap_or(*count);
        }
    }

    fn start_block(&mut self, index: Option<u64>, block: &Value) {
        self.answered = true;
        let started = match (text(&block["type"]), block) {
            ("text", _) => {
                self.text.push_str(text(&block["text"]));
                Block::Text
            }
            ("thinking" | "redacted_thinking", Value::Object(fields)) => {
                Block::Thinking(fields.clone())
            }
            ("tool_use", _) => {
                let call = ToolCall {
                    id: text(&block["id"]).into(),
                    name: text(&block["name"]).into(),
                    arguments: arguments_text(block["input"].clone()),
                    ..ToolCall::default()
                };
                Block::Call { call, fragments: String::new() }
            }
            _ => return,
        };
        self.by_index.insert(index, self.blocks.len());
        self.blocks.push(started);
    }

    fn extend_block(&mut self, index: Option<u64>, delta: &Value) {
        let block = self.by_index.get(&index).map(|&position| &mut self.blocks[position]);
        match (text(&delta["type"]), block) {
            ("text_delta", _) => self.text.push_str(text(&delta["text"])),
            ("input_json_delta", Some(Block::Call { fragments, .. })) => {
                fragments.push_str(text(&delta["partial_json"]))
            }
            (kind @ ("thinking_delta" | "signature_delta"), Some(Block::Thinking(fields))) => {
                let name = kind.trim_end_matches("_delta");
                match fields.entry(name).or_insert(Value::Null) {
                    Value::String(kept) => kept.push_str(text(&delta[name])),
                    absent => *absent = delta[name].clone(),
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Api;
    use crate::model::tests::{sent, streamed};

    const API: Api = Api::Anthropic;

    fn start(index: u64, block: Value) -> Value {
        json!({ "type": "content_block_start", "index": index, "content_block": block })
    }

    fn delta(index: u64, delta: Value) -> Value {
        json!({ "type": "content_block_delta", "index": index, "delta": delta })
    }

    fn stop(reason: &str) -> Value {
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": 9 } })
    }

    #[test]
    fn thinking_goes_back_in_its_place_beside_what_the_host_left() {
        let hidden = json!({"type": "redacted_thinking", "data": "d"});
        let events = [
            start(0, json!({"type": "thinking", "thinking": ""})),
            delta(0, json!({"type": "signature_delta", "signature": "s"})),
            start(1, json!({"type": "text", "text": "pri"})),
            delta(1, json!({"type": "text_delta", "text": "vate"})),
            start(2, hidden.clone()),
            start(3, json!({"type": "tool_use", "id": "t", "name": "f"})),
            delta(3, json!({"type": "input_json_delta", "partial_json": "{\"a\":"})),
            delta(3, json!({"type": "input_json_delta", "partial_json": "1}"})),
            stop("tool_use"),
        ];
        let mut message = streamed(API, events).unwrap().message;
        assert_eq!(std::mem::replace(&mut message.content, "[NAME]".into()), "private");
        let expected = json!([
            {"type": "thinking", "thinking": "", "signature": "s"},
            {"type": "text", "text": "[NAME]"},
            hidden,
            {"type": "tool_use", "id": "t", "name": "f", "input": {"a": 1}},
        ]);
        assert_eq!(sent(API, &[message])["messages"][1]["content"], expected);
    }

    #[test]
    fn usage_is_overwritten_and_counts_cached_tokens() {
        let usage = json!({"input_tokens": 1, "cache_read_input_tokens": 274, "output_tokens": 2});
        let start = json!({"type": "message_start", "message": {"content": [], "usage": usage}});
        let reply = streamed(API, [start, json!({"type": "ping"}), stop("max_tokens")]).unwrap();
        assert_eq!(reply.usage, Usage { requests: 1, input_tokens: 275, output_tokens: 9 });
        assert!(reply.truncated);
    }

    #[test]
    fn what_is_no_answer_is_an_error() {
        for (last, expected) in [
            (json!({"type": "content_block_stop", "index": 0}), "broke off"),
            (
                json!({"type": "error", "error": {"type": "overloaded_error"}}),
                "error: overloaded_error",
            ),
            (stop("refusal"), "refused"),
            (stop("schema_enforcement_failed"), "early: schema_enforcement_failed"),
        ] {
            let events = [start(0, json!({"type": "text", "text": "hal"})), last];
            let error = streamed(API, events).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
