//! Replies in OpenAI's Responses form.

use std::num::NonZeroU32;

use serde_json::{Map, Value};

use super::dialect::{Decoder, Unusable, parse, reported, text};
use super::reasoning_replay::{Slot, outline};
use super::{ModelError, Reply};
use crate::json::items;
use crate::message::arguments_text;
use crate::{Message, ToolCall, Usage};

#[derive(Default)]
pub struct ResponsesDecoder {
    max_tokens: Option<NonZeroU32>,
    streamed: String,
    /// Items from `output_item.done` events. An item's first event lacks its encrypted reasoning.
    done: Vec<Value>,
    /// The response, once it has ended.
    response: Option<Value>,
}

impl ResponsesDecoder {
    pub fn new(max_tokens: Option<NonZeroU32>) -> Self {
        Self { max_tokens, ..Self::default() }
    }
}

impl Decoder for ResponsesDecoder {
    fn event(&mut self, data: &str) -> Result<&str, ModelError> {
        if data.trim() == "[DONE]" {
            return Ok("");
        }
        let event: Value = parse(data.as_bytes())?;
        let start = self.streamed.len();
        match text(&event["type"]) {
            "response.output_text.delta" => self.streamed.push_str(text(&event["delta"])),
            "response.output_item.done" => self.done.push(event["item"].clone()),
            "response.completed" | "response.incomplete" => {
                self.response = Some(event["response"].clone())
            }
            "response.failed" => return Err(reported(&event["response"])),
            kind if kind == "error" || !event["error"].is_null() => return Err(reported(&event)),
            _ => {}
        }
        Ok(&self.streamed[start..])
    }

    fn end(self: Box<Self>) -> Result<Reply, ModelError> {
        let response = self.response.ok_or(Unusable::BrokenOff)?;
        let said_truncated = is_truncated(&response)?;
        let listed = response["output"].as_array();
        if listed.is_none() && self.done.is_empty() && self.streamed.is_empty() {
            return Err(Unusable::NoMessage.into());
        }
        let mut message =
            message(listed.filter(|all| all.len() > self.done.len()).unwrap_or(&self.done))?;
        if !message.content.starts_with(&self.streamed) {
            message.content = self.streamed;
        }

        let count = |name: &str| response["usage"][name].as_u64().unwrap_or_default();
        let usage = Usage {
            requests: 1,
            input_tokens: count("input_tokens"),
            output_tokens: count("output_tokens"),
        };
        // llama.cpp reports a truncated reply as completed, so compare the token count too.
        let is_at_cap = self.max_tokens.is_some_and(|cap| usage.output_tokens >= cap.get().into());
        Ok(Reply { message, truncated: said_truncated || is_at_cap, usage })
    }

    fn whole(mut self: Box<Self>, body: &[u8]) -> Result<Reply, ModelError> {
        self.response = Some(parse(body)?);
        self.end()
    }
}

/// Whether a response reached the token cap. One that fell short in another way is an error.
fn is_truncated(response: &Value) -> Result<bool, ModelError> {
    if !response["error"].is_null() || response["object"] == "error" {
        return Err(reported(response));
    }
    match (text(&response["status"]), text(&response["incomplete_details"]["reason"])) {
        (_, "max_output_tokens") => Ok(true),
        (_, "content_filter") => Err(Unusable::Filtered.into()),
        ("completed" | "", "") => Ok(false),
        (reason, "") | (_, reason) => Err(Unusable::EndedEarly(reason).into()),
    }
}

fn message(output: &[Value]) -> Result<Message, Unusable<'static>> {
    let (mut message, mut slots) = (Message::assistant(""), Vec::new());
    for item in output {
        match text(&item["type"]) {
            "message" => {
                for part in items(&item["content"]) {
                    if part["type"] == "refusal" {
                        return Err(Unusable::Refused);
                    }
                    message.content.push_str(text(&part["text"]));
                }
                slots.push(Slot::Text(identity(item)));
            }
            "function_call" => {
                message.tool_calls.push(ToolCall {
                    id: text(&item["call_id"]).into(),
                    name: text(&item["name"]).into(),
                    arguments: arguments_text(item["arguments"].clone()),
                    ..ToolCall::default()
                });
                slots.push(Slot::Call(identity(item)));
            }
            "reasoning" if holds_its_reasoning(item) => slots.push(Slot::Reasoning(item.clone())),
            _ => {}
        }
    }
    Ok(Message { reasoning: outline(slots), ..message })
}

