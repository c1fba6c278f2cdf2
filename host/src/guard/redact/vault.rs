//! The values that a request has redacted, and their placeholders. They stay in memory.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::document::{Document, Edits};
use super::marks::Mark;

const MAX_LABEL_BYTES: usize = 40;

pub fn is_label(text: &str) -> bool {
    (1..=MAX_LABEL_BYTES).contains(&text.len()) && text.bytes().all(is_label_byte)
}

fn is_label_byte(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_'
}

#[derive(Default)]
pub struct Vault {
    /// Every placeholder in use. One that came with the conversation has no value here.
    by_placeholder: HashMap<Arc<str>, Option<Revealable>>,
    by_label: HashMap<String, Numbering>,
}

struct Revealable {
    label: String,
    value: Arc<str>,
}

#[derive(Default)]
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
        self.placeholder_over(None, mark, original)
    }

    /// Like [`placeholder`](Self::placeholder), as if this vault also held all that `base` does.
    pub fn placeholder_over(
        &mut self,
        base: Option<&Self>,
        mark: &Mark,
        original: &str,
    ) -> Arc<str> {
        let (label, value) = (&mark.label, &original[mark.range.clone()]);
        let numbering = self.by_label.entry(label.clone()).or_default();
        let in_base = base.and_then(|base| base.by_label.get(label));
        let known = numbering.placeholders.get(value);
        if let Some(known) = known.or_else(|| in_base?.placeholders.get(value)) {
            return known.clone();
        }
        numbering.last = numbering.last.max(in_base.map_or(0, |numbering| numbering.last));
        let placeholder: Arc<str> = loop {
            numbering.last += 1;
            let candidate = match numbering.last {
                1 => format!("[{label}]"),
                number => format!("[{label}_{number}]"),
            };
            let is_in_base = base.is_some_and(|base| base.by_placeholder.contains_key(&*candidate));
            if !is_in_base && !self.by_placeholder.contains_key(&*candidate) {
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
    pub fn edits(&mut self, marks: &[Mark], original: &str) -> Edits {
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

    /// Each value, with its label and its placeholder.
    pub fn entries(&self) -> impl Iterator<Item = (&String, &Arc<str>, &Arc<str>)> {
        self.by_label.iter().flat_map(|(label, numbering)| {
            numbering
                .placeholders
                .iter()
                .map(move |(value, placeholder)| (label, value, placeholder))
        })
    }
}

fn is_placeholder_of(label: &str, placeholder: &str) -> bool {
    let is_number = |text: &str| text.parse::<usize>().is_ok();
    let suffix = placeholder[1..placeholder.len() - 1].strip_prefix(label);
    suffix
        .is_some_and(|suffix| suffix.is_empty() || suffix.strip_prefix('_').is_some_and(is_number))
}

pub fn placeholders(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'[', bytes).filter_map(|start| {
        let length = bytes[start + 1..].iter().position(|&byte| !is_label_byte(byte))?;
        (length > 0 && bytes[start + 1 + length] == b']').then_some(start..start + length + 2)
    })
}
