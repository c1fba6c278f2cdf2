//! Keeping what a plugin says of an unchecked text from repeating that text in a record.

use std::collections::HashSet;

use serde_json::Value;

use super::privacy::{WITHHELD, rewrite_text};

/// `info` without the strings that share a word with `subject`.
pub(crate) fn unquoted(mut info: Value, subject: &str) -> Value {
    const SHORTEST_WORD: usize = 4;
    let subject = subject.to_lowercase();
    let subject = subject.trim();
    let vocabulary: HashSet<_> = words(subject).collect();
    rewrite_text(&mut info, &|text| {
        let text = text.to_lowercase();
        let quotes =
            words(&text).any(|word| word.len() >= SHORTEST_WORD && vocabulary.contains(word));
        // Short words count where there are no others, as in `bob@x.io`.
        let mut own = words(&text).peekable();
        let is_excerpt = own.peek().is_some() && own.all(|word| vocabulary.contains(word));
        let is_copy = !subject.is_empty() && text.contains(subject);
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
    spaced.filter(|word| !word.is_empty()).chain(pairs)
}
