//! Finding redacted values again.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

/// Finds `values` in any ASCII letter case, the longest first. `None` if they are too many.
pub fn searcher(values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Option<AhoCorasick> {
    AhoCorasick::builder()
        // The default for a few values is a DFA, which takes 500 bytes for each of theirs.
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .match_kind(MatchKind::LeftmostLongest)
        .ascii_case_insensitive(true)
        .build(values)
        .ok()
}
