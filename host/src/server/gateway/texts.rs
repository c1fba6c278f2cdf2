//! Finding every text in a request or a reply, in either protocol.
//!
//! A field that is not known here is kept and checked, so a new one cannot carry text past the
//! guardrails.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::field_classes::{drop_echoes, find_opaque, is_inert, is_name, is_servers_own};
use super::uncheckable::{CONTENTS, media_of};
use super::{Fields, field};
use crate::Role;
use crate::guard::Place;
use crate::server::protocol::{Protocol, place_of};

/// What a text is, which decides the guardrails that read it.
#[derive(Clone, PartialEq, Eq)]
pub enum Kind {
    Said(Role),
    /// The arguments of the call `id` of `tool`.
    Arguments {
        tool: Option<String>,
        id: Option<String>,
    },
    /// What that call returned.
    Result {
        tool: Option<String>,
        id: Option<String>,
    },
}

/// A text in a field whose meaning is known.
pub struct Known<'a> {
    pub kind: Kind,
    /// Where it stands in a request.
    pub place: Option<Place>,
    pub text: &'a mut String,
}

/// Fields that are read as one JSON text, with their names.
#[derive(Default)]
pub struct JsonFields<'a>(pub Vec<(&'a str, &'a mut Value)>);

#[derive(Default)]
pub struct Texts<'a> {
    pub known: Vec<Known<'a>>,
    /// A request's tool definitions.
    pub tools: JsonFields<'a>,
    /// The remaining fields that hold any text.
    pub others: JsonFields<'a>,
    /// A reply's ids and ciphertext.
    pub opaque: Vec<&'a mut String>,
    /// The index of a request's last message from the user, which may hold no text.
    pub last_question: usize,
    is_reply: bool,
    /// The tool of each call so far, by the call's id.
    called: HashMap<String, String>,
    /// Where in a request the texts that are being found stand.
    place: Option<Place>,
}

impl<'a> Texts<'a> {
    /// The request must have been through [`refuse`](super::uncheckable::refuse).
    pub fn of_request(protocol: Protocol, request: &'a mut Fields) -> Self {
        let mut texts = Self::default();
        for (name, value) in request {
            match name.as_str() {
                "model" => {}
                "seed" if value.is_number() => {}
                "instructions" => {
                    // Instructions come first for the model, wherever they stand in the body.
                    let later = std::mem::take(&mut texts.known);
                    texts.place = Some(Place::Instructions);
                    texts.text(Kind::Said(Role::System), name, value);
                    texts.known.extend(later);
                }
                "tools" | "functions" if !is_inert(name, value, false) => {
                    texts.tools.0.push((name, value))
                }
                _ if name != protocol.conversation() => texts.other(name, value),
                _ => texts.conversation(name, value),
            }
        }
        texts
    }

    fn conversation(&mut self, name: &'a str, value: &'a mut Value) {
        let Value::Array(items) = value else {
            self.place = Some(Place::Message(0));
            return self.text(Kind::Said(Role::User), name, value);
        };
        for (index, item) in items.iter_mut().enumerate() {
            self.place = Some(place_of(item, index));
            if item["role"] == "user" {
                self.last_question = index;
            }
            self.each(name, item, Self::item);
        }
    }

    /// Of a whole reply, or of an event. `is_ours` tells the fields that this server filled in.
    pub fn of_reply(reply: &'a mut Fields, is_ours: &dyn Fn(&str) -> bool) -> Self {
        let mut texts = Self { is_reply: true, ..Self::default() };
        for (name, value) in reply.iter_mut().filter(|(name, _)| !is_ours(name)) {
            match name.as_str() {
                _ if is_servers_own(name, value) => {}
                "choices" => texts.each(name, value, Self::choice),
                "output" | "item" => texts.each(name, value, Self::item),
                "part" => texts.content(&Kind::Said(Role::Assistant), name, value),
                "text" | "refusal" => texts.text(Kind::Said(Role::Assistant), name, value),
                _ => texts.other(name, value),
            }
        }
        texts
    }

