//! The values that a run has redacted, and their placeholders. They stay in memory.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};

use super::document::Document;
use super::marks::Mark;

const MAX_LABEL_BYTES: usize = 40;

pub fn is_label(text: &str) -> bool {
    (1..=MAX_LABEL_BYTES).contains(&text.len()) && text.bytes().all(is_label_byte)
}

fn is_label_byte(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_'
}

#[derive(Clone, Default)]
pub struct Vault {
    /// Every placeholder in use. One that came with the conversation has no value here.
    by_placeholder: HashMap<Arc<str>, Option<Revealable>>,
    by_label: HashMap<String, Numbering>,
}

#[derive(Clone)]
struct Revealable {
    label: String,
    value: Arc<str>,
}

#[derive(Clone, Default)]
struct Numbering {
    last: usize,
    placeholders: HashMap<Arc<str>, Arc<str>>,
}

impl Vault {
    /// Keeps the placeholders that `text` already holds from being given to other values.
    pub fn reserve(&mut self, text: &str) {
        for place in placeholders(text) {
            self.by_placeholder.entry(text[place].into()).or_default();
        }
    }

    /// The placeholder for what `mark` covers in `original`: the same for the same value.
    pub fn placeholder(&mut self, mark: &Mark, original: &str) -> Arc<str> {
        let (label, value) = (&mark.label, &original[mark.range.clone()]);
        let numbering = self.by_label.entry(label.clone()).or_default();
        if let Some(known) = numbering.placeholders.get(value) {
            return known.clone();
        }
        let placeholder: Arc<str> = loop {
            numbering.last += 1;
            let candidate = match numbering.last {
                1 => format!("[{label}]"),
                number => format!("[{label}_{number}]"),
            };
            if !self.by_placeholder.contains_key(&*candidate) {
                break candidate.into();
            }
        };
        let value: Arc<str> = value.into();
        numbering.placeholders.insert(value.clone(), placeholder.clone());
        let revealable = (!mark.mixed).then(|| Revealable { label: label.clone(), value });
        self.by_placeholder.insert(placeholder.clone(), revealable);
        placeholder
    }

    /// What a document's `marks` are to be replaced with.
    pub fn edits(&mut self, marks: &[Mark], original: &str) -> Vec<(Range<usize>, String)> {
        let edit = |mark: &Mark| (mark.range.clone(), self.placeholder(mark, original).to_string());
        marks.iter().map(edit).collect()
    }

    /// `arguments` with the values of these `labels` put back, or the placeholder that has none.
    pub fn reveal(&self, arguments: &str, labels: &[String]) -> Result<String, String> {
        let document = Document::decoded(arguments);
        let mut edits = Vec::new();
        for place in placeholders(document.text()).filter(|place| document.is_editable(place)) {
            let placeholder = &document.text()[place.clone()];
            match self.by_placeholder.get(placeholder) {
                Some(Some(known)) if labels.contains(&known.label) => {
                    edits.push((place, known.value.to_string()));
                }
                Some(Some(_)) => {}
                _ if labels.iter().any(|label| is_placeholder_of(label, placeholder)) => {
                    return Err(placeholder.into());
                }
                _ => {}
            }
        }
        Ok(document.edit_single(edits))
    }

    /// `text` with placeholders for the values of the chosen labels, unless they are too many to
    /// search for.
    pub fn mask(&self, text: &str, is_chosen: impl Fn(&String) -> bool) -> Option<String> {
        let chosen = self.by_label.iter().filter(|(label, _)| is_chosen(label));
        let mut known: Vec<_> = chosen.flat_map(|(_, numbering)| &numbering.placeholders).collect();
        known.sort();
        // Tools often change the letter case of an address.
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .ascii_case_insensitive(true)
            .build(known.iter().map(|(value, _)| value.as_bytes()))
            .ok()?;
        let mask_in = |document: Document| {
            let found = searcher.find_iter(document.text());
            let mut taken = placeholders(document.text()).peekable();
            let editable = found.filter(|found| {
                while taken.next_if(|place| place.end <= found.start()).is_some() {}
                let is_placeholder = taken
                    .peek()
                    .is_some_and(|place| place.start < found.start() && found.end() < place.end);
                !is_placeholder && document.is_editable(&found.range())
            });
            document.edit_single(
                editable.map(|found| (found.range(), known[found.pattern()].1.to_string())),
            )
        };
        // The second pass takes JSON keys and numbers: broken JSON is better than a leak.
        Some(mask_in(Document::plain(&mask_in(Document::decoded(text)))))
    }
}

fn is_placeholder_of(label: &str, placeholder: &str) -> bool {
    let is_number = |text: &str| text.parse::<usize>().is_ok();
    let suffix = placeholder[1..placeholder.len() - 1].strip_prefix(label);
    suffix
        .is_some_and(|suffix| suffix.is_empty() || suffix.strip_prefix('_').is_some_and(is_number))
}

fn placeholders(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'[', bytes).filter_map(|start| {
        let length = bytes[start + 1..].iter().position(|&byte| !is_label_byte(byte))?;
        (length > 0 && bytes[start + 1 + length] == b']').then_some(start..start + length + 2)
    })
}
