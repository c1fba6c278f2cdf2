//! Putting placeholders back where redacted values turn up again.

use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;

use super::document::Document;
use super::marks::{self, Mark};
use super::vault::{Vault, placeholders};
use crate::searcher::searcher;

/// Finds some of a vault's values, in any ASCII letter case, since tools often change it.
pub struct Masker {
    searcher: AhoCorasick,
    /// The label and the placeholder of each value.
    known: Vec<(String, Arc<str>)>,
}

impl Masker {
    /// `None` if the values of the chosen labels are too many to search for.
    pub fn new(vault: &Vault, is_chosen: impl Fn(&String) -> bool) -> Option<Self> {
        let mut entries = Vec::from_iter(vault.entries().filter(|(label, ..)| is_chosen(label)));
        entries.sort();
        let searcher = searcher(entries.iter().map(|(_, value, _)| value.as_bytes()))?;
        let known =
            entries.into_iter().map(|(label, _, placeholder)| (label.clone(), placeholder.clone()));
        Some(Self { searcher, known: known.collect() })
    }

    /// `source` without the values. One inside a longer token, as `an@x.io` is in `joan@x.io`, takes
    /// that token with it: the rest would be a piece of something else that no finder could see.
    pub fn mask(&self, source: &str, vault: &mut Vault) -> String {
        let document = Document::lenient(source);
        let text = document.text();
        let mut taken = placeholders(text).peekable();
        let (mut marks, mut exact, mut end) = (Vec::new(), Vec::new(), 0);
        for found in self.searcher.find_iter(text) {
            while taken.next_if(|place| place.end <= found.start()).is_some() {}
            let is_placeholder = taken
                .peek()
                .is_some_and(|place| place.start < found.start() && found.end() < place.end);
            if !is_placeholder && found.end() > end {
                let (label, placeholder) = &self.known[found.pattern()];
                let token = whole_token(text, found.range());
                end = token.end;
                exact.push((found.range(), placeholder));
                marks.push(Mark::new(token, label.clone()));
            }
        }
        marks::merge(&mut marks);
        let edit = |mark: &Mark| {
            let position = exact.binary_search_by_key(&mark.range.start, |(range, _)| range.start);
            let placeholder = match position.map(|position| &exact[position]) {
                Ok((range, placeholder)) if *range == mark.range => Arc::clone(placeholder),
                _ => vault.placeholder(mark, text),
            };
            (mark.range.clone(), placeholder.to_string())
        };
        document.edit_single(marks.iter().map(edit))
    }
}

/// `range`, with the letters, digits and inner punctuation that stand hard against it.
fn whole_token(text: &str, range: Range<usize>) -> Range<usize> {
    let is_inner = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-' | '+');
    let is_edge = |c: char| c.is_ascii_punctuation();
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let before = before[before.trim_end_matches(is_inner).len()..].trim_start_matches(is_edge);
    let after =
        after[..after.len() - after.trim_start_matches(is_inner).len()].trim_end_matches(is_edge);
    range.start - before.len()..range.end + after.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_masked_whole_wherever_it_stands() {
        let mut vault = Vault::default();
        for (label, value) in
            [("EMAIL", "an@example.com"), ("PHONE", "13800138000"), ("WORD", "mail")]
        {
            vault.placeholder(&Mark::new(0..value.len(), label.into()), value);
        }
        let masker = Masker::new(&vault, |_| true).unwrap();
        let mut mask = |text| masker.mask(text, &mut vault);
        assert_eq!(mask("To AN@example.com. [EMAIL]"), "To [EMAIL]. [EMAIL]");
        assert_eq!(mask("x.joan@example.com, an@example.com.cn"), "[EMAIL_2], [EMAIL_3]");
        assert_eq!(mask(r#"{"an\u0040example.com": 13800138000}"#), r#"{"[EMAIL]": "[PHONE]"}"#);
    }
}
