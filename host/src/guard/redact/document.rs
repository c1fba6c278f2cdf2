//! The one text that guardrails read, and the way back from it to the parts that it came from.

use std::ops::Range;

use super::json::{self, Token};
use crate::json::escape;

/// Ranges of a document's text, in order and apart, each with its replacement.
pub type Edits = Vec<(Range<usize>, String)>;

/// Several texts, plain or JSON, as one.
#[derive(Default)]
pub struct Document<'a> {
    text: String,
    parts: Vec<Part<'a>>,
    /// In order. What lies between them is punctuation that the document added.
    segments: Vec<Segment>,
    /// JSON keys and numbers can be edited too, the numbers becoming strings. It is for text that
    /// only a model will read, where a changed shape does no harm.
    pub is_lenient: bool,
}

struct Part<'a> {
    source: &'a str,
    is_json: bool,
}

/// A stretch of the text that is a copy of its source, or one character from an escape.
struct Segment {
    text: Range<usize>,
    part: usize,
    source: Range<usize>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Text,
    Key,
    Scalar,
}

impl<'a> Document<'a> {
    /// Like [`decoded`](Self::decoded), and [lenient](Self::is_lenient).
    pub fn lenient(source: &'a str) -> Self {
        Self { is_lenient: true, ..Self::decoded(source) }
    }

    pub fn plain(source: &'a str) -> Self {
        let mut document = Self::default();
        document.add_plain(source);
        document
    }

    pub fn decoded(source: &'a str) -> Self {
        let mut document = Self::default();
        document.add_decoded(source);
        document
    }

    pub fn add_plain(&mut self, source: &'a str) {
        self.start_part(source, false);
        self.add_segment(0..source.len(), None, Kind::Text);
    }

    /// Adds JSON as `key: value` lines, and anything else as it is.
    pub fn add_decoded(&mut self, source: &'a str) {
        if !json::is_structured(source) {
            return self.add_plain(source);
        }
        self.start_part(source, true);
        let mut previous = None;
        for token in json::tokens(source) {
            self.text.push_str(match (&previous, &token) {
                (None, _) => "",
                (Some(Token::Key(_)), Token::String(_) | Token::Scalar(_)) => " ",
                _ => "\n",
            });
            let (inside, kind) = match &token {
                Token::Key(inside) => (inside, Kind::Key),
                Token::String(inside) => (inside, Kind::Text),
                Token::Scalar(inside) => (inside, Kind::Scalar),
            };
            for (run, escaped) in json::runs(source, inside.clone()) {
                self.add_segment(run, escaped, kind);
            }
            if let Token::Key(_) = token {
                self.text.push(':');
            }
            previous = Some(token);
        }
    }

    fn start_part(&mut self, source: &'a str, is_json: bool) {
        if !self.text.is_empty() && !source.is_empty() {
            self.text.push_str("\n\n");
        }
        self.parts.push(Part { source, is_json });
    }

