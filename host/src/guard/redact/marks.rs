//! Findings as places in the original text.

use std::ops::Range;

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
