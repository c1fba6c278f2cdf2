//! The keys and values of a JSON text, each with its place in that text.
//!
//! Guardrails read JSON decoded, so that no escape hides anything, while redaction edits the text
//! itself, so that nothing else in it changes. A parsed tree would lose repeated keys and long
//! numbers, and has no places.

use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::Value;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Whether `text` is a JSON object, array or string, or several, as in JSON Lines. A bare number
/// reads the same as plain text.
pub fn is_structured(text: &str) -> bool {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    text.trim_start().starts_with(['{', '[', '"']) && values.all(|value| value.is_ok())
}

pub fn is_one_value(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Whether an object in `json`, which was parsed as `value`, has a key twice.
pub fn repeats_a_key(json: &str, value: &Value) -> bool {
    tokens(json).filter(|token| matches!(token, Token::Key(_))).count() != count_keys(value)
}

fn count_keys(value: &Value) -> usize {
    match value {
        Value::Object(fields) => fields.len() + fields.values().map(count_keys).sum::<usize>(),
        Value::Array(items) => items.iter().map(count_keys).sum(),
        _ => 0,
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Token {
    /// What stands between a key's quotes.
    Key(Range<usize>),
    /// What stands between a string's quotes.
    String(Range<usize>),
    /// A number, `true`, `false` or `null`.
    Scalar(Range<usize>),
}

/// The tokens of valid JSON, in order.
pub fn tokens(json: &str) -> impl Iterator<Item = Token> {
    let is_structure = |c: char| {
        matches!(c, '{' | '}' | '[' | ']' | ',' | ':' | ' ' | '\t' | '\r' | '\n' | BYTE_ORDER_MARK)
    };
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + json[at..].find(|c| !is_structure(c))?;
        if !json[start..].starts_with('"') {
            at = json[start..]
                .find(|c| is_structure(c) || c == '"')
                .map_or(json.len(), |length| start + length);
            return Some(Token::Scalar(start..at));
        }
        at = start + 1;
        loop {
            at += memchr::memchr2(b'"', b'\\', &json.as_bytes()[at..])? + 1;
            if json[..at].ends_with('"') {
                break;
            }
            at += 1;
        }
        let inside = start + 1..at - 1;
        Some(if json[at..].trim_start().starts_with(':') {
            Token::Key(inside)
        } else {
            Token::String(inside)
        })
    })
}

/// Splits the inside of a string into plain runs, and escapes with the character that each means.
pub fn runs(
    json: &str,
    mut inside: Range<usize>,
) -> impl Iterator<Item = (Range<usize>, Option<char>)> {
    std::iter::from_fn(move || {
        let rest = Some(&json[inside.clone()]).filter(|rest| !rest.is_empty())?;
        let (length, meaning) = match rest.find('\\') {
            Some(0) => {
                let (length, meaning) = unescape(rest);
                (length, Some(meaning))
            }
            plain => (plain.unwrap_or(rest.len()), None),
        };
        inside.start += length;
        Some((inside.start - length..inside.start, meaning))
    })
}

fn unescape(text: &str) -> (usize, char) {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    match text.as_bytes()[1] {
        b'u' => {
            let decoded = char::decode_utf16([0, 6].into_iter().map_while(unit)).next();
            let meaning = decoded.and_then(Result::ok).unwrap_or(char::REPLACEMENT_CHARACTER);
            (6 * meaning.len_utf16(), meaning)
        }
        b'n' => (2, '\n'),
        b'r' => (2, '\r'),
        b't' => (2, '\t'),
        b'b' => (2, '\u{8}'),
        b'f' => (2, '\u{c}'),
        itself => (2, itself.into()),
    }
}
