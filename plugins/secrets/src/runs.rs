//! Splits a text into runs of base64 characters, and notes where each stands on its line.
//!
//! A line break may be escaped, as in a JSON string.

use std::ops::Range;

use crate::text::{head, is_boundary, run};

/// What may close a string, a list or a table's row after a line's last run.
const CLOSERS: &[u8] = b" \t\"'`\\,;+)]}|";
const MOST_CLOSERS: usize = 16;
/// Line breaks, the line that closes a key, and the marks of a text that was cut short.
const LINE_ENDS: &[&str] = &["\n", "\r", "\\n", "\\r", "-----", "...", "…"];
/// `/`, `+` and `=` as some JSON writers spell them.
const ESCAPED: &[&str] = &["\\/", "\\u002B", "\\u002b", "\\u003D", "\\u003d"];

#[derive(Clone, Default)]
pub struct Run {
    pub range: Range<usize>,
    /// How many line breaks come before the run.
    pub breaks: usize,
    /// How many lines that hold a letter come before the run's line.
    pub row: usize,
    pub prefix: Prefix,
    /// Whether the row above holds only the same prefix, as a blank line in a log does.
    pub follows_empty_row: bool,
}

/// What stands before a run on its line.
#[derive(Clone, Copy, Default)]
pub struct Prefix {
    /// A hash of the prefix without its spaces and its runs with a digit, which vary by line.
    pub shape: u64,
    pub has_letters: bool,
    pub words: usize,
    /// The last byte that is not white space.
    pub delimiter: u8,
}

impl Prefix {
    fn add(&mut self, piece: &[u8]) {
        if !piece.iter().any(u8::is_ascii_digit) {
            let mix =
                |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            self.shape = piece.iter().fold(self.shape, mix);
        }
        self.has_letters |= piece.iter().any(u8::is_ascii_alphabetic);
        self.delimiter = piece[piece.len() - 1];
    }
}

pub struct Runs<'a> {
    bytes: &'a [u8],
    /// How far the text has been read.
    pub at: usize,
    breaks: usize,
    row: usize,
    row_has_letters: bool,
    shape_of_row_above: u64,
    prefix: Prefix,
    is_in_word: bool,
}

impl<'a> Runs<'a> {
    /// Reads from `at`, which is on a line that holds a letter.
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self {
            bytes,
            at,
            breaks: 0,
            row: 0,
            row_has_letters: true,
            shape_of_row_above: 0,
            prefix: Prefix::default(),
            is_in_word: false,
        }
    }

    /// Goes on from `at` on the same line, with an empty prefix.
    pub fn restart(&mut self, at: usize) {
        (self.at, self.prefix, self.is_in_word) = (at, Prefix::default(), false);
    }

    /// The next run, if it starts before `limit`.
    pub fn next_before(&mut self, limit: usize) -> Option<Run> {
        while self.at < limit.min(self.bytes.len()) {
            let (start, rest) = (self.at, &self.bytes[self.at..]);
            let length = run_length(self.bytes, start);
            if length > 0 {
                let Self { breaks, row, prefix, .. } = *self;
                let follows_empty_row =
                    prefix.has_letters && self.shape_of_row_above == prefix.shape;
                self.take(length);
                return Some(Run { range: start..self.at, breaks, row, prefix, follows_empty_row });
            }
            match rest {
                [b'\n', ..] => self.end_line(1),
                [b'\\', b'n', ..] => self.end_line(2),
                [b' ' | b'\t' | b'\r', ..] => self.end_word(1),
                [b'\\', b'r' | b't', ..] => self.end_word(2),
                [b'\\', b'u', b'0'..=b'9', _, _, _, ..] if rest[3..6].is_ascii() => self.take(6),
                _ => self.take(1),
            }
        }
        None
    }

    fn take(&mut self, length: usize) {
        self.prefix.add(&self.bytes[self.at..self.at + length]);
        self.prefix.words += usize::from(!self.is_in_word);
        self.row_has_letters |= self.prefix.has_letters;
        (self.at, self.is_in_word) = (self.at + length, true);
    }

    fn end_word(&mut self, length: usize) {
        (self.at, self.is_in_word) = (self.at + length, false);
    }

    fn end_line(&mut self, length: usize) {
        self.breaks += 1;
        if std::mem::take(&mut self.row_has_letters) {
            self.row += 1;
            self.shape_of_row_above = self.prefix.shape;
        }
        self.restart(self.at + length);
    }
}

/// Whether only closing marks stand between `at` and the end of its line.
pub fn ends_line(bytes: &[u8], at: usize) -> bool {
    let closers = run(head(&bytes[at..], MOST_CLOSERS), |byte| CLOSERS.contains(&byte));
    let is_end = |rest: &[u8]| {
        rest.is_empty() || LINE_ENDS.iter().any(|end| rest.starts_with(end.as_bytes()))
    };
    (at..=at + closers).any(|at| is_end(&bytes[at..]))
}

pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')
}

/// The `+` of a diff and the `//` of a comment are base64 too, so they become part of a run.
pub fn is_glued_prefix(byte: u8) -> bool {
    matches!(byte, b'+' | b'/')
}

/// An `=` counts as padding, and at the start of an OpenPGP checksum, but not as in `msg=value`.
fn run_length(bytes: &[u8], start: usize) -> usize {
    let width = |at: usize| match &bytes[at..] {
        [byte, ..] if is_base64(*byte) => 1,
        rest @ [b'\\', ..] => {
            ESCAPED.iter().find(|escape| rest.starts_with(escape.as_bytes())).map_or(0, |e| e.len())
        }
        _ => 0,
    };
    let sign = start + run(&bytes[start..], is_glued_prefix);
    let is_checksum = bytes.get(sign) == Some(&b'=') && is_boundary(&bytes[..start]);
    let first = if is_checksum && width(sign + 1) > 0 { sign + 1 } else { start };
    let mut end = first;
    while let width @ 1.. = width(end) {
        end += width;
    }
    if end == first {
        return 0;
    }
    let padded = end + run(head(&bytes[end..], 2), |byte| byte == b'=');
    if width(padded) == 0 { padded - start } else { end - start }
}
