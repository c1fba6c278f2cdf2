//! Private keys in PEM or OpenPGP armour: on lines, in a JSON string, or quoted in source code.
//!
//! A key is reported as far as it goes, with or without its last line. So a stream holds it back
//! however long it is, and a key that was cut short is still redacted.

use crate::prefilter::{PEM_BEGIN, Prefilter};
use crate::text::{head, run};
use crate::{PRIVATE_KEY, REACH, Report, placeholder};

const END: &str = "-----END";
const DASHES: &str = "-----";
const HEADERS: &[&str] = &["Proc-Type:", "DEK-Info:", "Version:", "Comment:", "Charset:"];

/// A shorter run of base64 could be a word.
const SHORTEST_LINE: usize = 20;
const LONGEST_LABEL: usize = 32;
/// Room for the indentation and quotes between two lines.
const LONGEST_GAP: usize = 128;

pub fn find(prefilter: &Prefilter, report: Report) {
    let mut done = 0;
    for start in prefilter.find(PEM_BEGIN) {
        if start >= done
            && let Some(end) = key_end(prefilter.text, start)
        {
            report(start..end, PRIVATE_KEY);
            done = end;
        }
    }
}

fn key_end(text: &str, start: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let body = label_end(text, start + PEM_BEGIN.len())?;
    // OpenPGP has a blank line after its headers, even if there are none.
    let mut blank_line_is_due = text[start..body].contains("PGP");
    let (mut end, mut at, mut decided) = (None, body, start);
    while let Some(line) = next_line(bytes, at, blank_line_is_due) {
        // The words since the last sure part of the key must all be held back by a stream.
        if text[decided..text.ceil_char_boundary(line + 1)].split_whitespace().count() > REACH {
            break;
        }
        let rest = &text[line..];
        if rest.starts_with(END) {
            let marker_end = line + END.len();
            return end.and(label_end(text, marker_end).or(Some(marker_end)));
        }
        blank_line_is_due = HEADERS.iter().any(|header| rest.starts_with(header));
        let length = if blank_line_is_due { header_length(rest) } else { base64_length(rest) };
        at = line + length;
        let piece = &bytes[line..at];
        let is_sure = match end {
            _ if blank_line_is_due => true,
            None => length >= SHORTEST_LINE && !placeholder::stands_for_token(piece),
            Some(_) => length >= SHORTEST_LINE || piece.ends_with(b"="),
        };
        if is_sure {
            (end, decided) = (Some(at), at);
        } else if end.is_none() || length == 0 || at - decided > 2 * LONGEST_GAP {
            break;
        }
    }
    end
}

/// After `RSA PRIVATE KEY-----` or the like.
fn label_end(text: &str, start: usize) -> Option<usize> {
    let in_label = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ';
    let end = start + run(head(&text.as_bytes()[start..], LONGEST_LABEL), in_label);
    let label = &text[start..end];
    let is_private = label.contains("PRIVATE KEY") && label.split_whitespace().count() <= 4;
    (is_private && text[end..].starts_with(DASHES)).then_some(end + DASHES.len())
}

/// Steps over line breaks, real or escaped, and the marks of strings, comments and quotations.
fn next_line(bytes: &[u8], start: usize, blank_line_is_due: bool) -> Option<usize> {
    let (mut at, mut line_breaks) = (start, 0);
    while at - start < LONGEST_GAP {
        at += match bytes[at..] {
            [b'\n', ..] => {
                line_breaks += 1;
                1
            }
            [b'\\', b'n' | b'r' | b't', ..] | [b'+', b' ', ..] => 2,
            [b'+', b'\r' | b'\n', ..] => 1,
            [b' ' | b'\t' | b'\r' | b'\\' | b'"' | b'\'' | b',' | b'>' | b'#', ..] => 1,
            _ => return (line_breaks < 2 || blank_line_is_due).then_some(at),
        };
    }
    None
}

fn header_length(line: &str) -> usize {
    let ends = |&at: &usize| {
        let rest = &line.as_bytes()[at..];
        matches!(rest[0], b'\r' | b'\n' | b'\\' | b'"') || rest.starts_with(END.as_bytes())
    };
    (0..line.len()).find(ends).unwrap_or(line.len())
}

fn base64_length(line: &str) -> usize {
    let mut length = 0;
    loop {
        length += match line.as_bytes()[length..] {
            [b'\\', b'/', ..] => 2,
            [b'A'..=b'Z' | b'a'..=b'z' | b'0'..=b'9' | b'+' | b'/' | b'=', ..] => 1,
            _ => return length,
        };
    }
}
