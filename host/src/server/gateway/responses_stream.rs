//! Passing a Responses stream on. Its texts are sent as they are settled, a call waits until it is
//! whole, and each event that repeats either gets what was cleared.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::guarded_exchange::{GuardedExchange, StreamedText};
use super::relay::{MAX_STREAMED_TEXTS, Relay, broken_stream};
use super::{Fields, field};
use crate::server::failure::Failure;
use crate::server::sse_writer::SseWriter;

/// The fields that say where in the response an event belongs.
const PLACE: [&str; 4] = ["item_id", "output_index", "content_index", "summary_index"];

pub struct ResponsesStream<'a> {
    exchange: GuardedExchange<'a>,
    /// By the type and place of their deltas.
    texts: IndexMap<String, Text>,
    has_ended: bool,
}

struct Text {
    /// A delta of it, as it was cleared, without the piece.
    delta: Fields,
    /// `None` once the text is whole.
    streamed: Option<StreamedText>,
}

impl<'a> ResponsesStream<'a> {
    pub fn new(mut exchange: GuardedExchange<'a>) -> Self {
        exchange.expect_repeats();
        Self { exchange, texts: IndexMap::new(), has_ended: false }
    }

    async fn delta(&mut self, mut event: Fields) -> Result<(), Failure> {
        let Some(Value::String(piece)) = event.shift_remove("delta") else { return Ok(()) };
        let key = serde_json::to_string(&(field(&event, "type"), place(&event)))
            .expect("JSON serializes");
        if !self.texts.contains_key(&key) {
            if self.texts.len() >= MAX_STREAMED_TEXTS {
                return Err(broken_stream("has too many parts"));
            }
            // Any other field could be a piece of a text too.
            event.retain(|name, _| {
                name == "type" || name == "logprobs" || PLACE.contains(&name.as_str())
            });
            self.exchange.clear_event(&mut event).await?;
            self.texts.insert(
                key.clone(),
                Text { delta: event, streamed: Some(self.exchange.start_text()) },
            );
        }
        let streamed = self.texts[&key].streamed.as_mut();
        streamed.ok_or_else(|| broken_stream("adds to a text that it has ended"))?.push(&piece);
        Ok(())
    }

    /// Sends the rest of the texts in the part, item or response that `event` ends.
    async fn finish_texts(
        &mut self,
        event: &Fields,
        writer: &mut SseWriter,
    ) -> Result<(), Failure> {
        for Text { delta, streamed } in self.texts.values_mut() {
            let mut steps = place(event).into_iter().zip(place(delta));
            let is_inside = steps.all(|(outer, inner)| outer.is_null() || outer == inner);
            if let Some(streamed) = streamed.take_if(|_| is_inside) {
                send_delta(delta, &self.exchange.finish(streamed).await?, writer);
            }
        }
        Ok(())
    }
}

impl Relay for ResponsesStream<'_> {
    fn as_event(reply: Fields) -> Fields {
        Fields::from_iter([
            ("type".into(), "response.completed".into()),
            ("response".into(), reply.into()),
        ])
    }

    async fn event(&mut self, mut event: Fields, writer: &mut SseWriter) -> Result<(), Failure> {
        let kind = field(&event, "type").as_str().unwrap_or_default().to_owned();
        let kind = kind.strip_prefix("response.").unwrap_or(&kind);
        let (subject, step) = kind.rsplit_once('.').unwrap_or(("", kind));
        let item = field(&event, "item")["type"].as_str();
        let item_flows = matches!(item, Some("message" | "reasoning"));
        match (subject, step) {
            (
                "output_text"
                | "refusal"
                | "reasoning_text"
                | "reasoning_summary_text"
                | "reasoning",
                "delta",
            ) => {
                return self.delta(event).await;
            }
            // Pieces and quotes of a text cannot be checked, and a call is announced once it is.
            (_, "delta")
            | (
                "output_text.annotation" | "function_call_arguments" | "custom_tool_call_input",
                _,
            ) => return Ok(()),
            _ if event.contains_key("delta") => return Ok(()),
            ("output_item", "added") if !item_flows => return Ok(()),
            (_, "added") | ("", "created" | "in_progress" | "queued") => empty_texts(&mut event),
            (_, "done") => self.finish_texts(&event, writer).await?,
            ("", "completed" | "incomplete") => {
                self.finish_texts(&Fields::new(), writer).await?;
                self.has_ended = true;
            }
            _ => {}
        }
        self.exchange.clear_event(&mut event).await?;
        if kind == "output_item.done" && !item_flows {
            announce(&event, writer);
        }
        writer.push(event.into());
        Ok(())
    }

    async fn settle(&mut self, writer: &mut SseWriter) -> Result<(), Failure> {
        for Text { delta, streamed } in self.texts.values_mut() {
            if let Some(streamed) = streamed {
                send_delta(delta, streamed.settle().await?, writer);
            }
        }
        Ok(())
    }

    async fn end(self, _: bool, _: &mut SseWriter) -> Result<(), Failure> {
        if self.has_ended { Ok(()) } else { Err(broken_stream("broke off before its end")) }
    }
}

/// An event's item and part. The index goes first, or a server that gave each event a new id would
/// have a text checked in pieces.
fn place(event: &Fields) -> [&Value; 3] {
    let [id, index, content, summary] = PLACE.map(|name| field(event, name));
    let item = [index, id].into_iter().find(|name| !name.is_null());
    [item.unwrap_or(&field(event, "item")["id"]), content, summary]
}

fn send_delta(delta: &Fields, text: &str, writer: &mut SseWriter) {
    if !text.is_empty() {
        let mut event = Value::from(delta.clone());
        event["delta"] = text.into();
        writer.push(event);
    }
}

/// What has only begun could hold the start of a text, which comes again when it is whole.
fn empty_texts(event: &mut Fields) {
    let begun = event.values_mut().filter_map(Value::as_object_mut).flatten();
    for (name, value) in begun {
        match (name.as_str(), value) {
            ("text" | "refusal", Value::String(text)) => text.clear(),
            ("content" | "summary" | "output", Value::Array(items)) => items.clear(),
            _ => {}
        }
    }
}

/// Sends the events that lead up to a held item's `done`.
fn announce(done: &Fields, writer: &mut SseWriter) {
    let (item, index) = (field(done, "item"), field(done, "output_index"));
    let mut added =
        json!({ "type": "response.output_item.added", "output_index": index, "item": item });
    let (events, name) = match item["type"].as_str() {
        Some("function_call") => ("response.function_call_arguments", "arguments"),
        Some("custom_tool_call") => ("response.custom_tool_call_input", "input"),
        _ => return writer.push(added),
    };
    (added["item"][name], added["item"]["status"]) = ("".into(), "in_progress".into());
    writer.push(added);
    for (step, key) in [("delta", "delta"), ("done", name)] {
        writer.push(json!({
            "type": format!("{events}.{step}"),
            "item_id": item["id"],
            "output_index": index,
            "name": item["name"],
            key: item[name],
        }));
    }
}
