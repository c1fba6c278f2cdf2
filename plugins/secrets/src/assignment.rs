//! Credentials that only their name gives away: `db_password = "…"`, `Bearer …`, `密码是…`.

use std::ops::Range;

use memchr::{memchr3_iter, memmem};

use crate::format::Alphabet::{Base64, Hex};
use crate::name::Name;
use crate::placeholder::{is_phrase, looks_random, stands_for_password, stands_for_token};
use crate::prefilter::{BARE_NAMES, Prefilter, VERBS};
use crate::text::{head, run};
use crate::{AWS_SECRET_ACCESS_KEY, PASSWORD, Report, SECRET};

const PASSWORD_LENGTHS: Range<usize> = 6..128;
const SHORTEST_SECRET: usize = 16;
/// Room for values that are lined up in a column.
const LONGEST_GAP: usize = 32;

pub fn find(prefilter: &Prefilter, report: Report) {
    let (text, bytes) = (prefilter.text, prefilter.text.as_bytes());
    let mut assign = |operator: Range<usize>| {
        if let Some(name) = Name::ending(&text[..operator.start])
            && let Some((range, label)) = value(text, operator, name)
        {
            report(range, label);
        }
    };
    // `>` ends an XML tag.
    for at in memchr3_iter(b'=', b':', b'>', bytes) {
        if bytes[at..].starts_with(b"::") {
            continue;
        }
        let is_double = matches!(bytes[at..], [b':', b'=', ..] | [b'=', b'>', ..]);
        assign(at..at + 1 + usize::from(is_double));
    }
    for operator in VERBS {
        prefilter.find(operator).for_each(|at| assign(at..at + operator.len()));
    }
    for name in BARE_NAMES {
        for end in prefilter.find(name).map(|at| at + name.len()) {
            if !name.is_ascii() || bytes.get(end) == Some(&b' ') {
                assign(end..end);
            }
        }
    }
}

fn value(text: &str, operator: Range<usize>, name: Name) -> Option<(Range<usize>, &'static str)> {
    let bytes = text.as_bytes();
    let mut rest = &text[operator.end..];
    // As in "is: …" and "**Password:** …".
    for mark in [":", "：", "** "] {
        rest = rest.strip_prefix(mark).unwrap_or(rest);
    }
    rest = &rest[run(head(rest.as_bytes(), LONGEST_GAP), |byte| matches!(byte, b' ' | b'\t'))..];
    let quote = ["\"", "'", "`", "\\\"", "“"].into_iter().find(|quote| rest.starts_with(quote));
    rest = &rest[quote.map_or(0, str::len)..];
    if name == Name::Authorization {
        let schemes = ["Basic ", "basic ", "bearer ", "Token ", "token "];
        rest = schemes.iter().find_map(|scheme| rest.strip_prefix(scheme)).unwrap_or(rest);
    }
    let start = text.len() - rest.len();
    let (length, label) = match name {
        Name::Password => {
            // A line of an environment file holds a value, where code could hold a variable.
            let is_setting = bytes[operator.start - 1].is_ascii_uppercase()
                && &text[operator.start..start] == "=";
            let length = password_length(rest.as_bytes(), quote, is_setting);
            (length.or_else(|| secret_length(rest.as_bytes(), name))?, PASSWORD)
        }
        Name::AwsSecret => (secret_length(rest.as_bytes(), name)?, AWS_SECRET_ACCESS_KEY),
        _ => (secret_length(rest.as_bytes(), name)?, SECRET),
    };
    Some((start..start + length, label))
}

fn secret_length(rest: &[u8], name: Name) -> Option<usize> {
    let body = run(rest, |byte| byte != b'=' && (Base64.has(byte) || matches!(byte, b'.' | b'~')));
    let padded = body + run(head(&rest[body..], 2), |byte| byte == b'=');
    let value = &rest[..rest[..padded].iter().rposition(|&byte| byte != b'.')? + 1];
    let is_code = matches!(rest.get(padded), Some(b'(' | b'[' | b'@'))
        || padded > body && rest.get(padded).is_some_and(u8::is_ascii_alphanumeric);
    let is_public = [&b"pk_"[..], b"pk-", b"pk."].iter().any(|prefix| value.starts_with(prefix));
    let digits = value.strip_prefix(b"0x").unwrap_or(value);
    let is_hash_or_uuid = digits.iter().all(|&byte| Hex.has(byte) || byte == b'-');
    let is_other = is_code || is_public || name == Name::Vague && is_hash_or_uuid;
    if value.len() < SHORTEST_SECRET || is_other || is_path(value) {
        return None;
    }
    let is_secret = looks_random(value) && !stands_for_token(value);
    is_secret.then_some(value.len())
}

fn password_length(rest: &[u8], quote: Option<&str>, is_setting: bool) -> Option<usize> {
    let (rest, is_quoted) = (head(rest, PASSWORD_LENGTHS.end), quote.is_some());
    let mut length = 0;
    loop {
        length += match (&rest[length..], quote) {
            (rest, Some(quote)) if rest.starts_with(quote.as_bytes()) => break,
            ([b'\\', b'"' | b'\'' | b'\\' | b'/', ..], Some(_)) => 2,
            ([b'"' | b'\'' | b'`' | b'\\', ..] | [b'<', b'/', ..], None) => break,
            ([b'&' | b';' | b',', next @ ..], None) if starts_field(next) => break,
            ([byte, ..], _) if byte.is_ascii_graphic() => 1,
            _ => break,
        };
    }
    let mut value = &rest[..length];
    // A quoted sentence is a label or a message far more often than a passphrase.
    let is_sentence = is_quoted && rest.get(value.len()) == Some(&b' ');
    if is_sentence || stands_for_password(value) {
        return None;
    }
    while !is_quoted && let [kept @ .., b'.' | b',' | b';' | b':' | b')' | b'}' | b'?'] = value {
        value = kept;
    }
    let is_password = PASSWORD_LENGTHS.contains(&value.len())
        && !stands_for_password(value)
        && !is_path(value)
        && !value.ends_with(b"(")
        && (is_quoted || is_setting || is_no_word_or_code(value));
    is_password.then_some(value.len())
}

/// As after the `&` of a query or the `;` of a connection string.
fn starts_field(rest: &[u8]) -> bool {
    let name = run(rest, |byte| byte.is_ascii_alphabetic() || byte == b'_');
    name > 0 && matches!(rest.get(name), Some(b'=' | b' '))
}

fn is_no_word_or_code(value: &[u8]) -> bool {
    let name = run(value, |byte| byte.is_ascii_alphanumeric() || b"_.:".contains(&byte));
    let is_call = matches!(value.get(name), Some(b'(' | b'[' | b'<'));
    let is_type = memmem::find(value, b"::").is_some();
    let has_digit = value.iter().any(u8::is_ascii_digit);
    let has_symbol = value[1..value.len() - 1].iter().any(|byte| b"!@#$%^&*+".contains(byte));
    // As in "the password is 8-character" and `password: base64.encoded`.
    let is_words = is_phrase(value)
        && !value.iter().any(u8::is_ascii_uppercase)
        && !value.last().is_some_and(u8::is_ascii_digit);
    let is_random = value.len() >= 10 && looks_random(value);
    (is_random || !is_call && (has_digit || has_symbol))
        && !is_words
        && !is_type
        && value[0] != b'='
}

fn is_path(value: &[u8]) -> bool {
    let has_root = matches!(value, [b'/', ..] | [b'.' | b'~', b'/', ..]);
    has_root && is_phrase(&value[1..]) || memmem::find(value, b"://").is_some()
}
