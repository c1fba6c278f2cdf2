//! The language in which [providers](crate::providers) describes tokens.

use crate::placeholder;
use crate::text::{head, run};

pub struct Format {
    pub label: &'static str,
    /// The ways that a token starts, parted by spaces. Empty if it has no fixed start.
    pub prefixes: &'static str,
    pub body: &'static [Part],
}

pub enum Part {
    Text(&'static str),
    /// Between so many and so many characters.
    Run(Alphabet, u16, u16),
    /// At least so many characters, to the end of the token. Providers lengthen their tokens.
    Rest(Alphabet, u16),
}

#[derive(Clone, Copy)]
pub enum Alphabet {
    Digits,
    Hex,
    /// Capitals and digits.
    Upper,
    Alnum,
    /// Letters, digits, `-` and `_`.
    UrlSafe,
    /// The same, with `.` and `~`.
    Dotted,
    /// Both kinds of base64, with padding. Also the path of a URL.
    Base64,
}

impl Alphabet {
    pub fn has(self, byte: u8) -> bool {
        match self {
            Self::Digits => byte.is_ascii_digit(),
            Self::Hex => byte.is_ascii_hexdigit(),
            Self::Upper => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Self::Alnum => byte.is_ascii_alphanumeric(),
            Self::UrlSafe => byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'),
            Self::Dotted => Self::UrlSafe.has(byte) || matches!(byte, b'.' | b'~'),
            Self::Base64 => Self::UrlSafe.has(byte) || matches!(byte, b'+' | b'/' | b'='),
        }
    }

    pub fn run(self, bytes: &[u8]) -> usize {
        run(bytes, |byte| self.has(byte))
    }
}

impl Format {
    /// The length of the body that starts `bytes`. A failure reads a bounded number of them.
    pub fn body_length(&self, bytes: &[u8]) -> Option<usize> {
        let mut end = 0;
        for part in self.body {
            let rest = &bytes[end..];
            let (alphabet, least, most) = match *part {
                Part::Text(text) => {
                    end += rest.starts_with(text.as_bytes()).then_some(text.len())?;
                    continue;
                }
                Part::Run(alphabet, least, most) => (alphabet, least, most),
                Part::Rest(alphabet, least) => (alphabet, least, least.max(placeholder::SAMPLE)),
            };
            let length = alphabet.run(head(rest, most.into()));
            end += (length >= least.into()).then_some(length)?;
        }
        let rest = match self.body.last() {
            Some(&Part::Rest(alphabet, _)) => Some(alphabet),
            _ => None,
        };
        let goes_on = rest.is_none() && bytes.get(end).is_some_and(u8::is_ascii_alphanumeric);
        if goes_on || placeholder::stands_for_token(&bytes[..end]) {
            return None;
        }
        end += rest.map_or(0, |alphabet| alphabet.run(&bytes[end..]));
        // A full stop at the end is the sentence's.
        Some(bytes[..end].iter().rposition(|&byte| byte != b'.')? + 1)
    }
}
