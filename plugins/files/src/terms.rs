//! Splits text into words, and matches them against a query's stemmed terms.

use std::collections::HashMap;

use banister_plugin::text::{is_unspaced, ordinary_width};
use rust_stemmers::{Algorithm, Stemmer};

/// A query's distinct terms, each with its index.
pub struct Query {
    terms: HashMap<String, usize>,
    /// The terms' first bytes. Stemming keeps the first byte, so most words can be rejected
    /// unstemmed.
    initials: [bool; 256],
    stemmer: Stemmer,
}

impl Query {
    pub fn new(text: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let (mut terms, mut initials) = (HashMap::new(), [false; 256]);
        for_each_word(text, |word| {
            let number = terms.len();
            terms.entry(stemmer.stem(word).into_owned()).or_insert(number);
            initials[usize::from(word.as_bytes()[0])] = true;
        });
        Self { terms, initials, stemmer }
    }

    pub fn term_count(&self) -> usize {
        self.terms.len()
    }

    /// Adds the index of each term that occurs to `found`, and returns the text's length in words.
    pub fn scan(&self, text: &str, found: &mut Vec<usize>) -> usize {
        let mut words = 0;
        for_each_word(text, |word| {
            words += 1;
            if self.initials[usize::from(word.as_bytes()[0])] {
                found.extend(self.terms.get(&*self.stemmer.stem(word)));
            }
        });
        words
    }
}

/// Words are cut to this length, as stemming time can grow faster than length. No real word is
/// longer.
const MAX_WORD_BYTES: usize = 64;

/// Gives words in lower case. Chinese has no spaces, so each character and each pair is a word.
fn for_each_word(text: &str, mut visit: impl FnMut(&str)) {
    let (mut word, mut pair) = (String::new(), String::new());
    for c in text.chars().map(ordinary_width).chain([' ']) {
        if c.is_alphanumeric() && !is_unspaced(c) {
            if word.len() < MAX_WORD_BYTES {
                word.extend(c.to_lowercase());
            }
        } else if !word.is_empty() {
            visit(&word);
            word.clear();
        }
        if is_unspaced(c) {
            let first = pair.len();
            pair.push(c);
            if first > 0 {
                visit(&pair);
            }
            pair.drain(..first);
            visit(&pair);
        } else {
            pair.clear();
        }
    }
}
