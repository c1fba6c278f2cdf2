//! One of the operator's regular expressions.

use std::ops::Range;

use banister_plugin::{Error, Result, anyhow, ensure};
use regex_automata::Input;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::meta::Regex;

use crate::reach;

/// One search is linear, but each may read to the text's end before it settles on a short match,
/// as `a.*z|a` does. The searches together may read the text this many times.
const MAX_READINGS: usize = 16;
/// Bytes that the searches may always read, however short the text, since that much is cheap.
const FREE_READING: usize = 1 << 26;

pub struct Expression {
    regex: Regex,
    /// Repeats a search to learn how far it reads, which `regex` does not tell.
    meter: Option<DFA>,
    pub reach: Option<usize>,
}

impl Expression {
    pub fn new(source: &str) -> Result<Self> {
        let hir = regex_syntax::parse(source).map_err(|error| located(source, &error))?;
        ensure!(hir.properties().minimum_len() != Some(0), "it can match an empty text");
        let regex = Regex::builder().build_from_hir(&hir)?;
        // The first search allocates a cache, which the snapshot then keeps.
        regex.find(&String::from_iter(' '..='~'));

        let config = DFA::config().unicode_word_boundary(true).skip_cache_capacity_check(true);
        let unbounded = hir.properties().maximum_len().is_none();
        let meter =
            if unbounded { Some(DFA::builder().configure(config).build(source)?) } else { None };
        Ok(Self { regex, meter, reach: reach::of(&hir) })
    }

    pub fn find(&self, text: &str) -> Result<Vec<Range<usize>>> {
        let allowance = text.len().saturating_mul(MAX_READINGS).max(FREE_READING);
        let unmetered_searches = allowance / text.len().max(1);
        let (mut found, mut cache, mut read) = (Vec::new(), None, 0);
        for piece in self.regex.find_iter(text) {
            found.push(piece.range());
            let Some(meter) = &self.meter else { continue };
            if found.len() > unmetered_searches {
                let cache = cache.get_or_insert_with(|| meter.create_cache());
                let before = cache.search_total_len();
                // The error is ignored: the DFA gives up only where a Unicode `\b` meets non-ASCII
                // text.
                meter.try_search_fwd(cache, &Input::new(text).range(piece.end()..)).ok();
                read += cache.search_total_len().saturating_sub(before);
                ensure!(
                    read <= allowance,
                    "it reads far past each match; bound its repetitions, as in `.{{0,200}}`"
                );
            }
        }
        Ok(found)
    }
}

/// Describes a syntax error by position. `regex_syntax`'s own message quotes the pattern, which may
/// be confidential.
fn located(source: &str, error: &regex_syntax::Error) -> Error {
    let (cause, span) = match error {
        regex_syntax::Error::Parse(error) => (error.kind().to_string(), error.span()),
        regex_syntax::Error::Translate(error) => (error.kind().to_string(), error.span()),
        _ => return anyhow!("it is not valid"),
    };
    anyhow!("{cause}, at character {}", source[..span.start.offset].chars().count() + 1)
}
