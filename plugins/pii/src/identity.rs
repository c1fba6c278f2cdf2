//! National identity numbers.

use crate::cue::Cue;
use crate::number::Number;
use crate::text::value;

pub fn is_us_ssn(number: &Number, cue: Cue) -> bool {
    let is_laid_out = match number.layout {
        [3, 2, 4] => !matches!(cue, Cue::Other | Cue::Phone) && !number.is_tail(),
        [9] => cue == Cue::Ssn,
        _ => false,
    };
    if !is_laid_out || !number.is_plain() {
        return false;
    }
    let digits = number.digits;
    let (area, group, serial) = (value(&digits[..3]), value(&digits[3..5]), value(&digits[5..]));
    // The excluded areas, and an all-zero group or serial, are never assigned.
    !matches!(area, 0 | 666 | 900..) && group != 0 && serial != 0
}

/// A mainland resident ID (GB 11643): a place, a date of birth, a serial and a check character.
pub fn is_cn_id(number: &Number, cue: Cue) -> bool {
    let digits = number.digits;
    let birthday = match digits.len() {
        18 if matches!(&digits[6..8], b"19" | b"20") && has_check_character(digits) => 10,
        // The form before 1999 has no century and no check character.
        15 if cue == Cue::CnId => 8,
        _ => return false,
    };
    let pair = |at: usize| value(&digits[at..at + 2]);
    matches!(pair(0), 11..=15 | 21..=23 | 31..=37 | 41..=46 | 50..=54 | 61..=65 | 71 | 81..=83)
        && (1..=12).contains(&pair(birthday))
        && (1..=31).contains(&pair(birthday + 2))
}

/// ISO 7064 MOD 11-2.
fn has_check_character(digits: &[u8]) -> bool {
    let worth = |&digit: &u8| if digit == b'X' { 10 } else { u32::from(digit - b'0') };
    digits.iter().fold(0, |sum, digit| (sum * 2 + worth(digit)) % 11) == 1
}
