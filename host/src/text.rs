//! Decoding text files, and displaying untrusted text safely.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use indexmap::IndexSet;

/// `reader` as UTF-8, whichever byte order mark it starts with.
pub fn decoded(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// A file's text.
pub fn read_file(path: &Path) -> io::Result<String> {
    io::read_to_string(decoded(File::open(path)?))
}

/// `text` with U+FFFD for each control character that could drive a terminal. Line breaks and tabs
/// stay. Dropping the others could join two harmless pieces into a secret.
pub fn printable(text: &str) -> Cow<'_, str> {
    let drives_terminal = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if text.contains(drives_terminal) {
        text.replace("\r\n", "\n").replace(drives_terminal, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// At most `limit` characters of `text`, on one printable line.
pub fn excerpt(text: &str, limit: usize) -> String {
    let mut characters = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut line: String = characters.by_ref().take(limit).collect();
    line.extend(characters.next().map(|_| '…'));
    line
}

/// Advice for a name that is not among `known`: the nearest one, or else the choices.
pub(crate) fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const SIMILAR: f64 = 0.75;
    let known = Vec::from_iter(IndexSet::<&str>::from_iter(known));
    let scored = known.iter().map(|candidate| (strsim::jaro_winkler(name, candidate), candidate));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, nearest)) if score >= SIMILAR => format!("did you mean `{nearest}`?"),
        Some(_) => format!("choose from `{}`", known.join("`, `")),
        None => "none is defined".into(),
    }
}
