//! Digits in groups, as in `+1 (415) 555-0100`.

use crate::text::{Cursor, is_digit, is_word};

/// The shortest value is a local phone number, and the longest a card.
const MIN_DIGITS: usize = 7;
const MAX_DIGITS: usize = 19;
const MAX_GROUPS: usize = 9;

/// Groups of digits that follow one another. They may hold more than one number.
pub struct Chain<'a> {
    /// The position before the first digit, and before any leading `+` or `(`.
    pub start: Cursor<'a>,
    pub has_plus: bool,
    /// The index of the group in brackets.
    pub bracketed: Option<usize>,
    /// Whether the chain starts in the middle of a longer row of groups.
    pub is_continuation: bool,
    digits: [u8; MAX_DIGITS],
    lengths: [u8; MAX_GROUPS],
    ends: [usize; MAX_GROUPS],
    /// What follows each group but the last.
    separators: [u8; MAX_GROUPS],
    groups: usize,
    /// Whether more groups follow than were read.
    overflows: bool,
}

/// The first groups of a chain.
pub struct Number<'a> {
    pub chain: &'a Chain<'a>,
    /// ASCII digits. The last may be the `X` of a Chinese ID.
    pub digits: &'a [u8],
    /// The length of each group.
    pub layout: &'a [u8],
    pub separators: &'a [u8],
}

impl<'a> Chain<'a> {
    pub fn read(first: Cursor<'a>, follows_value: bool) -> Option<Self> {
        let mut chain = Self {
            start: first,
            has_plus: false,
            bracketed: None,
            is_continuation: false,
            digits: [0; _],
            lengths: [0; _],
            ends: [0; _],
            separators: [0; _],
            groups: 0,
            overflows: false,
        };
        chain.take_plus();
        let count = chain.read_groups(first, chain.start.previous() == '(');
        if count < MIN_DIGITS {
            return None;
        }
        if chain.bracketed == Some(0) {
            chain.start = chain.start.back();
            chain.take_plus();
        }
        chain.is_continuation = !follows_value && follows_group(chain.start);
        (!is_currency(chain.start.previous())).then_some(chain)
    }

    fn take_plus(&mut self) {
        if self.start.previous() == '+' {
            (self.start, self.has_plus) = (self.start.back(), true);
        }
    }

    /// Returns the count of digits.
    fn read_groups(&mut self, mut cursor: Cursor, mut in_brackets: bool) -> usize {
        let mut count = 0;
        loop {
            let before = count;
            while is_digit(cursor.peek()) || count == 17 && matches!(cursor.peek(), 'X' | 'x') {
                if count == MAX_DIGITS || self.groups == MAX_GROUPS {
                    self.overflows = true;
                    return before;
                }
                self.digits[count] = cursor.peek().to_ascii_uppercase() as u8;
                (cursor, count) = (cursor.forward(), count + 1);
            }
            let (group, length) = (self.groups, count - before);
            (self.lengths[group], self.ends[group]) = (length as u8, cursor.at);
            self.groups += 1;

            let mut separator = None;
            if in_brackets && length <= 5 && cursor.eat(')') {
                (self.bracketed, separator) = (Some(group), Some(b')'));
            }
            let is_area_code = group == 0 && self.digits[0] == b'0' && (3..=5).contains(&length);
            let next = cursor.peek();
            if matches!(next, ' ' | '-' | '.') || next == '/' && is_area_code {
                (cursor, separator) = (cursor.forward(), separator.or(Some(next as u8)));
            }
            in_brackets = group == 0 && length <= 4 && cursor.eat('(');
            match separator.or(in_brackets.then_some(b'(')) {
                Some(separator) if is_digit(cursor.peek()) => self.separators[group] = separator,
                _ => return count,
            }
        }
    }

    /// The numbers that could start the chain, longest first. A number ends only at a space or at
    /// the chain's end.
    pub fn numbers(&self) -> impl Iterator<Item = Number<'_>> {
        (1..=self.groups).rev().filter_map(|groups| {
            let layout = &self.lengths[..groups];
            let digits = &self.digits[..usize::from(layout.iter().sum::<u8>())];
            let number =
                Number { chain: self, digits, layout, separators: &self.separators[..groups - 1] };
            let is_parted = matches!(self.separators[groups - 1], 0 | b' ');
            (digits.len() >= MIN_DIGITS && is_parted && number.ends_cleanly()).then_some(number)
        })
    }
}

impl<'a> Number<'a> {
    pub fn end(&self) -> Cursor<'a> {
        Cursor { at: self.chain.ends[self.layout.len() - 1], ..self.chain.start }
    }

    /// The number's end, including a phone extension such as `x123`.
    pub fn end_of_extension(&self) -> Cursor<'a> {
        let mut cursor = self.end();
        let is_extension = cursor.eat('x') && is_digit(cursor.peek());
        if is_extension { cursor.forward_while(is_digit) } else { self.end() }
    }

    pub fn is_bare(&self) -> bool {
        self.layout.len() == 1
    }

    /// Whether the number has no sign or bracket, and one kind of separator.
    pub fn is_plain(&self) -> bool {
        !self.chain.has_plus
            && self.chain.bracketed.is_none()
            && self.separators.windows(2).all(|pair| pair[0] == pair[1])
    }

    /// Whether this number is the middle or the end of a longer one that is spaced the same way.
    pub fn is_tail(&self) -> bool {
        self.chain.is_continuation && self.separators.contains(&b' ')
    }

    /// Whether this number is the start of a longer one that is spaced the same way.
    pub fn is_head(&self) -> bool {
        let rest = &self.chain.lengths[self.layout.len()..self.chain.groups];
        self.separators.contains(&b' ') && (self.chain.overflows || rest.iter().sum::<u8>() > 2)
    }

    /// False if the number is the start of an identifier, a time or an amount.
    fn ends_cleanly(&self) -> bool {
        let end = self.end_of_extension();
        match end.peek() {
            ':' | '/' if self.layout.last() <= Some(&2) => !is_digit(end.forward().peek()),
            '%' | '元' | '円' | '€' => false,
            next => !is_word(next),
        }
    }
}

fn follows_group(start: Cursor) -> bool {
    let end = start.back();
    let group = end.back_while(is_digit);
    start.previous() == ' '
        && (2..=4).contains(&end.text[group.at..end.at].chars().count())
        && !matches!(group.previous(), '-' | '.' | '/' | ':')
}

fn is_currency(c: char) -> bool {
    matches!(c, '$' | '€' | '£' | '¥' | '￥' | '₹' | '₩')
}
