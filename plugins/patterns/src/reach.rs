//! How many words a regular expression can span, as `banister_plugin::stream` counts them.

use banister_plugin::text::is_unspaced;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// A bound on the words in a match, if there is one and the match depends on no anchor.
pub fn of(hir: &Hir) -> Option<usize> {
    // Add the first word, and the word that a closing `\b` looks at.
    word_starts(hir)?.checked_add(2)
}

fn word_starts(hir: &Hir) -> Option<usize> {
    match hir.kind() {
        HirKind::Empty => Some(0),
        HirKind::Literal(literal) => {
            Some(str::from_utf8(&literal.0).ok()?.chars().map(word_starts_at).sum())
        }
        HirKind::Class(class) => Some(members(class).map(word_starts_at).max().unwrap_or(0)),
        HirKind::Look(
            Look::Start | Look::End | Look::StartLF | Look::EndLF | Look::StartCRLF | Look::EndCRLF,
        ) => None,
        HirKind::Look(_) => Some(0),
        HirKind::Repetition(repetition) if is_white_space(&repetition.sub) => Some(1),
        HirKind::Repetition(repetition) => match word_starts(&repetition.sub)? {
            0 => Some(0),
            each => each.checked_mul(repetition.max?.try_into().ok()?),
        },
        HirKind::Capture(capture) => word_starts(&capture.sub),
        HirKind::Concat(parts) => {
            parts.iter().try_fold(0, |sum, part| word_starts(part)?.checked_add(sum))
        }
        HirKind::Alternation(choices) => {
            choices.iter().try_fold(0, |most, choice| Some(word_starts(choice)?.max(most)))
        }
    }
}

fn word_starts_at(c: char) -> usize {
    // A character of an unspaced script is a word by itself, and what follows it starts another.
    if is_unspaced(c) { 2 } else { c.is_whitespace().into() }
}

fn is_white_space(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Class(class) => members(class).all(char::is_whitespace),
        HirKind::Literal(literal) => literal.0.trim_ascii().is_empty(),
        _ => false,
    }
}

fn members(class: &Class) -> impl Iterator<Item = char> {
    let ranges: Vec<_> = match class {
        Class::Unicode(class) => class.iter().map(|range| range.start()..=range.end()).collect(),
        Class::Bytes(class) => {
            class.iter().map(|range| char::from(range.start())..=range.end().into()).collect()
        }
    };
    ranges.into_iter().flatten()
}
