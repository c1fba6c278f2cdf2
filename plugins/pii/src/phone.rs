//! Phone numbers. They have no checksum, so their layout or a cue must identify them.

use std::ops::{Range, RangeInclusive};

use crate::cue::Cue;
use crate::number::Number;
use crate::text::value;

/// Matches a number in a layout that only phone numbers use.
pub fn by_format(number: &Number, cue: Cue) -> Option<Range<usize>> {
    let is_phone = match number.digits {
        _ if number.chain.has_plus => is_international(number.digits),
        _ if matches!(cue, Cue::Other | Cue::Version) => false,
        [b'0', b'0', rest @ ..] | [b'0', b'1', b'1', rest @ ..]
            if rest.len() >= 10 && (2..=6).contains(&number.layout[0]) =>
        {
            is_international(rest) && !number.is_tail() && !number.is_head()
        }
        _ => is_chinese_mobile(number) || is_national(number),
    };
    is_phone.then(|| span(number))
}

/// Matches any phone-length number after a phone cue, unless it is plainly something else.
pub fn by_cue(number: &Number, cue: Cue) -> Option<Range<usize>> {
    let digits = number.digits;
    let is_decimal = number.separators.last() == Some(&b'.') && number.separators[0] != b'.'
        || number.separators == b".";
    let is_dotted_version = number.separators.contains(&b'.') && number.layout.contains(&1);
    let is_possible = match (number.is_bare(), cue) {
        (true, Cue::Phone) => digits.len() <= 13 && !is_unix_time(digits),
        (true, _) => digits.len() == 10 && !is_unix_time(digits),
        (false, _) => digits.len() <= 15 && !is_decimal && !is_dotted_version,
    };
    (is_possible && !number.is_head() && !starts_with_date(number)).then(|| span(number))
}

fn span(number: &Number) -> Range<usize> {
    number.chain.start.at..number.end_of_extension().at
}

fn is_chinese_mobile(number: &Number) -> bool {
    let (digits, layout) = match (number.digits, number.layout) {
        ([b'8', b'6', digits @ ..], [2, layout @ ..]) => (digits, layout),
        ([b'8', b'6', digits @ ..], [13]) | ([b'0', b'0', b'8', b'6', digits @ ..], [15]) => {
            (digits, &[11][..])
        }
        whole => whole,
    };
    matches!(digits, [b'1', b'3'..=b'9', ..])
        && matches!(layout, [11] | [3, 4, 4] | [3, 8] | [7, 4] | [4, 3, 4] | [4, 4, 3] | [3, 3, 5])
        && number.separators != b"."
        && (layout[0] != 4 || !number.is_head() && !number.is_tail())
}

fn is_national(number: &Number) -> bool {
    let (digits, layout) = (number.digits, number.layout);
    let has_area_code = number.chain.bracketed == Some(0);
    match (digits, layout) {
        // North America, and China's service numbers.
        ([b'2'..=b'9', ..], [3, 3, 4]) | ([b'1', b'2'..=b'9', ..], [1, 3, 3, 4]) => true,
        // Russia and Kazakhstan.
        ([b'7' | b'8', ..], [1, 3, 3, 2, 2]) => true,
        _ if number.is_tail() || number.is_head() || number.separators == b"." => false,
        // Indian mobiles.
        ([b'6'..=b'9', ..], [5, 5]) => number.separators == b" ",
        // Chinese landlines.
        ([b'0', b'3'..=b'9', _, _, b'2'..=b'8', ..], [4, 4, 4]) => true,
        // The trunk prefix of most other countries.
        ([b'0', b'1'..=b'9', ..], [11]) => true,
        ([b'0', b'1'..=b'9', ..], [2..=5, rest @ ..]) => {
            let lengths = if has_area_code || rest.len() == 1 { 10..=12 } else { 10..=11 };
            lengths.contains(&digits.len()) && !rest.contains(&1) && !starts_with_date(number)
        }
        (_, [2 | 3, ..]) => has_area_code && (9..=11).contains(&digits.len()),
        _ => false,
    }
}

/// A country code and a national number of a length that the country uses.
fn is_international(digits: &[u8]) -> bool {
    let code_length = match value(&digits[..2]) {
        0..=9 => return false,
        10..=19 | 70..=79 => 1,
        20 | 27 | 30..=34 | 36 | 39..=41 | 43..=49 | 51..=58 | 60..=66 => 2,
        81 | 82 | 84 | 86 | 90..=95 | 98 => 2,
        _ => 3,
    };
    let (code, national) = digits.split_at(code_length);
    // People often keep the trunk prefix, as in `+44 (0)20`.
    let national = national.strip_prefix(b"0").unwrap_or(national);
    national_lengths(value(code)).contains(&national.len()) && !national.ends_with(b"000000")
}

fn national_lengths(country_code: u32) -> RangeInclusive<usize> {
    match country_code {
        1 | 7 => 10..=10,
        45 | 47 | 65 | 852 | 853 => 8..=8,
        27 | 31 | 33 | 34 | 41 | 48 | 61 => 9..=9,
        44 | 81 | 90 | 91 => 9..=10,
        86 => 9..=11,
        20 | 30 | 32 | 36 | 39 | 40 | 51..=58 | 60 | 63 | 64 | 66 | 82 | 84 => 8..=11,
        _ => 7..=12,
    }
}

fn is_unix_time(digits: &[u8]) -> bool {
    matches!(digits.len(), 10 | 13) && matches!(digits, [b'1', b'4'..=b'9', ..])
}

/// Whether the number starts with a date or a range of years.
fn starts_with_date(number: &Number) -> bool {
    let digits = number.digits;
    let part = |at: usize, length| digits.get(at..at + length).map_or(0, value);
    let is_year = |at| (1900..2100).contains(&part(at, 4));
    let is_day = |at| (1..=31).contains(&part(at, 2));
    match number.layout {
        [4, 1 | 2, 1 | 2, ..] => is_year(0),
        [4, 4] => is_year(0) && is_year(4),
        [day @ (1 | 2), month @ (1 | 2), 4, ..] => is_year(usize::from(day + month)),
        [8..=19, ..] => is_year(0) && (1..=12).contains(&part(4, 2)) && is_day(6),
        _ => false,
    }
}
