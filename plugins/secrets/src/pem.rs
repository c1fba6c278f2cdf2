//! Private keys in PEM or OpenPGP armour, whatever stands between their lines.
//!
//! A full line of a key is known by its base64, and a short one by standing where the full ones do.
//! A key is reported as far as it goes. It starts at its BEGIN line or at base64 that only a key
//! starts with, or else at any full line if its END line follows. Nothing before that start is read,
//! since a stream may have released it, and nothing after the next BEGIN line, which keeps the time
//! linear.

use std::ops::{Range, RangeInclusive};

use memchr::memmem;

use crate::prefilter::{PEM_BEGIN, Prefilter};
use crate::runs::{Run, Runs, ends_line, is_base64, is_glued_prefix};
use crate::text::{head, run};
use crate::{PRIVATE_KEY, Report, first_line, placeholder};

const DASHES: &str = "-----";
const HEADERS: &[&str] = &["Proc-Type:", "DEK-Info:", "Version:", "Comment:", "Charset:"];
/// How a key starts in DER and in OpenSSH's format.
const KEY_STARTS: &[&str] = &["MII", "b3BlbnNzaC1rZXk"];
/// What stands before base64 that is public: the type of an SSH key, or the name of a digest.
#[rustfmt::skip]
const PUBLIC_CUES: &[&str] = &[
    "ssh-rsa ", "ssh-dss ", "ssh-ed25519 ", "-nistp256 ", "-nistp384 ", "-nistp521 ",
    "@openssh.com ", "sha256-", "sha384-", "sha512-", "SHA256:",
];

/// Tools wrap a key at 64, 70 or 76 characters. A prefix such as `+` or `//` adds to the run.
const USUAL_WIDTHS: RangeInclusive<usize> = 60..=80;
/// A shorter run of base64 could be a word.
const SHORTEST_LINE: usize = 20;
/// After other words, a shorter run could be a name in source code.
const SHORTEST_LINE_AFTER_WORDS: usize = 32;
const LONGEST_LABEL: usize = 32;
/// Room for the indentation and quotes between two lines.
const LONGEST_PLAIN_GAP: usize = 128;
/// Room for the other fields of a log's record, or for the lines of other programs.
const LONGEST_GAP: usize = 4096;
/// Room to reach the next line, where words follow the BEGIN line.
const LONGEST_GAP_IN_PROSE: usize = 256;
/// Room for the prefix of the next line, while nothing shows that the base64 is a key's.
const LONGEST_GAP_IN_TAIL: usize = 256;
/// How far past its last run a decision reads: an END line's label, and an unfinished colour code.
const LOOKAHEAD: usize = 112;
/// A log's record can hold other base64, so a short line is compared with several full ones.
const LINES_TO_COMPARE: usize = 3;

pub fn find(prefilter: &Prefilter, report: Report) {
    for key in keys(prefilter.text, prefilter.find(PEM_BEGIN)) {
        if key.is_certain && !key.needs_end {
            key.pieces.into_iter().for_each(|piece| report(piece, PRIVATE_KEY));
        }
    }
}

/// The start of a possible key that may go on in the text that is still to come.
pub fn unfinished(text: &str) -> Option<usize> {
    let mut keys = keys(text, memmem::find_iter(text.as_bytes(), PEM_BEGIN));
    keys.find(|key| key.read_to + LOOKAHEAD > text.len()).map(|key| key.pieces[0].start)
}

/// Every possible key, in order, given where the BEGIN lines start.
fn keys(text: &str, begins: impl Iterator<Item = usize>) -> impl Iterator<Item = Key<'_>> {
    let mut starts = Vec::from_iter(begins.chain(first_line::candidates(text.as_bytes())));
    starts.sort_unstable();
    let mut taken_to = 0;
    starts.into_iter().filter_map(move |start| {
        let key = if text[start..].starts_with(PEM_BEGIN) {
            Key::read(text, start)?
        } else if start >= taken_to {
            Key::read_without_begin(text.as_bytes(), start)?
        } else {
            return None;
        };
        taken_to = key.pieces.last()?.end;
        Some(key)
    })
}

struct Key<'a> {
    bytes: &'a [u8],
    /// Where the BEGIN line's dashes end, or else the first line.
    body: usize,
    /// One range, unless other lines stand between the key's.
    pieces: Vec<Range<usize>>,
    /// The run that was added last.
    last: Run,
    full_lines: Vec<Run>,
    /// The line breaks before the last full line.
    spacing: usize,
    /// Whether the BEGIN line is more than a mention.
    is_certain: bool,
    /// Whether only an END line can tell these lines from other base64.
    needs_end: bool,
    is_in_prose: bool,
    read_to: usize,
}

