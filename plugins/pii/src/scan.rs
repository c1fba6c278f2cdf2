//! One pass over the text, which stops only where a value could be.

use std::ops::Range;
use std::{array, iter};

use wide::u8x16;

use crate::cue::{self, Cue};
use crate::iban::{self, Iban};
use crate::number::Chain;
use crate::text::{Cursor, is_digit, is_word};
use crate::{Kind, card, email, identity, ip, phone};

pub type Found = (Range<usize>, Kind);

pub fn scan(text: &str) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    let mut at = 0;
    while let Some(distance) = next_stop(&text.as_bytes()[at..]) {
        let stop = Cursor { text, at: at + distance };
        at = match stop.peek() {
            '@' => at_sign(stop, &mut found),
            '0'..='9' | ':' => word(stop, at, &mut found),
            _ => stop.forward().at,
        };
    }
    found
}

/// Finds the next digit, colon or `@`, since every value has one. 0xEF starts their full-width
/// forms in UTF-8.
fn next_stop(bytes: &[u8]) -> Option<usize> {
    const BLOCK: usize = 16;
    let stops = |block: [u8; BLOCK]| {
        let (block, all) = (u8x16::from_array(block), u8x16::splat);
        let digits_and_colons = block.simd_ge(all(b'0')) & block.simd_le(all(b':'));
        (digits_and_colons | block.simd_eq(all(b'@')) | block.simd_eq(all(0xef))).to_bitmask()
    };
    let (blocks, rest) = bytes.as_chunks();
    let last = iter::once_with(|| array::from_fn(|at| rest.get(at).copied().unwrap_or_default()));
    let mut blocks = blocks.iter().copied().chain(last).map(stops).enumerate();
    let (index, stops) = blocks.find(|&(_, stops)| stops != 0)?;
    Some(index * BLOCK + stops.trailing_zeros() as usize)
}

/// Reads the e-mail address around `sign`, if any. Returns the offset at which to resume.
fn at_sign(sign: Cursor, found: &mut Vec<Found>) -> usize {
    let Some(address) = email::around(sign) else { return sign.forward().at };
    // Drop findings inside the address: a mailbox's name can be a phone number.
    while found.pop_if(|(earlier, _)| earlier.start >= address.start).is_some() {}
    found.push((address.clone(), Kind::Email));
    address.end
}

/// Reads the word that contains `stop` or ends at it, from `floor` at the earliest. Returns the
/// offset at which to resume.
fn word(stop: Cursor, floor: usize, found: &mut Vec<Found>) -> usize {
    let letters = stop.text[floor..stop.at].trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let start = Cursor { at: floor + letters.len(), ..stop }.past_escape();
    if start.at > stop.at {
        return start.at;
    }
    let value = if let Some(address) = ip::v6(start) {
        Some((address, Kind::IpAddress))
    } else if stop.peek() == ':' {
        return stop.forward().at;
    } else {
        match iban::read(start) {
            Some(Iban::Valid(range)) => Some((range, Kind::Iban)),
            Some(Iban::Mistyped { end }) => return end,
            None => number(stop, start.at < stop.at, found.last()),
        }
    };
    let end = value.as_ref().map_or_else(|| stop.forward_while(is_word).at, |(range, _)| range.end);
    found.extend(value);
    end
}

fn number(first: Cursor, after_letters: bool, last: Option<&Found>) -> Option<Found> {
    let follows_value = last.is_some_and(|(range, _)| range.end == first.back().at);
    let joined = match first.previous() {
        '.' => is_digit(first.back().previous()),
        '-' | '_' => is_word(first.back().previous()) && !follows_value,
        _ => after_letters,
    };
    // Skip digits that end an identifier, unless the identifier is a cue, as in `tel13…`.
    if joined && !cue::touches(first) {
        return None;
    }
    if let Some(address) = ip::v4(first) {
        return Some((address, Kind::IpAddress));
    }
    let chain = Chain::read(first, follows_value)?;
    let cue = cue::before(chain.start);
    let by_format = chain.numbers().find_map(|number| {
        let kind = if identity::is_cn_id(&number, cue) {
            Kind::CnId
        } else if card::is_card(&number, cue) {
            Kind::CreditCard
        } else if identity::is_us_ssn(&number, cue) {
            Kind::UsSsn
        } else {
            return phone::by_format(&number, cue).map(|range| (range, Kind::Phone));
        };
        Some((first.at..number.end().at, kind))
    });
    by_format.or_else(|| {
        let number = chain.numbers().next().filter(|_| matches!(cue, Cue::Phone | Cue::Call))?;
        Some((phone::by_cue(&number, cue)?, Kind::Phone))
    })
}
