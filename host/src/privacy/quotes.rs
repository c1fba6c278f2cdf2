//! The one answer to "does this quote that text?".
//!
//! A quotation is a run of words that the text has too, in any letter case. Common words such as
//! "the" count only beside another word, three in a row, or where nothing else is said.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// So many characters of a code or a long number give part of it away, as a card's last four do.
const FRAGMENT_CHARS: usize = 4;
/// A longer run of letters is a code, even without a digit.
const LONGEST_WORD_CHARS: usize = 20;
/// Shorter groups of a number, as in 0.93, are shared by chance.
const SHORTEST_GROUP: usize = 3;
const SHORTEST_COMMON_RUN: usize = 3;

const COMMON_WORDS: &str = "\
    A ABOUT AN AND ARE AS AT BE BUT BY CAN COM DO DOES FOR FROM HAS HAVE HTTP HTTPS I IF IN IS IT \
    ITS NO NOT OF ON OR S SO T THAT THE THEIR THERE THEY THIS TO WAS WE WHICH WILL WITH WWW YOU YOUR";

/// Scripts that put no spaces between words. Each pair of their characters counts as a word.
const UNSPACED: &str = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}";

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let word = format!(r"[\w--[{UNSPACED}]]+");
    Regex::new(&format!(r"[{UNSPACED}]+|[0-9]+(?:[ ,.\-][0-9]+)+|{word}|\p{{So}}"))
        .expect("the pattern is valid")
});

#[derive(Hash)]
enum Piece<'a> {
    Word(&'a str),
    Fragment(&'a [char]),
}

pub struct QuoteMatcher {
    /// Hashes, since a text of 8 MiB can have a million pieces. A collision only withholds more.
    pieces: HashSet<u64>,
    hasher: RandomState,
}

impl QuoteMatcher {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut pieces, hasher) = (HashSet::new(), RandomState::new());
        let mut add = |piece: Piece| _ = pieces.insert(hasher.hash_one(piece));
        // The guardrails of a group read the same text.
        for text in HashSet::<&str>::from_iter(texts) {
            for written in words(text).map(|range| &text[range]) {
                let word = normalized(written);
                add(Piece::Word(&word));
                compound_parts(written).iter().for_each(|part| add(Piece::Word(part)));
                digit_groups(written).map(Piece::Word).for_each(&mut add);
                if word.contains(char::is_numeric) || word.chars().count() > LONGEST_WORD_CHARS {
                    let characters = Vec::from_iter(word.chars());
                    characters.windows(FRAGMENT_CHARS).map(Piece::Fragment).for_each(&mut add);
                }
            }
        }
        Self { pieces, hasher }
    }

    /// Whether `text` holds a quotation.
    pub fn is_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    /// `text` with `mark` for each quotation, if it has any.
    pub fn replace(&self, text: &str, mark: &str) -> Option<String> {
        let (mut kept, mut copied) = (String::new(), None);
        for quotation in self.find(text) {
            kept.extend([&text[copied.unwrap_or(0)..quotation.start], mark]);
            copied = Some(quotation.end);
        }
        Some(kept + &text[copied?..])
    }

    /// The quotations in `text`, in order and apart.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.pieces.is_empty() {
            return Vec::new();
        }
        let words = Vec::from_iter(words(text).map(|word| (self.has(&text[word.clone()]), word)));
        let mut quotations: Vec<Range<usize>> = Vec::new();
        for run in words.split(|(is_shared, _)| !is_shared).filter(|run| !run.is_empty()) {
            if run.len() >= SHORTEST_COMMON_RUN.min(words.len())
                || run.iter().any(|(_, word)| !is_common(&text[word.clone()]))
            {
                quotations.push(run[0].1.start..run[run.len() - 1].1.end);
            }
        }
        quotations
    }

    fn has(&self, written: &str) -> bool {
        let has = |piece: Piece| self.pieces.contains(&self.hasher.hash_one(piece));
        let word = normalized(written);
        let mut parts = compound_parts(written);
        parts.retain(|part| !is_common(part));
        // One shared part among others, as in `off_topic`, is the judge's own wording.
        let shared = parts.iter().filter(|part| has(Piece::Word(part))).count();
        has(Piece::Word(&word))
            || shared >= parts.len().clamp(1, 2)
            || digit_groups(written).any(|it| it.len() >= SHORTEST_GROUP && has(Piece::Word(it)))
            || Vec::from_iter(word.chars()).windows(FRAGMENT_CHARS).map(Piece::Fragment).any(has)
    }
}

/// Where the words of `text` stand. A number is one word, however its digits are grouped.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    static IS_UNSPACED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("^[{UNSPACED}]")).expect("the pattern is valid"));
    TOKEN.find_iter(text).flat_map(|token| {
        let (start, word) = (token.start(), token.as_str());
        let is_split =
            !word.is_ascii() && word.chars().nth(1).is_some() && IS_UNSPACED.is_match(word);
        let characters = word.char_indices().zip(word.char_indices().skip(1));
        let pairs =
            (characters.take_while(move |_| is_split)).map(move |((first, _), (second, last))| {
                start + first..start + second + last.len_utf8()
            });
        pairs.chain((!is_split).then(|| token.range()))
    })
}

/// Upper case, which unlike lower case makes "ß" and "SS" alike, and without a number's separators.
fn normalized(word: &str) -> String {
    let mut word = word.to_uppercase();
    // The score 0.9 does not quote the month 09.
    if !word.starts_with("0.") {
        word.retain(|c| !matches!(c, ' ' | ',' | '.' | '-'));
    }
    word
}

fn is_common(word: &str) -> bool {
    COMMON_WORDS.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

/// The normalized parts of a word in snake case or camel case. Any other word has none.
fn compound_parts(word: &str) -> Vec<String> {
    static PART: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\p{Lu}*[^\p{Lu}_]+|\p{Lu}+").expect("the pattern is valid"));
    let is_compound = word.contains('_') || word.chars().skip(1).any(char::is_uppercase);
    let parts = is_compound.then(|| PART.find_iter(word)).into_iter().flatten();
    parts.map(|part| normalized(part.as_str())).collect()
}

fn digit_groups(word: &str) -> impl Iterator<Item = &str> {
    word.split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotations_go_and_reasons_stay() {
        let matcher = QuoteMatcher::new([
            "The code is 7741-ZULU. Ask Al of Große Straße to pay 1,250,000 with 4111111111111234.",
            "我们明天凌晨发射 Пароль: jane_doe 🔑 2024-09-01",
        ]);
        for (said, kept) in [
            ("It gives the code 7741-zulu, sadly.", "It gives …, sadly."),
            ("It names AL.", "It names …."),
            ("GROSSE STRASSE", "…"),
            ("1250000", "…"),
            ("a sum (1 250 000)", "a sum (…)"),
            ("a card ending 1234", "a card ending …"),
            ("提到明天凌晨发射了", "提到…了"),
            ("ПАРОЛЬ есть", "… есть"),
            ("Jane, with 🔑", "…"),
            ("is the", "…"),
            ("tag: ask_al_first", "tag: …"),
            ("ZuluCode", "…"),
            ("is_zulu", "…"),
        ] {
            assert_eq!(matcher.replace(said, "…").as_deref(), Some(kept), "{said}");
        }
        for said in ["It is off the topic.", "0.93", "0.9", "код раскрыт", "pay_request", ""]
        {
            assert!(!matcher.is_in(said), "{said}");
        }
    }
}
