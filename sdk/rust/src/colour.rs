//! Reading a terminal's output as its user does, without the codes that colour it.
//!
//! A code such as `ESC[32m` ends in a letter, so the value after it looks like the end of a word.

use std::ops::Range;

use crate::{Finding, Result};

/// The escape character, and how JSON, source code and logs spell it.
const ESCAPES: [&str; 7] = ["\x1b", r"\u001b", r"\u001B", r"\x1b", r"\x1B", r"\033", r"\e"];
/// Room for a style and two colours in RGB.
const LONGEST_PARAMETERS: usize = 48;

/// `text` without its codes, if it has any.
pub fn without(text: &str) -> Option<String> {
    Uncoloured::new(text).map(|uncoloured| uncoloured.text)
}

/// What `find` finds in `text`, and in `text` without its codes. A finding includes the codes
/// inside it.
pub fn find_through(
    text: &str,
    find: impl Fn(&str) -> Result<Vec<Finding>>,
) -> Result<Vec<Finding>> {
    let Some(uncoloured) = Uncoloured::new(text) else { return find(text) };
    let mut findings = find(&uncoloured.text)?;
    for Finding { range, .. } in &mut findings {
        *range = uncoloured.original(range.start)..uncoloured.original(range.end - 1) + 1;
    }
    findings.extend(find(text)?.into_iter().filter_map(|Finding { range, label }| {
        let start = uncoloured.past_code(range.start);
        (start < range.end).then(|| Finding::new(start..range.end, label))
    }));
    Ok(Finding::merged(findings))
}

struct Uncoloured {
    text: String,
    /// Each code's place in `text`, and its range of the original.
    codes: Vec<(usize, Range<usize>)>,
}

impl Uncoloured {
    fn new(original: &str) -> Option<Self> {
        let (mut text, mut codes, mut copied) = (String::new(), Vec::new(), 0);
        for (bracket, _) in original.match_indices('[') {
            if let Some(code) = code_around(original, bracket).filter(|code| code.start >= copied) {
                text.push_str(&original[copied..code.start]);
                copied = code.end;
                codes.push((text.len(), code));
            }
        }
        (copied > 0).then(|| Self { text: text + &original[copied..], codes })
    }

    /// Where the byte at `offset` of the text stands in the original.
    fn original(&self, offset: usize) -> usize {
        let earlier = &self.codes[..self.codes.partition_point(|(place, _)| *place <= offset)];
        earlier.last().map_or(offset, |(place, code)| code.end + (offset - place))
    }

    /// An offset of the original, or the end of the code that it would cut.
    fn past_code(&self, offset: usize) -> usize {
        let earlier = &self.codes[..self.codes.partition_point(|(_, code)| code.start < offset)];
        earlier.last().map_or(offset, |(_, code)| code.end.max(offset))
    }
}

/// An escape, `[`, parameters and a letter.
fn code_around(text: &str, bracket: usize) -> Option<Range<usize>> {
    let before = ESCAPES.iter().find_map(|escape| text[..bracket].strip_suffix(escape))?;
    // `tput sgr0` puts this before its code.
    let start = before.strip_suffix("\x1b(B").unwrap_or(before).len();
    let mut after = (bracket + 1..).zip(text[bracket + 1..].bytes().take(LONGEST_PARAMETERS));
    let (last, letter) = after.find(|(_, byte)| !matches!(byte, b'0'..=b'?'))?;
    letter.is_ascii_alphabetic().then_some(start..last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words that hold "key".
    fn found(text: &str) -> Vec<&str> {
        let find = |text: &str| {
            let words =
                text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.contains("key"));
            let start = |word: &str| word.as_ptr().addr() - text.as_ptr().addr();
            Ok(words.map(|word| Finding::new(start(word)..start(word) + word.len(), "K")).collect())
        };
        find_through(text, find).unwrap().into_iter().map(|found| &text[found.range]).collect()
    }

    #[test]
    fn a_finding_takes_the_codes_inside_it_and_no_others() {
        assert_eq!(
            found("é \x1b[1;32mkey1\x1b[0m k\x1b[01;31m\x1b[Key2"),
            ["key1", "k\x1b[01;31m\x1b[Key2"]
        );
        assert_eq!(found(r"\u001b[32mkey \033[m\e[1mkey"), ["key", "key"]);
        assert_eq!(without("a\x1b(B\x1b[mb\x1b[?25l").unwrap(), "ab");
        assert_eq!(without("a[1m \x1b[12 \x1b["), None);
    }
}
