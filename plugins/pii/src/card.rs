//! Payment cards: a network's prefix and length, and the Luhn check digit.

use crate::cue::Cue;
use crate::number::Number;
use crate::text::value;

pub fn is_card(number: &Number, cue: Cue) -> bool {
    let digits = number.digits;
    let is_grouped_as_card = match number.layout {
        [_] => cue != Cue::Other,
        [4, 6, 4 | 5] | [6, 10 | 13] | [8, 8] => true,
        [fours @ .., 1..=4] => fours.iter().all(|&length| length == 4),
        _ => false,
    };
    digits.len() >= 12
        && is_grouped_as_card
        && number.is_plain()
        && !number.is_tail()
        && passes_luhn(digits)
        && (is_issued(number) || cue == Cue::Card && !number.is_head() && !is_time(digits))
}

/// Whether the prefix is in wide use. Rarer prefixes look too much like other numbers to match
/// without a cue.
fn is_issued(number: &Number) -> bool {
    let (prefix, length) = (value(&number.digits[..4]), number.digits.len());
    // Most runs of 19 digits are 64-bit IDs.
    let is_long_card = length == 19 && !number.is_bare() && matches!(prefix, 4000..=6999);
    is_long_card
        || matches!(
            (prefix, length),
            (4000..=4999, 16) // Visa
                | (2221..=2720 | 5100..=5599, 16) // Mastercard
                | (3400..=3499 | 3700..=3799, 15) // American Express
                | (3000..=3059 | 3600..=3699 | 3800..=3999, 14 | 16) // Diners Club
                | (3528..=3589, 16) // JCB
                | (2200..=2204, 16) // Mir
                | (6200..=6299 | 8100..=8171 | 9558..=9559, 16..=19) // UnionPay
                | (5000..=5099 | 5600..=6999, 16) // Discover, Maestro, RuPay
        )
}

/// Unix milliseconds, or digits that start with a year.
fn is_time(digits: &[u8]) -> bool {
    digits.len() == 13 && digits[0] == b'1' || digits.starts_with(b"20")
}

fn passes_luhn(digits: &[u8]) -> bool {
    let weighted = digits.iter().rev().enumerate().map(|(place, digit)| {
        let product = u32::from(digit - b'0') << (place % 2);
        product / 10 + product % 10
    });
    digits.iter().all(u8::is_ascii_digit) && weighted.sum::<u32>().is_multiple_of(10)
}
