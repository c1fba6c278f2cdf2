//! A text with placeholders for its marks, and the way from its offsets back to the original's.

use std::ops::Range;

use super::marks::Settled;
use super::vault::Vault;

/// The original's settled start, with placeholders for its marks.
#[derive(Default)]
pub struct Masked {
    pub text: String,
    /// Each placeholder's range in `text`, and the range of the original that it stands for.
    holes: Vec<(Range<usize>, Range<usize>)>,
    covered: usize,
}

impl Masked {
    /// Adds what is newly settled, with the placeholders that `vault` gives over `base`.
    pub fn extend(
        &mut self,
        original: &str,
        settled: &Settled,
        vault: &mut Vault,
        base: Option<&Vault>,
    ) {
        for mark in &settled.marks {
            let unread = self.holes.last().map_or(0, |(hole, _)| hole.end);
            self.text.push_str(&original[self.covered..mark.range.start]);
            vault.reserve(&self.text[unread..]);
            let start = self.text.len();
            self.text.push_str(&vault.placeholder_over(base, mark, original));
            self.holes.push((start..self.text.len(), mark.range.clone()));
            self.covered = mark.range.end;
        }
        self.text.push_str(&original[self.covered..settled.end]);
        self.covered = settled.end;
    }

    /// The original's offset for one of `text`. Inside a placeholder, that of its start.
    pub fn original_start(&self, offset: usize) -> usize {
        match self.holes[..self.holes.partition_point(|(hole, _)| hole.start <= offset)].last() {
            None => offset,
            Some((hole, original)) if offset < hole.end => original.start,
            Some((hole, original)) => original.end + (offset - hole.end),
        }
    }

    /// The original's range for one of `text`, unless that is only a placeholder or part of one.
    pub fn original_range(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let end = match self.holes[..self.holes.partition_point(|(hole, _)| hole.start < range.end)]
            .last()
        {
            None => range.end,
            Some((hole, _)) if hole.start <= range.start && range.end <= hole.end => return None,
            Some((hole, original)) => original.end + range.end.saturating_sub(hole.end),
        };
        Some(self.original_start(range.start)..end)
    }
}