impl<'a> Key<'a> {
    fn new(bytes: &'a [u8], opening: Range<usize>) -> Self {
        Self {
            bytes,
            body: opening.end,
            pieces: Vec::from_iter(Some(opening.clone())),
            read_to: opening.end,
            last: Run { range: opening, ..Run::default() },
            full_lines: Vec::new(),
            spacing: 0,
            is_certain: false,
            needs_end: false,
            is_in_prose: false,
        }
    }

    fn read(text: &'a str, start: usize) -> Option<Self> {
        let body = label_end(text.as_bytes(), start + PEM_BEGIN.len())?;
        let is_in_prose = starts_as_prose(&text[body..]);
        Some(Self { is_in_prose, ..Self::new(text.as_bytes(), start..body) }.read_body())
    }

    fn read_without_begin(bytes: &'a [u8], start: usize) -> Option<Self> {
        let first = Runs::new(bytes, start).next_before(start + 1)?;
        let line = &bytes[first.range.clone()];
        let needs_end = !first_line::starts_key(line);
        if needs_end && !(USUAL_WIDTHS.contains(&line.len()) && is_random(line)) {
            return None;
        }
        let key = Self::new(bytes, first.range.clone());
        Some(Self { full_lines: vec![first], is_certain: true, needs_end, ..key }.read_body())
    }

    fn read_body(mut self) -> Self {
        let mut runs = Runs::new(self.bytes, self.body);
        self.read_lines(&mut runs);
        self.read_to = runs.at;
        self
    }

    fn read_lines(&mut self, runs: &mut Runs) {
        let mut between = Vec::new();
        while let Some(mut run) = runs.next_before(self.last.range.end + self.longest_gap()) {
            let Range { start, end } = run.range;
            let is_marker = self.bytes[..start].ends_with(DASHES.as_bytes());
            if is_marker && self.bytes[start..].starts_with(b"BEGIN ")
                || self.needs_end && self.starts_key(&run)
            {
                break;
            } else if is_marker && self.text(&run) == b"END" {
                // Words before the marker, and none before the key's lines, make it a mention.
                if run.prefix.has_letters && !self.has_worded_prefix() && self.last.row < run.row {
                    break;
                }
                let private_end = label_end(self.bytes, end);
                self.needs_end &= private_end.is_none();
                run.range = start - DASHES.len()..private_end.unwrap_or(end);
                return self.close(&between, run);
            } else if let Some(end) = self.header_end(&run) {
                self.is_certain |= self.follows_plainly(&run);
                run.range.end = end;
            } else if self.starts_key(&run) || self.is_full_line(&run) {
                self.is_certain = true;
                // In a diff, the new key follows the short last line of the old one.
                let short = self.select(&between, |short| self.is_in_place(short));
                short.into_iter().for_each(|short| self.add(short));
                self.spacing = run.breaks - self.last.breaks;
                self.full_lines.push(run.clone());
            } else {
                between.push(run);
                continue;
            }
            between.clear();
            runs.restart(run.range.end);
            self.add(run);
        }
        self.close_without_end(&between);
    }

    fn close(&mut self, between: &[Run], end: Run) {
        // Two rows are room for a short line and a checksum, whatever they look like.
        let has_adjacent_lines = match &self.full_lines[..] {
            [.., before, last] => last.row <= before.row + 1,
            _ => self.pieces.len() == 1,
        };
        if has_adjacent_lines && end.row <= self.last.row + 3 {
            return self.extend(end.range.end);
        }
        let mut short = self.select(between, |run| self.is_in_place(run));
        if short.iter().all(|run| self.is_checksum(run)) {
            short = self.select(between, |run| self.could_be_last_line(run));
        }
        short.into_iter().chain([end]).for_each(|run| self.add(run));
    }

    /// Text that is no part of the key may follow, so a short line must not look like a word.
    fn close_without_end(&mut self, between: &[Run]) {
        let mut has_short_line = false;
        for run in between {
            let fits = || self.is_in_place(run) || self.is_last_line_after_other_prefix(run);
            if self.is_checksum(run) && fits() {
                return self.add(run.clone());
            }
            let is_near = self.has_worded_prefix()
                || self.is_adjacent(run) && run.breaks - self.last.breaks <= self.spacing.max(1);
            if !has_short_line && is_near && !is_word(self.text(run)) && fits() {
                self.add(run.clone());
                has_short_line = true;
            }
        }
    }

