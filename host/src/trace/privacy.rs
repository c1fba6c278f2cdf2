//! Keeps out of a trace what a guardrail redacted, blocked or failed to check.
//!
//! A verdict can come after the text was first seen. So where a trace includes text, a run's spans
//! are held until the run ends, and only then is it decided what text they keep.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use aho_corasick::AhoCorasick;
use serde_json::Value;

use super::record::SpanRecord;
use super::span::Scope;
use crate::json::escape;
use crate::searcher::searcher;

pub(super) const WITHHELD: &str = "[withheld]";

/// Takes values that guardrails found out of spans.
pub(super) struct Scrubber(AhoCorasick);

impl Scrubber {
    /// `None` if the values are too many to search for.
    pub fn new(values: &HashSet<String>) -> Option<Self> {
        searcher(values.iter().flat_map(|value| spellings(value))).map(Self)
    }

    pub fn scrub(&self, span: &mut SpanRecord) {
        for value in span.text.values_mut() {
            rewrite_text(value, &|text| without(&self.0, text));
        }
    }
}

/// A value as it is, and as it may stand in JSON that is itself a string, such as a call's arguments.
fn spellings(value: &str) -> Vec<String> {
    let escaped = escape(value);
    let mut ascii = String::new();
    for unit in escaped.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    let mut spellings = vec![value.into(), escaped, ascii];
    spellings.dedup();
    spellings
}

fn without(searcher: &AhoCorasick, text: &str) -> Option<String> {
    searcher.is_match(text).then(|| {
        let mut kept = String::new();
        searcher.replace_all_with(text, &mut kept, |_, _, kept| {
            kept.push_str(WITHHELD);
            true
        });
        kept
    })
}

/// Replaces each string, number and key for which `rewrite` has a replacement.
pub(super) fn rewrite_text(value: &mut Value, rewrite: &impl Fn(&str) -> Option<String>) {
    let replacement = match value {
        Value::String(text) => rewrite(text),
        Value::Number(number) => rewrite(&number.to_string()),
        Value::Array(items) => {
            return items.iter_mut().for_each(|item| rewrite_text(item, rewrite));
        }
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                rewrite_text(&mut field, rewrite);
                fields.insert(rewrite(&key).unwrap_or(key), field);
            }
            None
        }
        Value::Null | Value::Bool(_) => None,
    };
    if let Some(text) = replacement {
        *value = text.into();
    }
}

/// Stands before the text of spans that saw something not yet cleared. A gate that is never
/// opened, because of a verdict, a failure or a cancellation, drops their text.
#[derive(Clone, Default)]
pub(crate) struct Gate(Option<Arc<(AtomicBool, Gate)>>);

impl Gate {
    /// A closed gate, inside the current one.
    pub fn closed() -> Self {
        let outer = Scope::with(|scope| scope.keeps_text().then(|| scope.gate.clone()));
        Self(outer.map(|outer| Arc::new((AtomicBool::new(false), outer))))
    }

    pub fn open(&self) {
        if let Some((open, _)) = self.0.as_deref() {
            open.store(true, Ordering::Relaxed);
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.0
            .as_deref()
            .is_none_or(|(open, outer)| open.load(Ordering::Relaxed) && outer.is_open())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubber(value: &str) -> Scrubber {
        Scrubber::new(&HashSet::from([value.into()])).unwrap()
    }

    #[test]
    fn a_value_is_found_however_json_spells_it() {
        let scrubber = scrubber("\"张é😀");
        for text in [r#"<"张é😀>"#, r#"<\"张é😀>"#, r#"<\"\u5F20\u00e9\ud83d\ude00>"#] {
            assert_eq!(without(&scrubber.0, text).unwrap(), "<[withheld]>");
        }
    }

    #[test]
    fn a_long_value_takes_little_memory() {
        let value = String::from_iter(('#'..='Z').cycle().take(100_000));
        assert!(scrubber(&value).0.memory_usage() < 50 * value.len());
    }
}
