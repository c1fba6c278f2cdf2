//! Keeps out of a trace what a guardrail redacted, blocked or failed to check.
//!
//! A verdict can come after the text was first seen. So where a trace includes text, a run's spans
//! are held until the run ends, and only then is it decided what text they keep.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;

use super::record::SpanRecord;
use super::span::Scope;

const WITHHELD: &str = "[withheld]";

/// Takes values that guardrails found out of spans.
pub(super) struct Scrubber(AhoCorasick);

impl Scrubber {
    /// `None` if the values are too many to search for.
    pub fn new(values: &HashSet<String>) -> Option<Self> {
        // A value may also stand inside JSON that is itself a string, such as a call's arguments.
        let quoted = Vec::from_iter(values.iter().map(|value| Value::from(&**value).to_string()));
        let escaped = quoted.iter().map(|quoted| &quoted[1..quoted.len() - 1]);
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .ascii_case_insensitive(true)
            .build(values.iter().map(String::as_str).chain(escaped));
        searcher.ok().map(Self)
    }

    pub fn scrub(&self, span: &mut SpanRecord) {
        for value in span.text.values_mut() {
            rewrite_text(value, &|text| without(&self.0, text));
        }
    }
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
fn rewrite_text(value: &mut Value, rewrite: &impl Fn(&str) -> Option<String>) {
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

/// A guardrail's `info` without the strings that share a word with the `subject` it stopped.
pub(crate) fn unquoted(mut info: Value, subject: &str) -> Value {
    const SHORTEST_WORD: usize = 4;
    let subject = subject.to_lowercase();
    let vocabulary: HashSet<_> = words(&subject).filter(|word| !word.is_empty()).collect();
    rewrite_text(&mut info, &|text| {
        let text = text.to_lowercase();
        let quotes =
            words(&text).any(|word| word.len() >= SHORTEST_WORD && vocabulary.contains(word));
        // Short words count where there are no others, as in `bob@x.io`.
        let mut own = words(&text).filter(|word| !word.is_empty()).peekable();
        let is_excerpt = own.peek().is_some() && own.all(|word| vocabulary.contains(word));
        let is_copy = !subject.trim().is_empty() && text.contains(subject.trim());
        (quotes || is_excerpt || is_copy).then(|| WITHHELD.into())
    });
    info
}

/// Runs of ASCII letters and digits, and pairs of other letters, for scripts without spaces.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let spaced = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let pairs =
        text.char_indices().zip(text.chars().skip(1)).filter_map(|((at, first), second)| {
            let unspaced = |c: char| !c.is_ascii() && c.is_alphanumeric();
            let end = at + first.len_utf8() + second.len_utf8();
            (unspaced(first) && unspaced(second)).then(|| &text[at..end])
        });
    spaced.chain(pairs)
}

/// Stands before the text of spans that saw something not yet cleared. A gate that is never
/// opened, because of a verdict, a failure or a cancellation, drops their text.
#[derive(Clone, Default)]
pub(crate) struct Gate(Option<Arc<(AtomicBool, Gate)>>);

impl Gate {
    /// A closed gate, inside the current one.
    pub fn closed() -> Self {
        let scope = Scope::current().filter(|scope| scope.keeps_text());
        Self(scope.map(|scope| Arc::new((AtomicBool::new(false), scope.gate))))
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