    fn add_segment(&mut self, source: Range<usize>, escaped: Option<char>, kind: Kind) {
        let (start, part) = (self.text.len(), self.parts.len() - 1);
        match escaped {
            Some(character) => self.text.push(character),
            None => self.text.push_str(&self.parts[part].source[source.clone()]),
        }
        if !source.is_empty() {
            self.segments.push(Segment { text: start..self.text.len(), part, source, kind });
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the document is one JSON value.
    pub fn is_json(&self) -> bool {
        matches!(self.parts[..], [Part { is_json: true, source }] if json::is_one_value(source))
    }

    pub fn is_editable(&self, range: &Range<usize>) -> bool {
        self.is_lenient || self.segments_in(range).all(|segment| segment.kind == Kind::Text)
    }

    fn segments_in(&self, range: &Range<usize>) -> impl Iterator<Item = &Segment> {
        let first = self.segments.partition_point(|segment| segment.text.end <= range.start);
        self.segments[first..].iter().take_while(move |segment| segment.text.start < range.end)
    }

    /// Where a range of the text came from: each a part's index, and a range of its source.
    pub fn sources(&self, range: &Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.segments_in(range).map(move |segment| {
            let start = segment.source.start + range.start.saturating_sub(segment.text.start);
            let end = segment.source.end - segment.text.end.saturating_sub(range.end);
            (segment.part, start..end)
        })
    }

    /// Replaces editable ranges of the text, which are in order and apart. Returns the parts that
    /// changed, each with its index.
    pub fn edit(
        &self,
        edits: impl IntoIterator<Item = (Range<usize>, String)>,
    ) -> Vec<(usize, String)> {
        let mut changed: Vec<(usize, String, usize)> = Vec::new();
        for (range, mut replacement) in edits {
            for (segment, (index, source)) in self.segments_in(&range).zip(self.sources(&range)) {
                if changed.last().is_none_or(|(last, ..)| *last != index) {
                    changed.push((index, String::new(), 0));
                }
                let (_, edited, copied) = changed.last_mut().expect("one was just added");
                let part = &self.parts[index];
                let is_scalar = segment.kind == Kind::Scalar;
                let source = if is_scalar { segment.source.clone() } else { source };
                // Otherwise an earlier edit took this whole number.
                let Some(between) = part.source.get(*copied..source.start) else { continue };
                edited.push_str(between);
                // Where a range spans several sources, the first takes the whole replacement.
                let text = std::mem::take(&mut replacement);
                let quote = if is_scalar { "\"" } else { "" };
                edited.extend([quote, &if part.is_json { escape(&text) } else { text }, quote]);
                *copied = source.end;
            }
        }
        let finish = |(index, edited, copied): (usize, String, usize)| {
            (index, edited + &self.parts[index].source[copied..])
        };
        changed.into_iter().map(finish).collect()
    }

    /// [`edit`](Self::edit), for a document of one part.
    pub fn edit_single(&self, edits: impl IntoIterator<Item = (Range<usize>, String)>) -> String {
        self.edit(edits).pop().map_or_else(|| self.parts[0].source.into(), |(_, edited)| edited)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn place(document: &Document, piece: &str) -> Range<usize> {
        let start = document.text().find(piece).unwrap();
        start..start + piece.len()
    }

    #[test]
    fn json_is_read_decoded_with_repeated_keys() {
        let json = r#"{"a": "\u0073k\n\ud83d\ude00\ud800", "a": {"n": [1.50, "x", null]}}"#;
        assert_eq!(Document::decoded(json).text(), "a: sk\n😀\u{fffd}\na:\nn: 1.50\nx\nnull");
    }

    #[test]
    fn json_lines_after_a_byte_order_mark_are_json() {
        let document = Document::decoded("\u{feff}{\"a\": \"\\u0041\"}\n[1]2\"b c\"");
        assert_eq!(document.text(), "a: A\n1\n2\nb c");
    }

    #[test]
    fn an_edit_changes_nothing_else() {
        let document =
            Document::decoded(r#"{"id": 123456789012345678901234, "to":"\tad\u0061@x.io!"}"#);
        let edited = document.edit_single([(place(&document, "ada@x.io"), "\"A\"".into())]);
        assert_eq!(edited, r#"{"id": 123456789012345678901234, "to":"\t\"A\"!"}"#);
    }

    #[test]
    fn keys_and_numbers_cannot_be_edited() {
        let document = Document::decoded(r#"{"key": 42, "other": "text"}"#);
        let editable = |piece| document.is_editable(&place(&document, piece));
        assert_eq!(["key", "42", "other: te", "text"].map(editable), [false, false, false, true]);
    }

    #[test]
    fn an_edit_across_parts_leaves_none_of_it() {
        let mut document = Document::plain("one two");
        document.add_plain("three four");
        let edited = document.edit([(place(&document, "two\n\nthree"), "[X]".into())]);
        assert_eq!(edited, [(0, "one [X]".into()), (1, " four".into())]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_string_is_read_as_a_parser_reads_it(key in ".*", value in "(?s).*") {
            let json = serde_json::json!({ &key: value }).to_string();
            let document = Document::decoded(&json);
            prop_assert_eq!(document.text(), format!("{key}: {value}"));
        }
    }
}