    /// Visits an object, or those of a list.
    fn each(
        &mut self,
        name: &'a str,
        value: &'a mut Value,
        mut visit: impl FnMut(&mut Self, &'a mut Fields),
    ) {
        let values = match value {
            Value::Array(items) => items,
            one => std::slice::from_mut(one),
        };
        for value in values {
            match value {
                Value::Object(fields) => visit(self, fields),
                value => self.other(name, value),
            }
        }
    }

    fn choice(&mut self, choice: &'a mut Fields) {
        for (name, value) in choice {
            match name.as_str() {
                "message" | "delta" => self.each(name, value, Self::item),
                _ => self.other(name, value),
            }
        }
    }

    /// A message, or one of the other items of the Responses API.
    fn item(&mut self, item: &'a mut Fields) {
        let text = |name| field(item, name).as_str();
        let id = text("tool_call_id").or(text("call_id"));
        let tool = || {
            let called = id.and_then(|id| self.called.get(id));
            called.cloned().or_else(|| tool_name(field(item, "name")))
        };
        let kind = match (text("type"), text("role")) {
            (Some("function_call" | "custom_tool_call"), _) => return self.call(item, None),
            _ if self.is_reply => Kind::Said(Role::Assistant),
            (_, Some("tool" | "function"))
            | (Some("function_call_output" | "custom_tool_call_output"), None) => {
                Kind::Result { tool: tool(), id: id.map(String::from) }
            }
            (_, Some("system" | "developer")) => Kind::Said(Role::System),
            (_, Some("assistant") | None) => Kind::Said(Role::Assistant),
            _ => Kind::Said(Role::User),
        };
        for (name, value) in item {
            match name.as_str() {
                _ if CONTENTS.contains(&name.as_str()) => self.content(&kind, name, value),
                "refusal" | "reasoning" | "reasoning_content" => {
                    self.text(kind.clone(), name, value)
                }
                "tool_calls" | "function_call" => {
                    self.each(name, value, |texts, call| texts.call(call, None))
                }
                // Any images here are ones that the operator allows.
                "images" if !self.is_reply => {}
                _ => self.other(name, value),
            }
        }
    }

    fn content(&mut self, kind: &Kind, name: &'a str, content: &'a mut Value) {
        if content.is_string() {
            return self.text(kind.clone(), name, content);
        }
        self.each(name, content, |texts, part| {
            for (name, value) in part {
                match name.as_str() {
                    "text" | "refusal" => texts.text(kind.clone(), name, value),
                    _ if !texts.is_reply && media_of(name).is_some() => {}
                    _ => texts.other(name, value),
                }
            }
        });
    }

    /// A call, or the `function` inside the one with `outer_id`.
    fn call(&mut self, call: &'a mut Fields, outer_id: Option<String>) {
        let names =
            [field(call, "name"), &field(call, "function")["name"], &field(call, "custom")["name"]];
        let tool = names.into_iter().find_map(tool_name);
        let id = field(call, "call_id")
            .as_str()
            .or(field(call, "id").as_str())
            .map(String::from)
            .or(outer_id);
        self.called.extend(id.clone().zip(tool.clone()));
        // A guardrail can object to the tool itself, so it must hear of a call without arguments.
        let has = |name| !field(call, name).is_null();
        if self.is_reply && has("name") && !has("arguments") && !has("input") {
            call.insert("arguments".into(), "{}".into());
        }
        for (name, value) in call {
            match name.as_str() {
                "function" | "custom" => {
                    self.each(name, value, |texts, call| texts.call(call, id.clone()))
                }
                "arguments" | "input" => {
                    // Some servers send the arguments as an object.
                    if !value.is_string() && !value.is_null() {
                        *value = value.to_string().into();
                    }
                    self.text(Kind::Arguments { tool: tool.clone(), id: id.clone() }, name, value);
                }
                _ => self.other(name, value),
            }
        }
    }

    fn text(&mut self, kind: Kind, name: &'a str, value: &'a mut Value) {
        match value {
            Value::String(text) => self.known.push(Known { kind, place: self.place, text }),
            value => self.other(name, value),
        }
    }

    fn other(&mut self, name: &'a str, value: &'a mut Value) {
        if self.is_reply {
            drop_echoes(name, value);
        }
        if !is_inert(name, value, self.is_reply) {
            self.others.0.push((name, value));
        } else if self.is_reply {
            find_opaque(name, value, &mut self.opaque);
        }
    }

    /// The ids of the calls, and the names of their tools.
    pub fn call_names(&mut self) -> Vec<&mut String> {
        let names = self.known.iter_mut().filter_map(|known| match &mut known.kind {
            Kind::Arguments { tool, id } | Kind::Result { tool, id } => {
                Some(tool.iter_mut().chain(id))
            }
            Kind::Said(_) => None,
        });
        names.flatten().collect()
    }
}

impl JsonFields<'_> {
    /// The fields as one JSON text, which is empty if there are none.
    pub fn to_json(&self) -> String {
        if self.0.is_empty() {
            return String::new();
        }
        let fields = self.0.iter().map(|(name, value)| HashMap::from([(name, value)]));
        serde_json::to_string(&Vec::from_iter(fields)).expect("JSON serializes")
    }

    /// Takes that text back, with its redactions. They change only strings, and never its shape.
    pub fn set(&mut self, json: &str) {
        // Each field is parsed apart, so that none is nested deeper than in the request.
        let edited: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
        let mut fields = edited.iter().map(|field| serde_json::from_str::<Fields>(field.get()));
        for (_, value) in &mut self.0 {
            let field = fields.next().and_then(|field| field.ok()?.into_values().next());
            **value = field.unwrap_or_default();
        }
    }
}

fn tool_name(name: &Value) -> Option<String> {
    name.as_str().filter(|name| is_name(name)).map(Into::into)
}
