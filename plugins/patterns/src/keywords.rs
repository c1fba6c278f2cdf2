//! Matches keywords regardless of case, width and invisible characters. The text is folded one
//! character at a time as the automaton reads it, so no folded copy is built.

use std::ops::Range;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::contiguous::NFA;
use banister_plugin::text::is_invisible;
use banister_plugin::{Result, ensure};
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

pub struct Keywords {
    automaton: NFA,
    pub reach: usize,
}

impl Keywords {
    pub fn new(keywords: &[String]) -> Result<Self> {
        let mut folded = Vec::new();
        for (index, keyword) in keywords.iter().enumerate() {
            let mut plain = String::new();
            fold(keyword, |c, _| plain.push(c));
            ensure!(!plain.trim().is_empty(), "keywords[{index}] is empty");
            folded.push(plain.trim().to_owned());
        }
        // Each space, or character that is a word by itself, starts a word. An invisible word may
        // come with each, hence the factor of two.
        let breaks = |keyword: &String| keyword.matches(|c| c == ' ' || hides_word_ends(c)).count();
        let reach = 2 * folded.iter().map(breaks).max().unwrap_or(0) + 1;
        Ok(Self { automaton: NFA::new(&folded)?, reach })
    }

    /// The longest keyword that ends at each position. Matches may overlap.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let automaton = &self.automaton;
        let mut state = automaton.start_state(Anchored::No).expect("an NFA has both starts");
        // Ring buffer over the latest folded bytes: each one's offset in the text, if a keyword may
        // start there.
        let mut starts = vec![None; automaton.max_pattern_len().next_power_of_two()];
        let mask = starts.len() - 1;
        let (mut fed, mut in_word, mut previous_end) = (0, false, 0);
        let (mut found, mut candidate) = (Vec::new(), None);

        fold(text, |c, source| {
            let joins_words = is_word_part(c);
            let at_edge = !(in_word && joins_words) && source.start >= previous_end;
            found.extend(candidate.take().filter(|_| at_edge));
            (in_word, previous_end) = (joins_words, source.end);

            for &byte in c.encode_utf8(&mut [0; 4]).as_bytes() {
                state = automaton.next_state(Anchored::No, state, byte);
                starts[fed & mask] = at_edge.then_some(source.start);
                fed += 1;
            }
            if automaton.is_match(state) {
                let start = (0..automaton.match_len(state))
                    .map(|index| automaton.pattern_len(automaton.match_pattern(state, index)))
                    .filter_map(|length| starts[(fed - length) & mask])
                    .min();
                candidate = start.map(|start| start..source.end);
            }
        });
        found.extend(candidate);
        found
    }
}

/// Gives each character of the text's plain form, with the bytes that it came from: lower case,
/// ordinary width, one space for a run of white space, and nothing invisible.
fn fold(text: &str, mut emit: impl FnMut(char, Range<usize>)) {
    let (mut in_gap, mut after_space, mut invisible_words) = (false, false, 0);
    for (at, c) in text.char_indices() {
        let mut emit = |plain| emit(plain, at..at + c.len_utf8());
        if c.is_whitespace() {
            // Streaming counts invisible characters between spaces as words. A gap may therefore
            // hold only one such word, or the reach would be unbounded.
            if !in_gap || invisible_words > 1 {
                emit(' ');
                invisible_words = 0;
            }
            in_gap = true;
        } else if c.is_ascii() {
            emit(c.to_ascii_lowercase());
            in_gap = false;
        } else if is_invisible(c) {
            invisible_words += usize::from(after_space);
        } else {
            decompose_compatible(c, |part| match part {
                // Scripts without case, Arabic and Chinese among them, skip the slow look-up.
                '\u{590}'..='\u{109f}' | '\u{2e80}'..='\u{a63f}' => emit(part),
                // Folding through upper case makes ß equal ss, and ς equal σ.
                _ => part.to_uppercase().flat_map(char::to_lowercase).for_each(&mut emit),
            });
            in_gap = false;
        }
        after_space = c.is_whitespace();
    }
}

fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || (!c.is_ascii() && !hides_word_ends(c) && (c.is_alphanumeric() || is_combining_mark(c)))
}

/// Thai, Lao, Myanmar, Khmer, Korean, Japanese and Chinese, where no space marks a word's end.
fn hides_word_ends(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1100}'..='\u{11ff}'
        | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}')
}
