//! Where to cut a text. A guardrail sees one piece at a time, so a cut must not part a value from
//! its other half, or a key from its BEGIN line.

use std::ops::Range;

const BEGIN: &str = "-----BEGIN ";
const END: &str = "-----END ";
const DASHES: &str = "-----";
const LONGEST_LABEL: usize = 48;
/// Tools wrap a block's base64 at 64 characters or more.
const SHORTEST_BASE64_LINE: usize = 60;
/// Room for a log's other records between two lines of a block.
const LONGEST_GAP: usize = 4096;

/// What ends a line, a clause or field, and a word.
const UNIT_ENDS: [fn(char) -> bool; 3] =
    [|c| c == '\n', |c| "\n,，。".contains(c), |c| c.is_whitespace() || ",，。".contains(c)];

/// The armoured blocks of a text, such as PEM keys. Each runs from its BEGIN marker to its END
/// marker, or without one to its last line of base64.
pub struct Blocks<'a> {
    text: &'a str,
    ranges: Vec<Range<usize>>,
}

impl<'a> Blocks<'a> {
    pub fn new(text: &'a str) -> Self {
        let block =
            |(start, _)| Some(start..block_end(text, start + marker(&text[start..], BEGIN)?.len()));
        Self { text, ranges: text.match_indices(BEGIN).filter_map(block).collect() }
    }

    /// The block that a cut at `at` would split.
    pub fn split_by(&self, at: usize) -> Option<&Range<usize>> {
        let earlier = self.ranges.partition_point(|block| block.start < at);
        self.ranges[..earlier].last().filter(|block| at < block.end)
    }

    /// A piece of the text, after the BEGIN line of the block in which it starts, if any.
    pub fn quote(&self, piece: Range<usize>) -> String {
        let block = self.split_by(piece.start);
        let begin = block.and_then(|block| marker(&self.text[block.start..], BEGIN));
        begin.map(|begin| format!("{begin}\n")).unwrap_or_default() + &self.text[piece]
    }

    /// The best cut at `at` or less than `page` bytes before it. A cut that this returns stays
    /// where it is when it is given again, so that pages do not overlap.
    pub fn cut_before(&self, at: usize, page: usize) -> usize {
        let (longest_unit, longest_block) = (page / 4, page - page / 4);
        let cut = unit_start(self.text, at, longest_unit);
        let Some(block) = self.split_by(cut) else { return cut };
        let start = unit_start(self.text, block.start, longest_unit);
        if block.end - start <= longest_block { start } else { cut }
    }
}

/// The start of the line, or else the clause, or else the word around `at`, whichever is first
/// found to be shorter than `longest` bytes.
fn unit_start(text: &str, at: usize, longest: usize) -> usize {
    let before = &text[text.ceil_char_boundary(at.saturating_sub(longest))..at];
    let start = |is_end: fn(char) -> bool| {
        let start = at - before.rsplit(is_end).next()?.len();
        let end = at + text[at..].find(is_end).unwrap_or(text.len() - at);
        let is_whole = start == 0 || text[..start].ends_with(is_end);
        (is_whole && end - start < longest).then_some(start)
    };
    UNIT_ENDS.into_iter().find_map(start).unwrap_or(at)
}

/// The marker that `text` starts with, such as `-----END CERTIFICATE-----`.
fn marker<'a>(text: &'a str, opening: &str) -> Option<&'a str> {
    let in_label = |byte: &u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b' ';
    let label = text.strip_prefix(opening)?.bytes().take(LONGEST_LABEL).take_while(in_label);
    let end = opening.len() + label.count();
    text[end..].starts_with(DASHES).then(|| &text[..end + DASHES.len()])
}

fn block_end(text: &str, body: usize) -> usize {
    let (mut end, mut base64) = (body, 0);
    for (at, byte) in (body..).zip(text[body..].bytes()) {
        if at > end + LONGEST_GAP || byte == b'-' && text[at..].starts_with(BEGIN) {
            break;
        }
        if byte == b'-'
            && let Some(marker) = marker(&text[at..], END)
        {
            return at + marker.len();
        }
        base64 = if byte.is_ascii_alphanumeric() || b"+/".contains(&byte) { base64 + 1 } else { 0 };
        if base64 >= SHORTEST_BASE64_LINE {
            end = at + 1;
        }
    }
    end
}
