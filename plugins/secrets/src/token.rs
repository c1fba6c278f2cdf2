//! Finds the tokens of known providers.

use wide::u8x16;

use crate::format::{Alphabet, Format};
use crate::providers::{AWS_ACCESS_KEY_ID, FORMATS};
use crate::text::{head, is_boundary, run};
use crate::{AWS_SECRET_ACCESS_KEY, Report, placeholder};

/// No token is shorter, and few words are as long, so most of prose is never looked at.
pub const SHORTEST: usize = 16;

pub struct Tokens {
    /// By first byte, and then longest first, so that `sk-ant-` is tried before `sk-`.
    prefixes: Vec<(&'static [u8], &'static Format)>,
    /// Where the prefixes that start with each ASCII byte begin.
    starts: [u16; 129],
    unprefixed: Vec<&'static Format>,
}

impl Tokens {
    pub fn new() -> Self {
        let prefixes_of = |format: &'static Format| {
            format.prefixes.split_whitespace().map(move |prefix| (prefix.as_bytes(), format))
        };
        let mut prefixes = Vec::from_iter(FORMATS.iter().flat_map(prefixes_of));
        prefixes.sort_by_key(|(prefix, _)| (prefix[0], std::cmp::Reverse(prefix.len())));
        let starts = std::array::from_fn(|byte| {
            prefixes.partition_point(|(prefix, _)| usize::from(prefix[0]) < byte) as u16
        });
        let unprefixed = FORMATS.iter().filter(|format| format.prefixes.is_empty()).collect();
        Self { prefixes, starts, unprefixed }
    }

    pub fn find(&self, text: &str, report: Report) {
        let bytes = text.as_bytes();
        let mut at = 0;
        while let Some(window) = bytes[at..].first_chunk() {
            if let Some(gap) = last_gap(window) {
                at += gap + 1;
                continue;
            }
            while bytes.get(at).is_some_and(u8::is_ascii_graphic) {
                let starts_word = bytes[at].is_ascii_alphanumeric() && is_boundary(&bytes[..at]);
                let Some((length, label)) = starts_word.then(|| self.read(&bytes[at..])).flatten()
                else {
                    at += 1;
                    continue;
                };
                report(at..at + length, label);
                at += length;
                if label == AWS_ACCESS_KEY_ID {
                    aws_secret_after(bytes, at, report);
                }
            }
        }
    }

    fn read(&self, word: &[u8]) -> Option<(usize, &'static str)> {
        let first = usize::from(word[0]);
        let prefixed = &self.prefixes[self.starts[first].into()..self.starts[first + 1].into()];
        let prefixed = prefixed
            .iter()
            .filter(|(prefix, _)| word.get(1) == prefix.get(1) && word.starts_with(prefix))
            .map(|&(prefix, format)| (prefix.len(), format));
        let unprefixed = self.unprefixed.iter().map(|&format| (0, format));
        prefixed.chain(unprefixed).find_map(|(prefix, format)| {
            Some((prefix + format.body_length(&word[prefix..])?, format.label))
        })
    }
}

/// The last byte that no token can hold.
fn last_gap(window: &[u8; SHORTEST]) -> Option<usize> {
    let window = u8x16::from_array(*window);
    let gaps = window.simd_le(u8x16::splat(b' ')) | window.simd_gt(u8x16::splat(b'~'));
    Some(gaps.to_bitmask().checked_ilog2()? as usize)
}

/// An AWS secret has no mark of its own, but often comes right after its ID, as in the console's CSV.
fn aws_secret_after(bytes: &[u8], id_end: usize, report: Report) {
    let start = id_end + run(head(&bytes[id_end..], 4), |byte| b",:\"' \t".contains(&byte));
    let end = start + Alphabet::Base64.run(head(&bytes[start..], 41));
    let secret = &bytes[start..end];
    let is_mixed = secret.iter().any(u8::is_ascii_uppercase);
    if secret.len() == 40 && is_mixed && !placeholder::stands_for_token(secret) {
        report(start..end, AWS_SECRET_ACCESS_KEY);
    }
}
