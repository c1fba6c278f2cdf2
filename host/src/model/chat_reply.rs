//! Replies in OpenAI's Chat Completions form, as the many servers that imitate it really send them.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::dialect::{Decoder, Unusable, parse, reported};
use super::{ModelError, Reply};
use crate::message::{arguments_text, null_as_default};
use crate::{Message, ToolCall, Usage};

/// A whole reply, or one event of a stream. Any field may be missing or null.
#[derive(Deserialize)]
struct Chunk {
    #[serde(default, deserialize_with = "null_as_default")]
    choices: Vec<Choice>,
    usage: Option<WireUsage>,
    error: Option<Value>,
    object: Option<String>,
}

#[derive(Deserialize)]
struct Choice {
    index: Option<u64>,
    delta: Option<Delta>,
    message: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta {
    #[serde(default)]
    content: Value,
    refusal: Option<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    tool_calls: Vec<CallDelta>,
    reasoning_content: Option<Value>,
    reasoning: Option<Value>,
    reasoning_details: Option<Value>,
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<i64>,
    #[serde(default, deserialize_with = "null_as_default")]
    id: String,
    #[serde(default, deserialize_with = "null_as_default")]
    function: FunctionDelta,
    /// Other fields, such as Gemini's thought signature, which must be sent back with the call.
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    #[serde(default, deserialize_with = "null_as_default")]
    name: String,
    #[serde(default)]
    arguments: Value,
}

#[derive(Deserialize)]
struct WireUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
}

#[derive(Default)]
pub struct ChatDecoder {
    text: String,
    calls: Vec<ToolCall>,
    /// Positions in `calls`: the latest call at each of the server's indexes, and with each id.
    by_index: HashMap<i64, usize>,
    by_id: HashMap<String, usize>,
    reasoning: Map<String, Value>,
    refused: bool,
    finish_reason: Option<String>,
    /// The server has said that nothing more will come.
    done: bool,
    answered: bool,
    usage: Usage,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, data: &str) -> Result<&str, ModelError> {
        let start = self.text.len();
        if data.trim() == "[DONE]" {
            self.done = true;
        } else {
            self.take(data.as_bytes())?;
        }
        Ok(&self.text[start..])
    }

    fn end(self: Box<Self>) -> Result<Reply, ModelError> {
        let fault = match self.finish_reason.as_deref() {
            _ if self.refused => Some(Unusable::Refused),
            Some("content_filter") => Some(Unusable::Filtered),
            Some(reason @ ("error" | "aborted" | "insufficient_system_resource")) => {
                Some(Unusable::EndedEarly(reason))
            }
            None if !self.done => Some(Unusable::BrokenOff),
            _ if !self.answered => Some(Unusable::NoMessage),
            _ => None,
        };
        if let Some(fault) = fault {
            return Err(fault.into());
        }
        Ok(Reply {
            message: Message {
                tool_calls: self.calls,
                reasoning: self.reasoning,
                ..Message::assistant(self.text)
            },
            truncated: self.finish_reason.as_deref() == Some("length"),
            usage: Usage { requests: 1, ..self.usage },
        })
    }

    fn whole(mut self: Box<Self>, body: &[u8]) -> Result<Reply, ModelError> {
        self.done = true;
        self.take(body)?;
        self.end()
    }
}

