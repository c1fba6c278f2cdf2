//! International bank account numbers (ISO 13616).

use std::ops::Range;

use crate::cue::WINDOW_WORDS;
use crate::text::{Cursor, is_digit, is_word};

pub enum Iban {
    Valid(Range<usize>),
    /// Formatted as an IBAN, but with wrong check digits. Its groups must not match as a phone or
    /// card.
    Mistyped {
        end: usize,
    },
}

pub fn read(start: Cursor) -> Option<Iban> {
    let [first, second, b'0'..=b'9', b'0'..=b'9', ..] = *start.rest().as_bytes() else {
        return None;
    };
    let mut characters = [0; 34];
    let characters = &mut characters[..length([first, second].map(|c| c.to_ascii_uppercase()))?];
    let (mut cursor, mut in_fours) = (start, true);
    for (place, character) in characters.iter_mut().enumerate() {
        if cursor.eat(' ') || cursor.eat('-') {
            in_fours &= place % 4 == 0;
        }
        *character = cursor.peek().to_digit(36)?;
        cursor = cursor.forward();
    }
    // Groups without a digit count as words, and a stream holds back only a few words.
    let groups = start.text[start.at..cursor.at].split_whitespace();
    let words = groups.filter(|group| !group.contains(is_digit)).count();
    if is_word(cursor.peek()) || words > WINDOW_WORDS {
        return None;
    }
    characters.rotate_left(4);
    let append = |rest: u32, &next: &u32| (rest * if next < 10 { 10 } else { 100 } + next) % 97;
    if characters.iter().fold(0, append) == 1 {
        Some(Iban::Valid(start.at..cursor.at))
    } else {
        in_fours.then_some(Iban::Mistyped { end: cursor.at })
    }
}

fn length(country: [u8; 2]) -> Option<usize> {
    Some(match &country {
        b"NO" => 15,
        b"BE" => 16,
        b"DK" | b"FI" | b"FK" | b"FO" | b"GL" | b"NL" | b"SD" => 18,
        b"MK" | b"SI" => 19,
        b"AT" | b"BA" | b"EE" | b"KZ" | b"LT" | b"LU" | b"MN" | b"XK" => 20,
        b"CH" | b"HR" | b"LI" | b"LV" => 21,
        b"BG" | b"BH" | b"CR" | b"DE" | b"GB" | b"GE" | b"IE" | b"ME" | b"RS" | b"VA" => 22,
        b"AE" | b"GI" | b"IL" | b"IQ" | b"OM" | b"SO" | b"TL" => 23,
        b"AD" | b"CZ" | b"ES" | b"MD" | b"PK" | b"RO" | b"SA" | b"SE" | b"SK" | b"TN" | b"VG" => 24,
        b"LY" | b"PT" | b"ST" => 25,
        b"IS" | b"TR" => 26,
        b"BI" | b"DJ" | b"FR" | b"GR" | b"IT" | b"MC" | b"MR" | b"SM" => 27,
        b"AL" | b"AZ" | b"BY" | b"CY" | b"DO" | b"GT" | b"HN" | b"HU" | b"LB" | b"NI" | b"PL"
        | b"SV" => 28,
        b"BR" | b"EG" | b"PS" | b"QA" | b"UA" => 29,
        b"JO" | b"KW" | b"MU" | b"YE" => 30,
        b"MT" | b"SC" => 31,
        b"LC" => 32,
        b"RU" => 33,
        _ => return None,
    })
}
