//! Reading text as people type it: full-width forms, typographic dashes and JSON escapes.

use banister_plugin::text::ordinary_width;

/// The ASCII character that `c` stands for, if there is one.
pub fn narrow(c: char) -> char {
    match c {
        '\0'..='\x7f' => c,
        '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}' | '\u{3000}' => ' ',
        '\u{2010}'..='\u{2013}' | '\u{2212}' => '-',
        _ => ordinary_width(c),
    }
}

/// A position between two characters. Reads return [narrowed](narrow) characters, and NUL past
/// either end.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn before(self) -> &'a str {
        &self.text[..self.at]
    }

    pub fn rest(self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn peek(self) -> char {
        self.rest().chars().next().map_or('\0', narrow)
    }

    pub fn previous(self) -> char {
        self.before().chars().next_back().map_or('\0', narrow)
    }

    pub fn forward(self) -> Self {
        Self { at: self.at + self.rest().chars().next().map_or(0, char::len_utf8), ..self }
    }

    pub fn back(self) -> Self {
        Self { at: self.at - self.before().chars().next_back().map_or(0, char::len_utf8), ..self }
    }

    /// Steps over the next character if it is `wanted`.
    pub fn eat(&mut self, wanted: char) -> bool {
        let found = self.peek() == wanted;
        if found {
            *self = self.forward();
        }
        found
    }

    pub fn forward_while(self, wanted: impl Fn(char) -> bool) -> Self {
        let rest = self.rest().trim_start_matches(|c| wanted(narrow(c)));
        Self { at: self.text.len() - rest.len(), ..self }
    }

    pub fn back_while(self, wanted: impl Fn(char) -> bool) -> Self {
        Self { at: self.before().trim_end_matches(|c| wanted(narrow(c))).len(), ..self }
    }

    /// Steps over the letters of an escape, such as the `n` of `\n`, if the cursor is at them.
    pub fn past_escape(self) -> Self {
        let hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
        let length = match (self.previous(), self.rest().as_bytes()) {
            ('\\', [b'n' | b'r' | b't', ..]) => 1,
            ('\\', [b'u', code @ ..]) if code.get(..4).is_some_and(hex) => 5,
            _ => 0,
        };
        Self { at: self.at + length, ..self }
    }
}

/// An ASCII letter or digit. Chinese characters do not count, so a value may directly adjoin them.
pub fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric()
}

pub fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

/// The number that a few ASCII digits spell.
pub fn value(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'))
}