impl ChatDecoder {
    fn take(&mut self, json: &[u8]) -> Result<(), ModelError> {
        let chunk: Chunk = parse(json)?;
        if chunk.error.is_some() || chunk.object.as_deref() == Some("error") {
            return Err(reported(&parse(json)?));
        }
        if let Some(usage) = chunk.usage {
            self.usage.input_tokens = usage.prompt_tokens.unwrap_or_default();
            self.usage.output_tokens = usage.completion_tokens.unwrap_or_default();
        }
        if let Some(choice) =
            chunk.choices.into_iter().find(|choice| choice.index.unwrap_or(0) == 0)
        {
            if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
                self.finish_reason = Some(reason);
            }
            match (choice.delta, choice.message) {
                (Some(delta), _) => self.add(delta, false),
                (None, Some(message)) => self.add(message, true),
                (None, None) => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, delta: Delta, is_whole: bool) {
        self.answered = true;
        self.refused |= delta.refusal.is_some_and(|refusal| !refusal.is_empty());
        match &delta.content {
            Value::Array(parts) => {
                self.text.extend(parts.iter().filter_map(|part| part["text"].as_str()))
            }
            content => self.text.extend(content.as_str()),
        }
        for call in delta.tool_calls {
            self.add_call(call, is_whole);
        }
        let reasoning = [
            ("reasoning_content", delta.reasoning_content),
            ("reasoning", delta.reasoning),
            ("reasoning_details", delta.reasoning_details),
            ("extra_content", delta.extra_content),
        ];
        for (name, value) in reasoning.into_iter().filter_map(|(name, value)| Some((name, value?)))
        {
            match (self.reasoning.entry(name).or_insert(Value::Null), value) {
                (Value::String(text), Value::String(more)) => text.push_str(&more),
                (Value::Array(items), Value::Array(more)) => items.extend(more),
                (kept, value) => *kept = value,
            }
        }
    }

    fn add_call(&mut self, mut delta: CallDelta, is_whole: bool) {
        let position = self.continued_by(&delta).filter(|_| !is_whole).unwrap_or_else(|| {
            self.calls.push(ToolCall::default());
            self.calls.len() - 1
        });
        self.by_index.extend(delta.index.map(|index| (index, position)));
        let call = &mut self.calls[position];
        if call.id.is_empty() && !delta.id.is_empty() {
            self.by_id.insert(delta.id.clone(), position);
            call.id = delta.id;
        }
        if call.name.is_empty() {
            call.name = delta.function.name;
        }
        call.arguments.push_str(&arguments_text(delta.function.arguments));
        delta.unknown.retain(|name, value| name != "type" && !value.is_null());
        call.reasoning.extend(delta.unknown);
    }

    /// The call that `delta` adds to. Servers leave out the index or the id, or repeat either.
    fn continued_by(&self, delta: &CallDelta) -> Option<usize> {
        let by_id = self.by_id.get(&delta.id).copied();
        let Some(index) = delta.index else {
            let starts_a_call = !delta.id.is_empty() || !delta.function.name.is_empty();
            return if starts_a_call { by_id } else { self.calls.len().checked_sub(1) };
        };
        let position = *self.by_index.get(&index)?;
        let id = &self.calls[position].id;
        if delta.id.is_empty() || id.is_empty() || *id == delta.id { Some(position) } else { by_id }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Api;
    use crate::model::tests::streamed;

    fn stream(events: impl IntoIterator<Item = Value>) -> Result<Reply, ModelError> {
        streamed(Api::OpenAiChat, events)
    }

    fn delta(delta: Value) -> Value {
        json!({ "choices": [{ "delta": delta }] })
    }

    fn finish(reason: &str) -> Value {
        json!({ "choices": [{ "finish_reason": reason }] })
    }

    /// The calls that these deltas make, each as `id name arguments`.
    fn calls(deltas: Value) -> Vec<String> {
        let events =
            deltas.as_array().unwrap().iter().map(|call| delta(json!({ "tool_calls": [call] })));
        let calls = stream(events.chain([finish("stop")])).unwrap().message.tool_calls;
        calls.iter().map(|call| format!("{} {} {}", call.id, call.name, call.arguments)).collect()
    }

    #[test]
    fn fragments_join_their_call_by_index() {
        let deltas = json!([
            {"index": 0, "id": "a", "function": {"name": "f", "arguments": "{"}},
            {"index": 1, "function": {"name": "g", "arguments": null}},
            {"index": 0, "id": "", "function": {"name": "", "arguments": "}"}},
            {"index": 1, "id": null, "function": {"arguments": {"x": 1}}},
        ]);
        assert_eq!(calls(deltas), ["a f {}", r#" g {"x":1}"#]);
    }

    #[test]
    fn a_new_id_starts_a_call_with_or_without_an_index() {
        for index in [json!(0), Value::Null] {
            let deltas = json!([
                {"index": index, "id": "a", "function": {"name": "f", "arguments": "["}},
                {"index": index, "id": "b", "function": {"name": "f", "arguments": "{"}},
                {"index": index, "function": {"arguments": "}"}},
                {"index": index, "id": "a", "function": {"name": "f", "arguments": "]"}},
            ]);
            assert_eq!(calls(deltas), ["a f []", "b f {}"]);
        }
    }

    #[test]
    fn the_stream_is_read_past_filters_and_finish_reasons() {
        let reply = stream([
            json!({"id": "", "choices": [], "prompt_filter_results": []}),
            json!({"choices": [{"delta": {"content": "Hel"}, "finish_reason": "stop"}]}),
            json!({"choices": [{"delta": {"content": "lo"}, "finish_reason": "length"}]}),
            json!({"choices": [{"index": 0, "content_filter_results": {}}]}),
            json!({"choices": null, "usage": {"prompt_tokens": 7, "total_tokens": 9}}),
        ]);
        let Reply { message, truncated, usage } = reply.unwrap();
        assert_eq!((&*message.content, truncated, usage.input_tokens), ("Hello", true, 7));
    }

    #[test]
    fn what_is_no_answer_is_an_error() {
        let text = || delta(json!({ "content": "hal" }));
        for (events, expected) in [
            (vec![text()], "broke off"),
            (vec![text(), json!({"error": {"message": "busy"}})], "error: busy"),
            (vec![json!({"object": "error", "message": "busy"})], "error: busy"),
            (vec![text(), finish("insufficient_system_resource")], "ended the reply early"),
            (vec![text(), finish("content_filter")], "content filter"),
            (vec![delta(json!({"content": null, "refusal": "No."})), finish("stop")], "refused"),
        ] {
            let error = stream(events).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn reasoning_is_kept_under_the_name_that_it_came_with() {
        let signature = json!({"google": {"thought_signature": "s"}});
        let message = stream([
            delta(json!({"reasoning": "h", "reasoning_content": "", "reasoning_details": [1]})),
            delta(json!({"reasoning": "m", "reasoning_details": [2]})),
            delta(
                json!({"tool_calls": [{"id": "a", "type": "function", "function": {"name": "f"}}]}),
            ),
            delta(json!({"tool_calls": [{"extra_content": signature}]})),
            finish("tool_calls"),
        ]);
        let message = message.unwrap().message;
        let expected =
            json!({"reasoning_content": "", "reasoning": "hm", "reasoning_details": [1, 2]});
        assert_eq!(Value::from(message.reasoning), expected);
        assert_eq!(json!(message.tool_calls[0].reasoning), json!({ "extra_content": signature }));
    }

    #[test]
    fn a_whole_body_may_follow_blank_lines_and_lack_ids() {
        let call = json!({"function": {"name": "f", "arguments": "{}"}});
        let body =
            format!("\n\n{}", json!({"choices": [{"message": {"tool_calls": [call, call]}}]}));
        let reply = Box::new(ChatDecoder::default()).whole(body.as_bytes()).unwrap();
        assert_eq!(reply.message.tool_calls.len(), 2);
    }
}