/// A reasoning item without content only refers to server-side storage, which requests turn off.
fn holds_its_reasoning(item: &Value) -> bool {
    !text(&item["encrypted_content"]).is_empty() || !items(&item["content"]).is_empty()
}

/// The fields by which the server matches an item to the reasoning before it.
fn identity(item: &Value) -> Map<String, Value> {
    let field = |name: &str| Some((name.into(), item[name].as_str()?.into()));
    ["id", "status", "phase"].into_iter().filter_map(field).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Api;
    use crate::model::tests::{sent, streamed};

    const API: Api = Api::OpenAiResponses;

    fn done(item: &Value) -> Value {
        json!({ "type": "response.output_item.done", "item": item })
    }

    fn ended(response: Value) -> Value {
        json!({ "type": "response.completed", "response": response })
    }

    fn delta(text: &str) -> Value {
        json!({ "type": "response.output_text.delta", "delta": text })
    }

    fn said(text: &str) -> Value {
        json!({"type": "message", "role": "assistant", "id": "msg_1",
            "content": [{"type": "output_text", "text": text, "annotations": []}]})
    }

    #[test]
    fn reasoning_goes_back_in_its_place_beside_what_the_host_left() {
        let thought =
            |id| json!({"type": "reasoning", "id": id, "summary": [], "encrypted_content": "e"});
        let call = |arguments| json!({"type": "function_call", "id": "fc_1", "call_id": "c", "name": "f", "arguments": arguments});
        let output = [
            thought("rs_1"),
            said("private"),
            thought("rs_2"),
            call(r#"{"a":"private"}"#),
            thought("rs_3"),
        ];
        let mut message =
            streamed(API, output.iter().map(done).chain([ended(json!({}))])).unwrap().message;
        assert!(!json!(message.reasoning).to_string().contains("private"));

        message.content = "[NAME]".into();
        message.tool_calls[0].arguments = "{}".into();
        let expected = json!([thought("rs_1"), said("[NAME]"), thought("rs_2"), call("{}")]);
        assert_eq!(sent(API, &[message])["input"], expected);
    }

    #[test]
    fn bare_reasoning_is_dropped_with_the_ids_that_would_ask_for_it() {
        let output = json!([{"type": "reasoning", "id": "rs_1", "summary": []}, said("Hi")]);
        let message = streamed(API, [ended(json!({ "output": output }))]).unwrap().message;
        assert_eq!(message, Message::assistant("Hi"));
    }

    #[test]
    fn what_was_streamed_starts_the_message() {
        for (whole, expected) in [("Hello", "Hello"), ("Other", "Hel")] {
            let reply = streamed(API, [delta("Hel"), done(&said(whole)), ended(json!({}))]);
            assert_eq!(reply.unwrap().message.content, expected);
        }
    }

    #[test]
    fn a_reply_at_the_cap_is_truncated_whatever_its_status() {
        let truncated = |cap, response: Value| {
            let decoder = Box::new(ResponsesDecoder::new(NonZeroU32::new(cap)));
            decoder.whole(response.to_string().as_bytes()).unwrap().truncated
        };
        let completed = json!({"status": "completed", "output": [], "usage": {"output_tokens": 5}});
        assert!(truncated(5, completed.clone()) && !truncated(6, completed));
        assert!(truncated(
            0,
            json!({"status": "incomplete", "output": [], "incomplete_details": {"reason": "max_output_tokens"}})
        ));
    }

    #[test]
    fn what_is_no_answer_is_an_error() {
        let incomplete = |reason| {
            ended(json!({"status": "incomplete", "incomplete_details": {"reason": reason}}))
        };
        let refusal =
            json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
        for (last, expected) in [
            (done(&said("hal")), "broke off"),
            (json!({"type": "error", "message": "busy"}), "error: busy"),
            (
                json!({"type": "response.failed", "response": {"error": {"message": "busy"}}}),
                "error: busy",
            ),
            (incomplete("content_filter"), "content filter"),
            (incomplete("novel"), "early: novel"),
            (ended(json!({"status": "cancelled"})), "early: cancelled"),
            (ended(json!({ "output": [refusal] })), "refused"),
        ] {
            let error = streamed(API, [delta("hal"), last]).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
