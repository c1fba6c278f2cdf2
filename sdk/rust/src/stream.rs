//! Judging an answer while it is still being written.
//!
//! A guardrail only says how far its decisions [reach](Guardrail::reach). This module holds back
//! that many words, and cuts the text only where checking the two sides apart finds just what
//! checking the whole does. So the stream's result is the unstreamed one, however it is chunked.
//!
//! A word is a run of characters without white space, or two Chinese, Japanese or Korean
//! characters. A run that holds a digit (any [numeric](char::is_numeric) character) is not counted,
//! so a number in any number of groups lies within reach. Report an unfinished finding (a key block
//! without its last line) as a finding, and it is held back however long it grows. Where it is too
//! early to tell whether a finding starts or goes on, say so with [`Guardrail::undecided_from`].

use crate::text::is_unspaced;
use crate::{Finding, Guardrail, Result, Subject, Verdict};

/// Each try costs a check of the whole text. If all fail, the next chunk brings new places.
const CUTS_TO_TRY: usize = 8;

/// Judges the start of a longer text. Returns a verdict on the leading bytes that are settled
/// whatever follows, and their count.
pub fn check_partial(guardrail: &impl Guardrail, subject: &Subject) -> Result<(Verdict, usize)> {
    let unsettled = (Verdict::allow(), 0);
    let Some(reach) = guardrail.reach() else { return Ok(unsettled) };
    let undecided = guardrail.undecided_from(subject).unwrap_or(usize::MAX);
    let mut cuts = cuts_before(subject.text, reach).filter(|&cut| cut <= undecided).peekable();
    let Some(&latest) = cuts.peek() else { return Ok(unsettled) };

    let check = |text| guardrail.check(&Subject { text, ..*subject });
    let whole = check(subject.text)?;
    if whole.blocks() {
        // The cause may lie in the unfinished end, which the next chunk can make harmless.
        let certain = check(&subject.text[..latest])?.blocks();
        return Ok(if certain { (whole, latest) } else { unsettled });
    }
    let mut behind = whole.findings().iter().rev().peekable();
    let outside_findings = |&cut: &usize| {
        while behind.next_if(|finding| finding.range.start >= cut).is_some() {}
        behind.peek().is_none_or(|finding| finding.range.end <= cut)
    };
    for cut in cuts.filter(outside_findings).take(CUTS_TO_TRY) {
        let (head, tail) = (check(&subject.text[..cut])?, check(&subject.text[cut..])?);
        let apart = head.findings().iter().cloned().chain(shifted(&tail, cut));
        if !head.blocks() && !tail.blocks() && apart.eq(whole.findings().iter().cloned()) {
            return Ok((head, cut));
        }
    }
    Ok(unsettled)
}

/// Checks `chunks` as the host checks a streamed answer, for a test to compare with one
/// [`check`](Guardrail::check) of them joined.
pub fn replay<'a>(
    guardrail: &impl Guardrail,
    chunks: impl IntoIterator<Item = &'a str>,
) -> Result<Verdict> {
    let (mut text, mut done, mut findings) = (String::new(), 0, Vec::new());
    for chunk in chunks.into_iter().map(Some).chain([None]) {
        text.extend(chunk);
        let subject = Subject { stage: crate::Stage::Output, ..Subject::from(&text[done..]) };
        let (verdict, settled) = match chunk {
            Some(_) => check_partial(guardrail, &subject)?,
            None => (guardrail.check(&subject)?, 0),
        };
        if verdict.blocks() {
            return Ok(verdict);
        }
        findings.extend(shifted(&verdict, done));
        done += settled;
    }
    Ok(Verdict::redact(findings))
}

/// Cuts `text` for [`replay`] into chunks of these `sizes` in turn, rounded up to whole characters.
pub fn chunks<'a>(mut text: &'a str, sizes: &[usize]) -> impl Iterator<Item = &'a str> {
    sizes.iter().cycle().map_while(move |&size| {
        let chunk;
        (chunk, text) = text.split_at(text.ceil_char_boundary(size.max(1)));
        (!chunk.is_empty()).then_some(chunk)
    })
}

fn shifted(verdict: &Verdict, by: usize) -> impl Iterator<Item = Finding> {
    let shift =
        move |f: &Finding| Finding::new(f.range.start + by..f.range.end + by, f.label.clone());
    verdict.findings().iter().map(shift)
}

/// The starts of words that at least `reach` finished words follow, latest first.
fn cuts_before(text: &str, reach: usize) -> impl Iterator<Item = usize> {
    let mut half_words = 0;
    let mut word_end = None;
    word_starts(text).filter(move |&start| {
        if let Some(end) = word_end.replace(start) {
            let word = &text[start..end];
            if !word.contains(char::is_numeric) {
                half_words += if word.starts_with(is_unspaced) { 1 } else { 2 };
            }
        }
        half_words >= 2 * reach
    })
}

