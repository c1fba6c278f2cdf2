//! Keeping a blocked text out of the `info` that explains why it was blocked.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::marks::{self, Mark};

/// A run this long is a quotation, and not words that two texts share by chance.
const QUOTE_BYTES: usize = 14;
/// So is a shorter word with a digit in it, such as a PIN.
const CODE_BYTES: usize = 4;

/// Replaces what the strings of `info` quote from `subject` with an ellipsis.
pub fn remove(info: &mut Value, subject: &str) {
    let mut strings = Vec::new();
    collect(info, &mut strings);
    let candidates: HashSet<&[u8]> =
        strings.iter().flat_map(|text| pieces(text).map(|piece| &text.as_bytes()[piece])).collect();
    if candidates.is_empty() {
        return;
    }
    let in_subject = pieces(subject).map(|piece| &subject.as_bytes()[piece]);
    let quoted: HashSet<&[u8]> = in_subject.filter(|piece| candidates.contains(piece)).collect();
    for text in strings {
        let places = pieces(text).filter(|piece| quoted.contains(&text.as_bytes()[piece.clone()]));
        let whole = |piece: Range<usize>| {
            text.floor_char_boundary(piece.start)..text.ceil_char_boundary(piece.end)
        };
        let mut places = Vec::from_iter(places.map(|piece| Mark::new(whole(piece), String::new())));
        marks::merge(&mut places);
        let (mut kept, mut copied) = (String::new(), 0);
        for Mark { range, .. } in places {
            kept.extend([&text[copied..range.start], "…"]);
            copied = range.end;
        }
        *text = kept + &text[copied..];
    }
}

fn collect<'a>(value: &'a mut Value, strings: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| collect(item, strings)),
        Value::Object(fields) => fields.values_mut().for_each(|field| collect(field, strings)),
        _ => {}
    }
}

/// The ranges of `text` that count as a quotation wherever else they stand.
fn pieces(text: &str) -> impl Iterator<Item = Range<usize>> + use<'_> {
    let runs = (QUOTE_BYTES..=text.len()).map(|end| end - QUOTE_BYTES..end);
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let codes = words
        .filter(|word| word.len() >= CODE_BYTES && word.contains(|c: char| c.is_ascii_digit()));
    runs.chain(codes.map(|code| {
        let start = code.as_ptr().addr() - text.as_ptr().addr();
        start..start + code.len()
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quotations_go_and_reasons_stay() {
        let mut info = json!({ "why": ["It gives the code 7741-ZULU.", "It says:we launch at dawn"], "zh": "提到明天凌晨发射", "bad": true });
        remove(&mut info, "The code is 7741-ZULU, and we launch at dawn. 我们明天凌晨发射");
        assert_eq!(
            info,
            json!({ "why": ["It gives the code ….", "It says:…"], "zh": "提到…", "bad": true })
        );
    }
}
