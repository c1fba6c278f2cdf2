//! Findings as places in the original text, and that text with placeholders in those places.

use std::ops::Range;

use super::vault::Vault;

/// A piece of the original text that must not go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub range: Range<usize>,
    pub label: String,
    /// The length of the finding that gave the label.
    weight: usize,
    /// It also covers a finding with another label, which a grant for this one must not reveal.
    pub mixed: bool,
}

impl Mark {
    pub fn new(range: Range<usize>, label: String) -> Self {
        Self { weight: range.len(), range, label, mixed: false }
    }

    /// Ties go by label, so that the result does not depend on the order of arrival.
    fn absorb(&mut self, other: &mut Self) {
        self.range.end = self.range.end.max(other.range.end);
        self.mixed |= other.mixed || self.label != other.label;
        if (other.weight, &self.label) > (self.weight, &other.label) {
            (self.weight, self.label) = (other.weight, std::mem::take(&mut other.label));
        }
    }
}

/// Sorts `marks`, and joins those that overlap under the label of the longest.
pub fn merge(marks: &mut Vec<Mark>) {
    marks.sort_by_key(|mark| mark.range.start);
    marks.dedup_by(|next, mark| {
        let overlaps = next.range.start < mark.range.end;
        if overlaps {
            mark.absorb(next);
        }
        overlaps
    });
}

/// How much of the original is judged for good, and the marks in what is newly so.
#[derive(Default)]
pub struct Settled {
    pub end: usize,
    pub marks: Vec<Mark>,
}

/// The original's settled start, with placeholders for its marks.
#[derive(Default)]
pub struct Masked {
    pub text: String,
    /// Each placeholder's range in `text`, and the range of the original that it stands for.
    holes: Vec<(Range<usize>, Range<usize>)>,
    covered: usize,
}

impl Masked {
    /// Adds what is newly settled.
    pub fn extend(&mut self, original: &str, settled: &Settled, vault: &mut Vault) {
        for mark in &settled.marks {
            let unread = self.holes.last().map_or(0, |(hole, _)| hole.end);
            self.text.push_str(&original[self.covered..mark.range.start]);
            vault.reserve(&self.text[unread..]);
            let start = self.text.len();
            self.text.push_str(&vault.placeholder(mark, original));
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
