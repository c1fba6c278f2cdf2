//! An answer that this server writes itself, an agent's or a rejection, in the client's protocol.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Map, Value, json};

use super::protocol::Protocol;
use super::sse_writer::SseWriter;
use crate::Usage;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// The model reached its token cap.
    Truncated,
    /// A guardrail's message stands in for the answer.
    Rejected,
}

pub struct ReplyEncoder {
    protocol: Protocol,
    model: String,
    id: u128,
    created: u64,
    /// A Chat Completions stream reports usage only on request.
    streams_usage: bool,
    /// What has been streamed.
    text: String,
}

impl ReplyEncoder {
    pub fn new(protocol: Protocol, model: &str, request: &Map<String, Value>) -> Self {
        let options = request.get("stream_options");
        Self {
            protocol,
            model: model.into(),
            id: rand::random(),
            created: SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
            streams_usage: options.is_some_and(|options| options["include_usage"] == true),
            text: String::new(),
        }
    }

    /// The body of a response that is not streamed.
    pub fn whole(&self, text: &str, ending: Ending, usage: Usage) -> Value {
        let mut body = match self.protocol {
            Protocol::Chat => {
                let choices = json!([{
                    "index": 0,
                    "message": { "role": "assistant", "content": text, "refusal": null },
                    "logprobs": null,
                    "finish_reason": finish_reason(ending),
                }]);
                self.completion("chat.completion", choices)
            }
            Protocol::Responses => {
                let is_cut = ending == Ending::Truncated;
                let status = if is_cut { "incomplete" } else { "completed" };
                let mut response =
                    self.response(status, json!([self.item(status, json!([part(text)]))]));
                response["incomplete_details"] =
                    is_cut.then(|| json!({ "reason": "max_output_tokens" })).into();
                response
            }
        };
        body["usage"] = self.usage(usage);
        body
    }

    /// Streams more text.
    pub fn write(&mut self, writer: &mut SseWriter, text: &str) {
        if !writer.has_begun() {
            self.begin(writer);
        }
        self.text.push_str(text);
        writer.push(match self.protocol {
            Protocol::Chat => self.chunk(json!({ "content": text }), None),
            Protocol::Responses => self.in_part(
                json!({ "type": "response.output_text.delta", "delta": text, "logprobs": [] }),
            ),
        });
    }

    /// Streams the start of another message, which clients show as part of the same answer.
    pub fn write_paragraph(&mut self, writer: &mut SseWriter, text: &str) {
        let gap = if self.text.is_empty() { "" } else { "\n\n" };
        self.write(writer, &format!("{gap}{text}"));
    }

    /// Streams the last events.
    pub fn end(&self, writer: &mut SseWriter, ending: Ending, usage: Usage) {
        if !writer.has_begun() {
            self.begin(writer);
        }
        if self.protocol == Protocol::Chat {
            writer.push(self.chunk(json!({}), Some(finish_reason(ending))));
            if self.streams_usage {
                let mut last = self.completion("chat.completion.chunk", json!([]));
                last["usage"] = self.usage(usage);
                writer.push(last);
            }
            return;
        }
        let response = self.whole(&self.text, ending, usage);
        writer.push(self.in_part(
            json!({ "type": "response.output_text.done", "text": self.text, "logprobs": [] }),
        ));
        writer.push(
            self.in_part(json!({ "type": "response.content_part.done", "part": part(&self.text) })),
        );
        writer.push(json!({ "type": "response.output_item.done", "output_index": 0, "item": response["output"][0] }));
        let name =
            if ending == Ending::Truncated { "response.incomplete" } else { "response.completed" };
        writer.push(json!({ "type": name, "response": response }));
    }

    fn begin(&self, writer: &mut SseWriter) {
        if self.protocol == Protocol::Chat {
            return writer.push(self.chunk(json!({ "role": "assistant", "content": "" }), None));
        }
        for name in ["response.created", "response.in_progress"] {
            writer
                .push(json!({ "type": name, "response": self.response("in_progress", json!([])) }));
        }
        let item = self.item("in_progress", json!([]));
        writer
            .push(json!({ "type": "response.output_item.added", "output_index": 0, "item": item }));
        writer
            .push(self.in_part(json!({ "type": "response.content_part.added", "part": part("") })));
    }

    fn id(&self, prefix: &str) -> String {
        format!("{prefix}{:032x}", self.id)
    }

    fn completion(&self, object: &str, choices: Value) -> Value {
        let mut completion = json!({ "id": self.id("chatcmpl-"), "object": object, "created": self.created, "model": self.model });
        // These values are moved in, since `json!` would copy them.
        completion["choices"] = choices;
        completion
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Value {
        let choices = json!([{ "index": 0, "delta": delta, "finish_reason": finish_reason }]);
        self.completion("chat.completion.chunk", choices)
    }

    fn response(&self, status: &str, output: Value) -> Value {
        json!({
            "id": self.id("resp_"),
            "object": "response",
            "created_at": self.created,
            "status": status,
            "model": self.model,
            "output": output,
            "error": null,
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": true,
        })
    }

    fn item(&self, status: &str, content: Value) -> Value {
        json!({ "id": self.id("msg_"), "type": "message", "role": "assistant", "status": status, "content": content })
    }

    fn in_part(&self, mut event: Value) -> Value {
        event["item_id"] = self.id("msg_").into();
        event["output_index"] = 0.into();
        event["content_index"] = 0.into();
        event
    }

    fn usage(&self, Usage { input_tokens, output_tokens, .. }: Usage) -> Value {
        let total = input_tokens.saturating_add(output_tokens);
        match self.protocol {
            Protocol::Chat => {
                json!({ "prompt_tokens": input_tokens, "completion_tokens": output_tokens, "total_tokens": total })
            }
            Protocol::Responses => json!({
                "input_tokens": input_tokens,
                "input_tokens_details": { "cached_tokens": 0 },
                "output_tokens": output_tokens,
                "output_tokens_details": { "reasoning_tokens": 0 },
                "total_tokens": total,
            }),
        }
    }
}

fn part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [] })
}

fn finish_reason(ending: Ending) -> &'static str {
    match ending {
        Ending::Complete => "stop",
        Ending::Truncated => "length",
        Ending::Rejected => "content_filter",
    }
}