    /// The line after the base64 of an OpenPGP key.
    fn is_checksum(&self, run: &Run) -> bool {
        matches!(self.text(run), [.., b'=', _, _, _, _])
    }

    fn select(&self, runs: &[Run], wanted: impl Fn(&Run) -> bool) -> Vec<Run> {
        runs.iter().filter(|run| wanted(run)).cloned().collect()
    }

    /// Takes the gap before `run` too, unless it holds other lines or words that are no prefix.
    fn add(&mut self, run: Run) {
        let is_first = self.last.range.end == self.body;
        let is_prefix = !run.prefix.has_letters || self.last.prefix.has_letters || is_first;
        if self.is_adjacent(&run) && is_prefix {
            self.extend(run.range.end);
        } else {
            self.pieces.push(run.range.clone());
        }
        self.last = run;
    }

    fn extend(&mut self, end: usize) {
        self.pieces.last_mut().expect("the opening is a piece").end = end;
    }

    fn text(&self, run: &Run) -> &'a [u8] {
        &self.bytes[run.range.clone()]
    }

    fn longest_gap(&self) -> usize {
        if self.needs_end {
            LONGEST_GAP_IN_TAIL
        } else if self.is_in_prose && !self.is_certain {
            LONGEST_GAP_IN_PROSE
        } else {
            LONGEST_GAP
        }
    }

    fn starts_key(&self, line: &Run) -> bool {
        let text = self.text(line);
        first_line::starts_key(&text[run(text, is_glued_prefix)..])
    }

    fn has_worded_prefix(&self) -> bool {
        self.full_lines.last().is_some_and(|line| line.prefix.has_letters)
    }

    fn is_adjacent(&self, run: &Run) -> bool {
        run.row <= self.last.row + 1 + usize::from(run.follows_empty_row)
    }

    /// Whether only one line break and the marks of strings, comments and quotations precede `run`.
    fn follows_plainly(&self, run: &Run) -> bool {
        let gap = &self.bytes[self.last.range.end..run.range.start];
        let is_mark = |(at, byte): (usize, &u8)| {
            b" \t\r\n\\\"',<>#+".contains(byte)
                || b"nrt".contains(byte) && gap[..at].ends_with(b"\\")
        };
        gap.len() <= LONGEST_PLAIN_GAP
            && gap.iter().enumerate().all(is_mark)
            && gap.iter().filter(|&&byte| byte == b'\n').count() <= 1
    }

    fn header_end(&self, line: &Run) -> Option<usize> {
        let start = line.range.start + run(self.text(line), is_glued_prefix);
        let is_header = self.full_lines.is_empty()
            && self.is_adjacent(line)
            && HEADERS.iter().any(|header| self.bytes[start..].starts_with(header.as_bytes()));
        let ends = |&at: &usize| {
            let (rest, width) = (&self.bytes[at..], *USUAL_WIDTHS.start());
            b"\r\n\\\"".contains(&rest[0])
                || rest.starts_with(DASHES.as_bytes())
                // The key's lines may have been joined into one.
                || !is_base64(self.bytes[at - 1]) && run(head(rest, width), is_base64) == width
        };
        is_header.then(|| (start..self.bytes.len()).find(ends).unwrap_or(self.bytes.len()))
    }

    fn is_full_line(&self, run: &Run) -> bool {
        let (line, before) = (self.text(run), &self.bytes[..run.range.start]);
        if line.len() < SHORTEST_LINE
            || PUBLIC_CUES.iter().any(|cue| before.ends_with(cue.as_bytes()))
            || !self.is_certain && placeholder::stands_for_token(line)
        {
            return false;
        }
        let (is_random, ends_line) = (is_random(line), ends_line(self.bytes, run.range.end));
        if self.follows_plainly(run) && (is_random || ends_line) {
            return true;
        }
        let has_usual_width = USUAL_WIDTHS.contains(&line.len()) && !self.is_part_of_token(run);
        if let Some(last) = self.full_lines.last() {
            let is_as_wide = line.len().abs_diff(last.range.len()) <= 1;
            let is_wide = line.len() >= *USUAL_WIDTHS.start();
            return is_random && (has_usual_width || is_wide && self.is_in_place(run))
                || is_as_wide && !is_hex(line) && self.is_in_place(run)
                || is_as_wide && is_random && self.is_adjacent(run);
        }
        if self.is_in_prose && !self.is_certain {
            // The words are a suffix that a log gives every line, if this line has them too.
            let suffix = |at: usize| self.bytes[at..].first_chunk::<4>();
            return is_random && has_usual_width && suffix(run.range.end) == suffix(self.body);
        }
        let shortest =
            if run.prefix.has_letters { SHORTEST_LINE_AFTER_WORDS } else { SHORTEST_LINE };
        let starts_as_key = KEY_STARTS.iter().any(|start| line.starts_with(start.as_bytes()));
        is_random
            && (has_usual_width
                || ends_line && line.len() >= shortest && self.is_adjacent(run)
                || starts_as_key && line.len() >= shortest)
    }

    /// Whether `run` goes on as a JWT or a URL-safe token does.
    fn is_part_of_token(&self, run: &Run) -> bool {
        matches!(self.bytes[run.range.end..], [b'-' | b'_' | b'.', next, ..] if next.is_ascii_alphanumeric())
    }

    /// Whether `run` has the prefix and the ending of a full line.
    fn is_in_place(&self, run: &Run) -> bool {
        let mut lines = self.full_lines.iter().rev().take(LINES_TO_COMPARE);
        lines.any(|line| line.prefix.shape == run.prefix.shape && self.ends_alike(line, run))
    }

    fn ends_alike(&self, line: &Run, run: &Run) -> bool {
        let follower = |run: &Run| self.bytes.get(run.range.end);
        ends_line(self.bytes, run.range.end)
            || follower(line) == follower(run) && !ends_line(self.bytes, line.range.end)
    }

    /// For prefixes whose words vary by line, such as a log's levels or the authors in `git blame`.
    fn could_be_last_line(&self, run: &Run) -> bool {
        let (text, leader) = (self.text(run), |run: &Run| self.bytes[run.range.start - 1]);
        let is_whole = text.len().is_multiple_of(4) || text.contains(&b'=') || is_random(text);
        // Nothing before a key's opening is read, so a line that opens one fits any prefix.
        let opens_key = |line: &Run| line.range.end == self.body;
        let is_alike =
            |line| (opens_key(line) || leader(line) == leader(run)) && self.ends_alike(line, run);
        is_whole && !is_word(text) && !is_hex(text) && self.full_lines.last().is_some_and(is_alike)
    }

    fn is_last_line_after_other_prefix(&self, run: &Run) -> bool {
        let Some(Run { prefix, .. }) = self.full_lines.last() else { return false };
        let text = self.text(run);
        let is_encoded = text.contains(&b'=') || text.len() >= SHORTEST_LINE && is_random(text);
        let has_same_delimiter =
            prefix.delimiter == run.prefix.delimiter && prefix.delimiter.is_ascii_punctuation();
        let is_alike = has_same_delimiter || prefix.words == run.prefix.words;
        prefix.words > 0
            && self.could_be_last_line(run)
            && (is_alike && self.is_adjacent(run) || has_same_delimiter && is_encoded)
    }
}

