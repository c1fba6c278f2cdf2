//! Passing a Chat Completions stream on. Its texts are sent as they are settled, and all else in it is
//! put together, checked whole, and sent at the end.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde_json::{Value, json};

use super::field_classes::drop_echoes;
use super::guarded_exchange::{GuardedExchange, StreamedText};
use super::relay::{MAX_STREAMED_TEXTS, Relay, broken_stream};
use super::{Fields, field};
use crate::server::failure::Failure;
use crate::server::sse_writer::SseWriter;

const STREAMED_FIELDS: [&str; 4] = ["reasoning_content", "reasoning", "content", "refusal"];
/// Fields that every chunk repeats.
const REPEATED: [&str; 3] = ["id", "created", "system_fingerprint"];
/// Fields that later deltas restate, where others are continued.
const RESTATED: [&str; 4] = ["id", "type", "name", "format"];
/// How many calls a server may write side by side.
const MAX_INTERLEAVED: usize = 128;

pub struct ChatStream<'a> {
    exchange: GuardedExchange<'a>,
    /// The fields of every chunk.
    envelope: Fields,
    held: Fields,
    choices: BTreeMap<u64, Choice>,
}

#[derive(Default)]
struct Choice {
    texts: [Option<StreamedText>; STREAMED_FIELDS.len()],
    delta: Fields,
    held: Fields,
}

impl<'a> ChatStream<'a> {
    pub fn new(exchange: GuardedExchange<'a>) -> Self {
        let envelope = [
            ("object".into(), "chat.completion.chunk".into()),
            ("model".into(), exchange.model().clone()),
        ];
        Self {
            exchange,
            envelope: Fields::from_iter(envelope),
            held: Fields::new(),
            choices: BTreeMap::new(),
        }
    }

    fn choice(&mut self, mut fields: Fields, writer: &mut SseWriter) -> Result<(), Failure> {
        let index = field(&fields, "index").as_u64().unwrap_or(0);
        if self.choices.len() > MAX_STREAMED_TEXTS {
            return Err(broken_stream("has too many choices"));
        }
        let choice = match self.choices.entry(index) {
            Entry::Occupied(choice) => choice.into_mut(),
            Entry::Vacant(place) => {
                writer.push(chunk(
                    &self.envelope,
                    index,
                    json!({ "role": "assistant", "content": "" }),
                ));
                place.insert(Choice::default())
            }
        };
        let [delta, message] = ["delta", "message"].map(|name| fields.shift_remove(name));
        if let Some(Value::Object(mut delta)) = delta.or(message) {
            delta.shift_remove("role");
            for (name, streamed) in STREAMED_FIELDS.into_iter().zip(&mut choice.texts) {
                let Some(Value::String(piece)) = delta.get_mut(name) else { continue };
                if !piece.is_empty() {
                    streamed.get_or_insert_with(|| self.exchange.start_text()).push(piece);
                }
                delta.shift_remove(name);
            }
            delta.iter_mut().for_each(|(name, value)| drop_echoes(name, value));
            continue_fields(&mut choice.delta, delta);
        }
        fields.insert("index".into(), index.into());
        choice.held.extend(fields.into_iter().filter(|(_, value)| !is_blank(value)));
        Ok(())
    }
}

