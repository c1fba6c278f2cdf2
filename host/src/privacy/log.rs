//! The texts that a request checked, and what came of each.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

/// Who had a text before its check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The caller sent it, and so may read what a verdict quotes of it.
    Caller,
    /// A model, a tool or a template has just written it.
    New,
    /// One agent passes it to another, so earlier spans may hold it already.
    Forwarded,
}

/// Names a text, which may go through several checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextId(pub(super) usize);

impl TextId {
    /// All that the caller sent counts as one text.
    pub const CALLER: Self = Self(0);
}

pub struct PrivacyLog(Mutex<Entries>);

#[derive(Default)]
pub(super) struct Entries {
    pub texts: Vec<Text>,
    /// Each span whose children saw a text before its verdict, with that text.
    pub spans: Vec<(u128, TextId)>,
    /// Guardrails' messages that took a text's place in the conversation.
    pub rejections: Vec<String>,
    /// The host's messages about arguments that no guardrail read.
    pub argument_faults: Vec<String>,
    /// The keys and enum values of the judges' schemas.
    pub schema_words: HashSet<String>,
    /// A check failed, and its text went on all the same.
    pub passed_unchecked: bool,
}

pub(super) struct Text {
    pub origin: Origin,
    begun: usize,
    passed: usize,
    /// What its guardrails read, until it is cleared.
    pub subjects: Vec<Arc<str>>,
    /// What its guardrails found in it.
    pub values: Vec<Box<str>>,
}

impl Text {
    fn new(origin: Origin) -> Self {
        Self { origin, begun: 0, passed: 0, subjects: Vec::new(), values: Vec::new() }
    }

    /// A check that blocks, fails or is cancelled never passes, so its text is never cleared.
    pub fn is_cleared(&self) -> bool {
        self.begun > 0 && !self.is_held_back()
    }

    pub fn is_held_back(&self) -> bool {
        self.passed < self.begun
    }
}

impl Default for PrivacyLog {
    fn default() -> Self {
        /// Enough for a run with one tool call.
        const USUAL_TEXTS: usize = 6;
        let mut texts = Vec::with_capacity(USUAL_TEXTS);
        texts.push(Text::new(Origin::Caller));
        Self(Mutex::new(Entries { texts, ..Entries::default() }))
    }
}

impl PrivacyLog {
    pub fn add_text(&self, origin: Origin) -> TextId {
        if origin == Origin::Caller {
            return TextId::CALLER;
        }
        let texts = &mut self.entries().texts;
        texts.push(Text::new(origin));
        TextId(texts.len() - 1)
    }

    pub fn begin_check(&self, text: TextId) {
        self.entries().texts[text.0].begun += 1;
    }

    pub fn add_subject(&self, text: TextId, subject: &Arc<str>) {
        self.entries().texts[text.0].subjects.push(subject.clone());
    }

    pub fn add_values<'a>(&self, text: TextId, values: impl Iterator<Item = &'a str>) {
        self.entries().texts[text.0].values.extend(values.map(Into::into));
    }

    pub fn pass_check(&self, text: TextId) {
        let text = &mut self.entries().texts[text.0];
        text.passed += 1;
        if text.is_cleared() {
            text.subjects.clear();
        }
    }

    pub fn pass_unchecked(&self) {
        self.entries().passed_unchecked = true;
    }

    /// Notes that the children of `span` see `text` before its verdict.
    pub fn add_span(&self, text: TextId, span: u128) {
        self.entries().spans.push((span, text));
    }

    pub fn add_rejection(&self, message: &str) {
        self.entries().rejections.push(message.into());
    }

    pub fn add_argument_fault(&self, message: &str) {
        self.entries().argument_faults.push(message.into());
    }

    /// Notes the words of a judge's output schema. The operator wrote them, so they quote nothing.
    pub fn add_schema(&self, schema: &Value) {
        fn collect(schema: &Value, words: &mut HashSet<String>) {
            match schema {
                Value::Array(items) => items.iter().for_each(|item| collect(item, words)),
                Value::Object(keywords) => {
                    let keys =
                        schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
                    let choices =
                        crate::json::items(&schema["enum"]).iter().filter_map(Value::as_str);
                    words.extend(keys.cloned().chain(choices.map(String::from)));
                    keywords.values().for_each(|inner| collect(inner, words));
                }
                _ => {}
            }
        }
        collect(schema, &mut self.entries().schema_words);
    }

    pub(super) fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock()
    }
}
