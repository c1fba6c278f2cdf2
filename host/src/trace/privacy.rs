//! Keeps out of a trace what a guardrail redacted, blocked or failed to check.
//!
//! A verdict can come after the text was first seen. So where a trace includes text, a run's spans
//! are held until the run ends, and only then is it decided what text they keep.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use aho_corasick::{AhoCorasick, MatchKind};
use parking_lot::Mutex;
use serde_json::Value;

use super::record::SpanRecord;
use super::span::Scope;
use super::tracer::OpenTrace;

const WITHHELD: &str = "[withheld]";

/// Runs `run`, holding its spans back if the trace includes text.
pub(crate) fn hold_text<F: Future>(run: F) -> impl Future<Output = F::Output> {
    let scope = Scope::current().map(|mut scope| {
        if scope.trace.includes_text() && scope.held.is_none() {
            scope.held =
                Some(Arc::new(Held { trace: scope.trace.clone(), state: Mutex::default() }));
        }
        scope
    });
    Scope::enter(scope, run)
}

/// Takes `value` out of every span of the current run.
pub(crate) fn forget_value(value: &str) {
    with_held(|state| state.values.push(value.into()));
}

/// Takes all text out of the current run's spans.
pub(crate) fn forget_text() {
    with_held(|state| state.forget_text = true);
}

fn with_held(change: impl FnOnce(&mut HeldState)) {
    if let Some(held) = Scope::current().and_then(|scope| scope.held) {
        change(&mut held.state.lock());
    }
}

/// The spans of a run in progress.
pub(super) struct Held {
    trace: Arc<OpenTrace>,
    state: Mutex<HeldState>,
}

#[derive(Default)]
struct HeldState {
    spans: Vec<(SpanRecord, Gate)>,
    values: Vec<String>,
    forget_text: bool,
}

impl Held {
    pub fn push(&self, span: SpanRecord, gate: Gate) {
        self.state.lock().spans.push((span, gate));
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let HeldState { spans, values, forget_text } = std::mem::take(self.state.get_mut());
        // A value may also stand inside JSON that is itself a string, such as a call's arguments.
        let escaped = values.iter().map(|value| Value::from(&**value).to_string());
        let escaped: Vec<_> =
            escaped.map(|quoted| quoted[1..quoted.len() - 1].to_owned()).collect();
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .ascii_case_insensitive(true)
            .build(values.iter().chain(&escaped));
        for (mut span, gate) in spans {
            match &searcher {
                Ok(searcher) if !forget_text && gate.is_open() => {
                    for value in span.text.values_mut() {
                        rewrite_text(value, &|text| without(searcher, text));
                    }
                }
                _ => span.text.clear(),
            }
            self.trace.each_processor(|processor| processor.on_span_end(&span));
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
    let vocabulary: std::collections::HashSet<_> = words(&subject).collect();
    rewrite_text(&mut info, &|text| {
        let text = text.to_lowercase();
        let quotes =
            words(&text).any(|word| word.len() >= SHORTEST_WORD && vocabulary.contains(word));
        (quotes || text.contains(subject.trim())).then(|| WITHHELD.into())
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
        let scope = Scope::current().filter(|scope| scope.held.is_some());
        Self(scope.map(|scope| Arc::new((AtomicBool::new(false), scope.gate))))
    }

    pub fn open(&self) {
        if let Some((open, _)) = self.0.as_deref() {
            open.store(true, Ordering::Relaxed);
        }
    }

    fn is_open(&self) -> bool {
        self.0
            .as_deref()
            .is_none_or(|(open, outer)| open.load(Ordering::Relaxed) && outer.is_open())
    }
}