impl Relay for ChatStream<'_> {
    fn as_event(reply: Fields) -> Fields {
        reply
    }

    async fn event(&mut self, event: Fields, writer: &mut SseWriter) -> Result<(), Failure> {
        let (mut choices, mut envelope) = (Vec::new(), Fields::new());
        for (name, value) in event.into_iter().filter(|(_, value)| !is_blank(value)) {
            match (name.as_str(), value) {
                ("choices", Value::Array(list)) => choices = list,
                (known, _) if self.envelope.contains_key(known) => {}
                (new, value) if REPEATED.contains(&new) => drop(envelope.insert(name, value)),
                (_, value) => drop(self.held.insert(name, value)),
            }
        }
        if !envelope.is_empty() {
            self.exchange.clear_reply(&mut envelope).await?;
            self.envelope.extend(envelope);
        }
        for choice in choices {
            if let Value::Object(fields) = choice {
                self.choice(fields, writer)?;
            }
        }
        Ok(())
    }

    async fn settle(&mut self, writer: &mut SseWriter) -> Result<(), Failure> {
        for (&index, choice) in &mut self.choices {
            for (name, streamed) in STREAMED_FIELDS.into_iter().zip(&mut choice.texts) {
                let Some(streamed) = streamed else { continue };
                send_text(&self.envelope, index, name, streamed.settle().await?, writer);
            }
        }
        Ok(())
    }

    async fn end(self, is_done: bool, writer: &mut SseWriter) -> Result<(), Failure> {
        let Self { mut exchange, envelope, mut held, choices } = self;
        let has_finished = |choice: &Choice| is_done || choice.held.contains_key("finish_reason");
        if choices.is_empty() || !choices.values().all(has_finished) {
            return Err(broken_stream("broke off before its end"));
        }
        let mut rests = Vec::new();
        for (index, Choice { texts, mut delta, held: mut rest }) in choices {
            for (name, streamed) in STREAMED_FIELDS.into_iter().zip(texts) {
                let Some(streamed) = streamed else { continue };
                send_text(&envelope, index, name, &exchange.finish(streamed).await?, writer);
            }
            // Servers leave the index out, or give every call the same.
            let calls =
                delta.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
            for (position, call) in calls.filter_map(Value::as_object_mut).enumerate() {
                call.insert("index".into(), position.into());
            }
            rest.insert("delta".into(), delta.into());
            rests.push(Value::from(rest));
        }
        held.insert("choices".into(), rests.into());
        exchange.clear_reply(&mut held).await?;

        let [rests, usage] = ["choices", "usage"].map(|name| held.shift_remove(name));
        let mut last = Value::from(Fields::from_iter(envelope.clone().into_iter().chain(held)));
        for mut rest in rests
            .and_then(|rests| serde_json::from_value::<Vec<Value>>(rests).ok())
            .into_iter()
            .flatten()
        {
            let delta = std::mem::replace(&mut rest["delta"], json!({}));
            if delta != json!({}) {
                writer.push(chunk(&envelope, rest["index"].as_u64().unwrap_or(0), delta));
            }
            last["choices"] = json!([rest]);
            writer.push(last.clone());
        }
        if let Some(usage) = usage {
            (last["choices"], last["usage"]) = (json!([]), usage);
            writer.push(last);
        }
        Ok(())
    }
}

fn chunk(envelope: &Fields, index: u64, delta: Value) -> Value {
    let mut chunk = Value::from(envelope.clone());
    chunk["choices"] = json!([{ "index": index, "delta": delta, "finish_reason": null }]);
    chunk
}

fn send_text(envelope: &Fields, index: u64, name: &str, text: &str, writer: &mut SseWriter) {
    if !text.is_empty() {
        writer.push(chunk(envelope, index, json!({ name: text })));
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}

/// Adds a delta to what came before it, so that no text is checked in pieces.
fn continue_fields(whole: &mut Fields, delta: Fields) {
    for (name, value) in delta.into_iter().filter(|(_, value)| !value.is_null()) {
        let is_restated = RESTATED.contains(&name.as_str());
        match (whole.entry(name).or_insert(Value::Null), value) {
            (known, _) if is_restated && !is_blank(known) => {}
            (Value::String(text), Value::String(more)) => text.push_str(&more),
            (Value::Object(fields), Value::Object(more)) => continue_fields(fields, more),
            (Value::Array(items), Value::Array(more)) => continue_items(items, more),
            (known, value) => *known = value,
        }
    }
}

fn continue_items(items: &mut Vec<Value>, more: Vec<Value>) {
    for item in more {
        let earlier =
            items.iter_mut().rev().take(MAX_INTERLEAVED).find(|known| continues(known, &item));
        match (earlier, item) {
            (Some(Value::Object(fields)), Value::Object(more)) => continue_fields(fields, more),
            (_, item) => items.push(item),
        }
    }
}

/// Whether `item` is more of `known`, such as the next piece of a call's arguments.
fn continues(known: &Value, item: &Value) -> bool {
    let agree = |name| is_blank(&known[name]) || is_blank(&item[name]) || known[name] == item[name];
    let starts_a_call =
        is_blank(&item["index"]) && is_blank(&item["id"]) && !is_blank(&item["function"]["name"]);
    !starts_a_call && ["index", "id", "type"].into_iter().all(agree)
}