/// After `RSA PRIVATE KEY-----` or the like.
fn label_end(bytes: &[u8], start: usize) -> Option<usize> {
    let in_label = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ';
    let end = start + run(head(&bytes[start..], LONGEST_LABEL), in_label);
    let label = str::from_utf8(&bytes[start..end]).ok()?;
    let is_private = label.contains("PRIVATE KEY") && label.split_whitespace().count() <= 4;
    (is_private && bytes[end..].starts_with(DASHES.as_bytes())).then_some(end + DASHES.len())
}

/// Whether the text after a BEGIN line goes on with a sentence, or ends one.
fn starts_as_prose(text: &str) -> bool {
    let text = &text[..text.floor_char_boundary(LONGEST_LABEL)];
    let rest = text.trim_start_matches(['"', '\'', '`', '*', ')', ',', ' ']);
    let after_word = rest.trim_start_matches(char::is_alphabetic);
    let is_word = after_word.len() < rest.len() && after_word.starts_with([' ', '.', ',', '，']);
    is_word || rest.starts_with(['.', '?', '。', '，']) && !rest.starts_with(". \"")
}

/// Unlike a path or a name, base64 is two fifths capitals.
fn is_random(run: &[u8]) -> bool {
    let capitals = run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    6 * capitals >= run.len()
        && run.iter().any(u8::is_ascii_lowercase)
        && placeholder::looks_random(run)
}

fn is_hex(run: &[u8]) -> bool {
    let has = |wanted: fn(&u8) -> bool| run.iter().any(wanted);
    run.iter().all(u8::is_ascii_hexdigit)
        && !(has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase))
}

/// A word, a number or a path, such as `Done`, `200`, `eth0` or `/var/log`.
pub fn is_word(text: &[u8]) -> bool {
    let word = &text[run(text, is_glued_prefix)..];
    placeholder::is_word(word) || placeholder::is_phrase(word)
}
