//! Tells credentials from what people write in their place.

use memchr::memmem;

use crate::text::head;

/// How much of a value is judged.
pub const SAMPLE: u16 = 64;

/// Filler, too long to turn up by chance in a random token.
#[rustfmt::skip]
const MARKS: &[&str] = &[
    "EXAMPLE", "example", "REDACTED", "xxxxxxxx", "XXXXXXXX", "000000000000", "YOUR_API", "YOUR_KEY",
    "YourApi", "YourKey", "YourToken", "YourPass", "GoesHere", "...", "***",
];

/// Words that stand for a password, or say something about one.
#[rustfmt::skip]
const STAND_INS: &[&str] = &[
    "your", "my", "the", "here", "password", "passwd", "pass", "pwd", "pw", "secret", "token", "key",
    "changeme", "changeit", "change", "replace", "placeholder", "example", "sample", "dummy", "todo",
    "redacted", "hidden", "masked", "none", "null", "nil", "undefined", "empty", "true", "false",
    "string", "required", "optional", "invalid", "incorrect", "wrong", "expired", "missing",
];

/// Whether the body of a token is filler or words, as in `xxxx…` and `your-api-key-here`.
pub fn stands_for_token(body: &[u8]) -> bool {
    let sample = head(body, SAMPLE.into());
    let seen = sample.iter().fold(0u128, |seen, byte| seen | 1 << (byte & 0x7f));
    seen.count_ones() < 7 || is_phrase(sample) || has_mark(sample)
}

fn has_mark(sample: &[u8]) -> bool {
    MARKS.iter().any(|mark| memmem::find(sample, mark.as_bytes()).is_some())
}

/// Whether it is several words or small numbers, with punctuation between them.
pub fn is_phrase(value: &[u8]) -> bool {
    pieces(value).nth(1).is_some() && pieces(value).all(is_word)
}

/// Whether it is one word, a small number, or both as in `eth0`.
pub fn is_word(piece: &[u8]) -> bool {
    let letters = piece.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let (word, number) = piece.split_at(letters);
    let tail = word.get(1..).unwrap_or_default();
    let is_one_case =
        tail.iter().all(u8::is_ascii_lowercase) || word.iter().all(u8::is_ascii_uppercase);
    is_one_case && word.len() <= 15 && number.len() <= 4 && number.iter().all(u8::is_ascii_digit)
}

/// Whether it switches between small letters, capitals and digits as no name does.
pub fn looks_random(value: &[u8]) -> bool {
    let sample = head(value, SAMPLE.into());
    let is_switch = |pair: &&[u8]| match **pair {
        [b'a'..=b'z', b'A'..=b'Z'] | [b'0'..=b'9', b'A'..=b'Z' | b'a'..=b'z'] => true,
        [b'A'..=b'Z', b'A'..=b'Z'] => sample.iter().any(u8::is_ascii_lowercase),
        [b'A'..=b'Z' | b'a'..=b'z', b'0'..=b'9'] => true,
        _ => false,
    };
    let switches = sample.windows(2).filter(is_switch).count();
    let has_digit = sample.iter().any(u8::is_ascii_digit);
    switches * if has_digit { 8 } else { 4 } >= sample.len()
}

/// Whether a password is a variable, a template, a mask or a word that stands for one.
pub fn stands_for_password(value: &[u8]) -> bool {
    let is_stand_in =
        |piece: &[u8]| STAND_INS.iter().any(|word| piece.eq_ignore_ascii_case(word.as_bytes()));
    let is_name = |name: &[u8]| !name.iter().any(u8::is_ascii_digit) || is_phrase(name);
    let is_wordy = !value.iter().any(u8::is_ascii_digit);
    let closes = |byte: &u8| b">]})".contains(byte);
    match value {
        [] | [b'$' | b'#' | b'%' | b'{', b'{' | b'(', ..] => true,
        [b'<' | b'[' | b'{' | b'(', name @ ..] if is_name(name) || name.iter().any(closes) => true,
        [b'%', .., b'%'] => true,
        // The output of `crypt`, such as `$2b$12$…`.
        [b'$', rest @ ..] if rest.iter().filter(|&&byte| byte == b'$').count() >= 2 => true,
        [b'$', name @ ..] if is_name(name) => true,
        [first, rest @ ..] if rest.iter().all(|byte| byte == first) => true,
        _ if is_phrase(value) && pieces(value).last().is_some_and(is_stand_in) => true,
        _ if is_phrase(value) && is_wordy && pieces(value).any(is_stand_in) => true,
        _ => is_stand_in(value) || has_mark(value),
    }
}

fn pieces(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|byte| b"-_./".contains(byte)).filter(|piece| !piece.is_empty())
}
