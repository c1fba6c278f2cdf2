//! The body of a request to a model.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

/// Room for the model's name and settings, so that the history is not copied as the body grows.
const USUAL_FIELD_BYTES: usize = 256;

#[derive(Serialize)]
pub struct Body {
    #[serde(flatten)]
    fields: Map<String, Value>,
    /// Lists that are already serialized. Each turn sends the whole history, and building a `Value`
    /// of it would cost more than the rest of the turn.
    #[serde(flatten)]
    lists: BTreeMap<&'static str, Box<RawValue>>,
}

impl From<Map<String, Value>> for Body {
    fn from(fields: Map<String, Value>) -> Self {
        Self { fields, lists: BTreeMap::new() }
    }
}

impl Body {
    /// Adds a list, unless it is empty.
    pub fn list(mut self, name: &'static str, items: impl Iterator<Item: Serialize>) -> Self {
        let items = Vec::from_iter(items);
        if !items.is_empty() {
            self.lists.insert(name, to_raw_value(&items).expect("JSON serializes"));
        }
        self
    }

    /// The serialized body, with the operator's `extra` fields overriding its own.
    pub fn with(mut self, extra: &Map<String, Value>) -> Vec<u8> {
        self.lists.retain(|name, _| !extra.contains_key(*name));
        merge(&mut self.fields, extra.clone());
        let lists: usize = self.lists.values().map(|list| list.get().len()).sum();
        let mut body = Vec::with_capacity(lists + USUAL_FIELD_BYTES);
        serde_json::to_writer(&mut body, &self).expect("JSON serializes");
        body
    }
}

/// Tables are merged, so that `text.verbosity`, say, does not displace `text.format`.
fn merge(body: &mut Map<String, Value>, extra: Map<String, Value>) {
    for (name, value) in extra {
        match (body.entry(name).or_insert(Value::Null), value) {
            (Value::Object(fields), Value::Object(more)) => merge(fields, more),
            (field, value) => *field = value,
        }
    }
}
