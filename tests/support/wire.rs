//! Replies as each of the three APIs writes them, whole and as events.

use serde_json::{Value, json};

use super::model_server::NEXT_CHUNK;
use super::{Project, Reply};

pub const APIS: [Api; 3] = [Api::Chat, Api::Responses, Api::Anthropic];
pub const JSON: &[(&str, &str)] = &[("content-type", "application/json")];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
}

/// A piece of a reply.
#[derive(Clone, Copy)]
pub enum Piece {
    Thought(&'static str),
    Text(&'static str),
    /// A call that has the misfit reverse this.
    Reverse(&'static str),
}

/// A reply that is not streamed.
pub fn whole(body: Value) -> Reply {
    Reply::raw(200, JSON, body)
}

pub fn refusal(status: u16, headers: &[(&'static str, &'static str)], message: &str) -> Reply {
    Reply::raw(status, headers, json!({ "error": { "message": message } }))
}

/// A stream of these events, each in a chunk of its own after a comment.
pub fn events(events: impl IntoIterator<Item = Value>) -> Reply {
    event_stream(events, NEXT_CHUNK)
}

/// The same in one chunk, so that they arrive together.
pub fn burst(events: impl IntoIterator<Item = Value>) -> Reply {
    event_stream(events, "")
}

fn event_stream(events: impl IntoIterator<Item = Value>, between: &str) -> Reply {
    let events = events.into_iter().map(|data| format!(": alive\r\n\r\ndata: {data}\r\n\r\n"));
    let headers = [("content-type", "text/event-stream; charset=utf-8")];
    Reply::raw(200, &headers, Vec::from_iter(events).join(between))
}

fn arguments(word: &str) -> Value {
    json!({ "do": "reverse", "arg": word })
}

impl Api {
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "openai-chat",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
        }
    }

    /// One agent on this API, with more lines for its table and for its model's.
    pub fn project(self, agent: &str, model: &str) -> Project {
        let table = format!("api = '{}'\nbase_url = '$SERVER/v1'\nname = 'main'", self.name());
        Project::bare(&format!("[agents.a]\n{agent}\n[models.default]\n{table}\n{model}"))
    }

    /// A delta, an item or a block.
    pub fn part(self, piece: Piece) -> Value {
        match (self, piece) {
            (Self::Chat, Piece::Thought(text)) => json!({ "reasoning_content": text }),
            (Self::Chat, Piece::Text(text)) => json!({ "content": text }),
            (Self::Chat, Piece::Reverse(word)) => {
                json!({"tool_calls": [{"id": "c1", "type": "function",
                "function": {"name": "act", "arguments": arguments(word).to_string()}}]})
            }
            (Self::Responses, Piece::Thought(text)) => {
                json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": text})
            }
            (Self::Responses, Piece::Text(text)) => {
                json!({"type": "message", "id": "msg_1", "role": "assistant",
                "status": "completed", "content": [{"type": "output_text", "text": text, "annotations": []}]})
            }
            (Self::Responses, Piece::Reverse(word)) => {
                json!({"type": "function_call", "id": "fc_1", "call_id": "c1",
                "name": "act", "arguments": arguments(word).to_string()})
            }
            (Self::Anthropic, Piece::Thought(text)) => {
                json!({"type": "thinking", "thinking": text, "signature": "s"})
            }
            (Self::Anthropic, Piece::Text(text)) => json!({ "type": "text", "text": text }),
            (Self::Anthropic, Piece::Reverse(word)) => {
                json!({"type": "tool_use", "id": "c1", "name": "act", "input": arguments(word)})
            }
        }
    }

    pub fn message(self, pieces: &[Piece]) -> Value {
        let parts = Vec::from_iter(pieces.iter().map(|&piece| self.part(piece)));
        match self {
            Self::Chat => {
                let fields = parts.iter().flat_map(|part| part.as_object().unwrap().clone());
                fields.chain([("role".into(), "assistant".into())]).collect()
            }
            Self::Responses => json!({ "status": "completed", "error": null, "output": parts }),
            Self::Anthropic => json!({ "role": "assistant", "content": parts }),
        }
    }

    fn body(self, pieces: &[Piece]) -> Value {
        let mut body = self.message(pieces);
        if self == Self::Chat {
            let usage = json!({ "prompt_tokens": 10, "completion_tokens": 5 });
            return json!({ "choices": [{ "message": body, "finish_reason": "stop" }], "usage": usage });
        }
        body["usage"] = json!({ "input_tokens": 10, "output_tokens": 5 });
        body
    }

    pub fn whole(self, pieces: &[Piece]) -> Reply {
        whole(self.body(pieces))
    }

    pub fn says(self, text: &'static str) -> Reply {
        self.whole(&[Piece::Text(text)])
    }

    pub fn stream(self, pieces: &[Piece]) -> Vec<Value> {
        let (first, last) = match self {
            Self::Chat => (
                json!({ "choices": [] }),
                vec![json!({ "choices": [{ "finish_reason": "stop" }] })],
            ),
            Self::Responses => (
                json!({ "type": "response.created" }),
                vec![json!({"type": "response.completed", "response": self.body(pieces)})],
            ),
            Self::Anthropic => (
                json!({ "type": "message_start", "message": self.body(&[]) }),
                vec![
                    json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
                    json!({ "type": "message_stop" }),
                ],
            ),
        };
        let middle =
            pieces.iter().enumerate().flat_map(|(index, &piece)| self.piecemeal(index, piece));
        [first].into_iter().chain(middle).chain(last).collect()
    }

    fn piecemeal(self, index: usize, piece: Piece) -> Vec<Value> {
        let each =
            |text: &str, event: &dyn Fn(char) -> Value| Vec::from_iter(text.chars().map(event));
        let delta = |delta| json!({ "choices": [{ "delta": delta }] });
        let done = vec![json!({ "type": "response.output_item.done", "item": self.part(piece) })];
        let block = |start, kind: &str, field: &str, text: &str| {
            let start =
                json!({ "type": "content_block_start", "index": index, "content_block": start });
            let deltas = each(
                text,
                &|c| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: c}}),
            );
            [vec![start], deltas, vec![json!({ "type": "content_block_stop", "index": index })]]
                .concat()
        };
        match (self, piece) {
            (Self::Chat, Piece::Text(text)) => each(text, &|c| delta(json!({ "content": c }))),
            (Self::Chat, _) => vec![delta(self.part(piece))],
            (Self::Responses, Piece::Text(text)) => {
                [each(text, &|c| json!({ "type": "response.output_text.delta", "delta": c })), done]
                    .concat()
            }
            (Self::Responses, _) => done,
            (Self::Anthropic, Piece::Thought(text)) => {
                block(self.part(Piece::Thought("")), "thinking_delta", "thinking", text)
            }
            (Self::Anthropic, Piece::Text(text)) => {
                block(self.part(Piece::Text("")), "text_delta", "text", text)
            }
            (Self::Anthropic, Piece::Reverse(word)) => {
                let start = json!({ "type": "tool_use", "id": "c1", "name": "act", "input": {} });
                block(start, "input_json_delta", "partial_json", &arguments(word).to_string())
            }
        }
    }
}
