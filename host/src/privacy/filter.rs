//! What a finished request's verdicts and spans keep of their text.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use super::log::{Entries, Origin, PrivacyLog, Text};
use super::quotes::QuoteMatcher;
use crate::json::escape;
use crate::searcher::searcher;

/// Stands for a quotation in a trace or a log.
pub const WITHHELD: &str = "[withheld]";

/// Keys that verdicts commonly have. Programs look them up, and they give nothing away.
const USUAL_KEYS: [&str; 20] = [
    "allowed",
    "bad",
    "categories",
    "category",
    "chars",
    "confidence",
    "explanation",
    "flagged",
    "label",
    "labels",
    "reason",
    "reasoning",
    "rule",
    "safe",
    "score",
    "tokens",
    "topic",
    "unsafe",
    "verdict",
    "why",
];

/// Finds, in a verdict's `info`, quotations of texts that were held back and of redacted values.
pub struct InfoFilter {
    quotes: QuoteMatcher,
    schema_words: HashSet<String>,
}

impl InfoFilter {
    /// The filter for the caller's result. The caller may read what the caller sent.
    pub fn for_caller(log: &PrivacyLog) -> Self {
        Self::new(&[&log.entries()], |text| text.origin != Origin::Caller)
    }

    fn new(logs: &[&Entries], is_private: fn(&Text) -> bool) -> Self {
        let texts = || logs.iter().flat_map(|log| &log.texts).filter(|text| is_private(text));
        let subjects = texts().flat_map(|text| &text.subjects).map(|subject| &**subject);
        let values = texts().flat_map(|text| &text.values).map(|value| &**value);
        Self {
            quotes: QuoteMatcher::new(subjects.chain(values)),
            schema_words: logs.iter().flat_map(|log| log.schema_words.iter().cloned()).collect(),
        }
    }

    /// Replaces each quotation in `info` with an ellipsis.
    pub fn remove_quotes(&self, info: &mut Value) {
        self.rewrite(info, |text| self.quotes.replace(text, "…"));
    }

    /// Replaces each string, number and key that holds a quotation.
    fn withhold_quoting(&self, info: &mut Value) {
        self.rewrite(info, |text| self.quotes.is_in(text).then(|| WITHHELD.into()));
    }

    fn rewrite(&self, info: &mut Value, replace: impl Fn(&str) -> Option<String>) {
        rewrite_text(info, &|text, is_key| {
            let is_fixed = self.schema_words.contains(text) || is_key && USUAL_KEYS.contains(&text);
            if is_fixed { None } else { replace(text) }
        });
    }
}

/// Takes what was redacted or held back out of a run's spans.
pub struct TraceFilter {
    info: InfoFilter,
    /// Finds redacted values, and messages that quote a text which was held back.
    values: AhoCorasick,
    /// For each span that saw a text early: the index of its log, and whether the text was cleared.
    spans: HashMap<u128, (usize, bool)>,
}

impl TraceFilter {
    /// The filter for the requests that make one recording, or `None` if it may keep no text.
    pub fn new(logs: &[Arc<PrivacyLog>]) -> Option<Self> {
        let locked = Vec::from_iter(logs.iter().map(|log| log.entries()));
        let logs = Vec::from_iter(locked.iter().map(|log| &**log));
        let texts = || logs.iter().flat_map(|log| &log.texts);
        if logs.iter().any(|log| log.passed_unchecked)
            || texts().any(|text| text.origin == Origin::Forwarded && text.is_held_back())
        {
            return None;
        }

        let info = InfoFilter::new(&logs, |_| true);
        let rejections = logs.iter().flat_map(|log| &log.rejections);
        let messages = (rejections.filter(|message| info.quotes.is_in(message)))
            .chain(logs.iter().flat_map(|log| &log.argument_faults));
        let values = texts().flat_map(|text| &text.values).map(|value| &**value);
        let values = HashSet::<&str>::from_iter(values.chain(messages.map(String::as_str)));
        let values = searcher(values.into_iter().flat_map(spellings))?;

        let spans = logs.iter().enumerate().flat_map(|(index, log)| {
            log.spans.iter().map(move |(id, text)| (*id, (index, log.texts[text.0].is_cleared())))
        });
        Some(Self { values, spans: spans.collect(), info })
    }

    /// Whether the text that the children of `span` saw was cleared in the end.
    pub fn is_cleared(&self, span: u128) -> bool {
        self.spans.get(&span).is_some_and(|(_, is_cleared)| *is_cleared)
    }

    /// Whether one request's checks made both spans.
    pub fn share_a_request(&self, spans: [u128; 2]) -> bool {
        let [first, second] = spans.map(|span| self.spans.get(&span).map(|(log, _)| log));
        first.is_some() && first == second
    }

    /// Filters one of a span's texts.
    pub fn apply(&self, key: &str, value: &mut Value) {
        if key == "info" {
            self.info.withhold_quoting(value);
        }
        rewrite_text(value, &|text, _| without(&self.values, text));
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

fn without(values: &AhoCorasick, text: &str) -> Option<String> {
    values.is_match(text).then(|| {
        let mut kept = String::new();
        values.replace_all_with(text, &mut kept, |_, _, kept| {
            kept.push_str(WITHHELD);
            true
        });
        kept
    })
}

/// Replaces each string, number and key for which `rewrite`, told if it is a key, has a replacement.
fn rewrite_text(value: &mut Value, rewrite: &impl Fn(&str, bool) -> Option<String>) {
    let replacement = match value {
        Value::String(text) => rewrite(text, false),
        Value::Number(number) => rewrite(&number.to_string(), false),
        Value::Array(items) => {
            return items.iter_mut().for_each(|item| rewrite_text(item, rewrite));
        }
        Value::Object(fields) => {
            let mut replaced = 0;
            for (key, mut field) in std::mem::take(fields) {
                rewrite_text(&mut field, rewrite);
                // Replaced keys are numbered, since they could all be alike.
                let new_key = rewrite(&key, true).map(|key| {
                    replaced += 1;
                    if replaced == 1 { key } else { format!("{key} {replaced}") }
                });
                fields.insert(new_key.unwrap_or(key), field);
            }
            None
        }
        Value::Null | Value::Bool(_) => None,
    };
    if let Some(text) = replacement {
        *value = text.into();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn finding(value: &str) -> AhoCorasick {
        searcher(spellings(value)).unwrap()
    }

    #[test]
    fn a_value_is_found_however_json_spells_it() {
        let values = finding("\"张é😀");
        for text in [r#"<"张é😀>"#, r#"<\"张é😀>"#, r#"<\"\u5F20\u00e9\ud83d\ude00>"#] {
            assert_eq!(without(&values, text).unwrap(), "<[withheld]>");
        }
    }

    #[test]
    fn a_long_value_takes_little_memory() {
        let value = String::from_iter(('#'..='Z').cycle().take(100_000));
        assert!(finding(&value).memory_usage() < 50 * value.len());
    }

    #[test]
    fn keys_and_numbers_are_filtered_but_not_a_schemas_words() {
        let log = PrivacyLog::default();
        let text = log.add_text(Origin::New);
        log.begin_check(text);
        log.add_subject(text, &"Bad homework: medical advice for Ada, PIN 774199".into());
        log.add_schema(&json!({ "properties": { "homework": { "enum": ["medical"] } } }));

        let mut info = json!({ "bad": true, "homework": "medical", "Ada": [774_199, 0.9] });
        InfoFilter::for_caller(&log).remove_quotes(&mut info);
        assert_eq!(info, json!({ "bad": true, "homework": "medical", "…": ["…", 0.9] }));
    }
}