fn word_starts(text: &str) -> impl Iterator<Item = usize> {
    let previous = text.chars().rev().skip(1);
    text.char_indices().rev().zip(previous).filter_map(|((at, this), before)| {
        let apart = before.is_whitespace() || is_unspaced(before) || is_unspaced(this);
        (apart && !this.is_whitespace()).then_some(at)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::NoConfig;

    /// Redacts the word after "code", and trips on "stop now".
    struct AfterCode;

    impl Guardrail for AfterCode {
        type Config = NoConfig;

        fn new(_: NoConfig) -> Result<Self> {
            Ok(Self)
        }

        fn reach(&self) -> Option<usize> {
            Some(2)
        }

        fn check(&self, subject: &Subject) -> Result<Verdict> {
            let text = subject.text;
            if text.ends_with("stop now") || text.contains("stop now ") {
                return Ok(Verdict::tripwire());
            }
            Ok(Verdict::redact(text.match_indices("code ").filter_map(|(at, cue)| {
                let start = at + cue.len();
                let length = text[start..].split(' ').next()?.len();
                (length > 0).then(|| Finding::new(start..start + length, "CODE"))
            })))
        }
    }

    fn by_character(text: &str) -> Verdict {
        replay(&AfterCode, text.split_inclusive(|_| true)).unwrap()
    }

    #[test]
    fn a_cue_is_never_parted_from_its_finding() {
        let text = "well the code orchid is what we use and the code lily too";
        let expected = [Finding::new(14..20, "CODE"), Finding::new(49..53, "CODE")];
        assert_eq!(by_character(text).findings(), expected);
    }

    #[test]
    fn an_unfinished_word_does_not_trip() {
        assert!(!by_character("we will stop nowhere near the end of it").blocks());
        assert!(by_character("we will stop now and go home at last").blocks());
    }

    #[test]
    fn only_the_words_within_reach_are_held() {
        let settled = |text| check_partial(&AfterCode, &Subject::from(text)).unwrap().1;
        assert_eq!(settled("one two three four fi"), "one two ".len());
        assert_eq!(settled("one two 12 34 56 three fo"), "one ".len());
        assert_eq!(settled("一二三四五六七"), "一二".len());
    }

    /// A case of the file that the Python and JavaScript SDKs are also tested against.
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Case {
        name: String,
        reach: usize,
        settled: String,
        held: String,
        redact: Option<String>,
        tripwire: Option<String>,
    }

    impl Guardrail for Case {
        type Config = Self;

        fn new(case: Self) -> Result<Self> {
            Ok(case)
        }

        fn reach(&self) -> Option<usize> {
            Some(self.reach)
        }

        fn check(&self, subject: &Subject) -> Result<Verdict> {
            if self.tripwire.as_ref().is_some_and(|cue| subject.text.contains(cue)) {
                return Ok(Verdict::tripwire());
            }
            let found = self.redact.iter().flat_map(|cue| subject.text.match_indices(cue));
            Ok(Verdict::redact(found.map(|(at, cue)| Finding::new(at..at + cue.len(), "FOUND"))))
        }
    }

    #[test]
    fn cuts_are_those_of_the_other_sdks() {
        // Read at run time, since the SDK is copied into projects without this file.
        let file = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../stream-cuts.json"));
        let mut file: crate::Value = serde_json::from_slice(&file.unwrap()).unwrap();
        for case in serde_json::from_value::<Vec<Case>>(file["cases"].take()).unwrap() {
            let text = format!("{}{}", case.settled, case.held);
            let (verdict, settled) = check_partial(&case, &text.as_str().into()).unwrap();
            assert_eq!(text[..settled], case.settled, "{}", case.name);
            assert_eq!(
                verdict,
                case.check(&case.settled.as_str().into()).unwrap(),
                "{}",
                case.name
            );
        }
    }

    /// Cannot decide on anything after an opening bracket.
    struct Bracket;

    impl Guardrail for Bracket {
        type Config = NoConfig;

        fn new(_: NoConfig) -> Result<Self> {
            Ok(Self)
        }

        fn reach(&self) -> Option<usize> {
            Some(1)
        }

        fn undecided_from(&self, subject: &Subject) -> Option<usize> {
            subject.text.find('(')
        }

        fn check(&self, _: &Subject) -> Result<Verdict> {
            Ok(Verdict::allow())
        }
    }

    #[test]
    fn an_undecided_end_is_held_beyond_reach() {
        let settled = |text| check_partial(&Bracket, &Subject::from(text)).unwrap().1;
        assert_eq!(settled("one two(three four five six"), "one ".len());
        assert_eq!(settled("(one two three four"), 0);
    }
}
