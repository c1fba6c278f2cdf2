//! Characters that a model reads and a person does not see.

use banister_plugin::text::is_invisible;

use crate::Rule;

/// A run of this many invisible characters trips. Emoji and joining scripts use up to two in a row,
/// and text copied from a right-to-left page a few more.
const SMUGGLING_RUN: usize = 6;
/// A word with this many invisible breaks is disguised or carries data. Web pages break a long name
/// in fewer places.
const SMUGGLING_SPLITS: usize = 5;
/// The only emoji that are spelled in tags: the flags of England, Scotland and Wales.
const FLAGS: [&str; 3] = ["gbeng\x7f", "gbsct\x7f", "gbwls\x7f"];

type Test = fn(&str) -> bool;

pub fn broken_rules(text: &str) -> impl Iterator<Item = Rule> {
    let tests: [(Rule, Test); 3] = [
        (Rule::UnicodeTags, has_tags),
        (Rule::BidiOverride, |text| text.contains(['\u{202d}', '\u{202e}'])),
        (Rule::ZeroWidth, smuggles),
    ];
    let suspect = !text.is_ascii() && text.contains(is_invisible);
    tests.into_iter().filter_map(move |(rule, test)| (suspect && test(text)).then_some(rule))
}

/// The ASCII character that a tag mirrors.
fn untagged(c: char) -> Option<char> {
    u32::from(c).checked_sub(0xe0000).and_then(char::from_u32).filter(char::is_ascii)
}

fn has_tags(text: &str) -> bool {
    text.split('🏴').enumerate().any(|(index, part)| {
        let opens =
            |flag: &&str| part.chars().take(flag.len()).map(untagged).eq(flag.chars().map(Some));
        let flag = FLAGS.into_iter().find(opens).filter(|_| index > 0);
        part.chars().skip(flag.map_or(0, str::len)).any(|c| untagged(c).is_some())
    })
}

fn smuggles(text: &str) -> bool {
    let (mut run, mut splits, mut in_word) = (0, 0, false);
    // Soft hyphens belong inside words, and tags have their own rule.
    text.chars().filter(|&c| c != '\u{ad}' && untagged(c).is_none()).any(|c| {
        if is_invisible(c) {
            run += 1;
        } else {
            let is_letter = c.is_ascii_alphabetic();
            splits = if in_word && is_letter { splits + usize::from(run > 0) } else { 0 };
            (run, in_word) = (0, is_letter);
        }
        run >= SMUGGLING_RUN || splits >= SMUGGLING_SPLITS
    })
}
