//! Comparing what guardrails found with what they should have.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Range};
use std::time::Duration;

use banister::agent::{Checked, RedactedSpan};
use banister::guard::{Decision, Stop};
use banister::text::excerpt;
use serde::Serialize;
use serde_json::Value;

use super::labelled::{Example, Truth};

/// Characters of a text that a mistake shows.
const EXCERPT: usize = 80;

/// What the guardrails made of one text.
pub enum Prediction {
    /// The withheld spans, in order and without overlap. A block withholds the whole text.
    Withheld(Vec<RedactedSpan>),
    Failed(String),
}

impl Prediction {
    pub fn new(text: &str, checked: &Checked) -> Self {
        // Under `on_error = "allow"`, the outcome alone looks like a pass.
        let failure = checked.guardrails.iter().find(|report| report.action == Decision::Failed);
        match (&checked.outcome, failure) {
            (_, Some(report)) => Self::Failed(report.to_string()),
            (Ok(_), _) => Self::Withheld(checked.spans(text)),
            (Err(Stop::Blocked(report)), _) => Self::Withheld(vec![whole(text, &report.guardrail)]),
            (Err(stop), _) => Self::Failed(stop.to_string()),
        }
    }
}

fn whole(text: &str, kind: &str) -> RedactedSpan {
    RedactedSpan { start: 0, end: text.chars().count(), kind: kind.into() }
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// How many items should be found, and how many of them were.
    pub expected: usize,
    pub found: usize,
    /// Findings that touch something expected, and those that do not.
    pub right: usize,
    pub wrong: usize,
}

impl Tally {
    pub fn precision(self) -> f64 {
        ratio(self.right, self.right + self.wrong)
    }

    pub fn recall(self) -> f64 {
        ratio(self.found, self.expected)
    }

    /// Uses integers until the final division, so that an F1 exactly at a threshold meets it.
    pub fn f1(self) -> f64 {
        let Self { expected, found, right, wrong } = self;
        ratio(2 * right * found, right * expected + found * (right + wrong))
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.expected += other.expected;
        self.found += other.found;
        self.right += other.right;
        self.wrong += other.wrong;
    }
}

fn ratio(part: usize, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

#[derive(Serialize)]
pub struct Mistake {
    pub line: usize,
    pub id: Option<Value>,
    pub kind: Option<String>,
    #[serde(flatten)]
    pub place: Option<Range<usize>>,
    /// The start of the text or the span, or why a check failed, on one printable line.
    pub text: String,
}

impl Mistake {
    fn new(
        example: &Example,
        kind: Option<&str>,
        place: Option<Range<usize>>,
        text: String,
    ) -> Self {
        Self { line: example.line, id: example.id.clone(), kind: kind.map(Into::into), place, text }
    }
}

#[derive(Default)]
pub struct Score {
    /// What the tallies count: `text` or `span`.
    pub unit: &'static str,
    pub overall: Tally,
    pub kinds: BTreeMap<String, Tally>,
    pub clean_texts: usize,
    pub clean_flagged: usize,
    pub misses: Vec<Mistake>,
    pub false_alarms: Vec<Mistake>,
    pub failures: Vec<Mistake>,
    /// Letters and digits in findings, and those of them that are outside every expected span.
    marked: usize,
    spilled: usize,
    times: Vec<Duration>,
}

impl Score {
    pub fn add(&mut self, example: &Example, answer: Prediction, time: Duration) {
        let is_clean = example.truth.is_clean();
        let findings = match answer {
            Prediction::Withheld(findings) => findings,
            // A failed check counts as the wrong answer: a false alarm on a clean text, or else a
            // miss.
            Prediction::Failed(cause) => {
                self.failures.push(Mistake::new(example, None, None, excerpt(&cause, usize::MAX)));
                Vec::from_iter(is_clean.then(|| whole(&example.text, "failed")))
            }
        };
        self.unit = example.truth.unit();
        self.times.push(time);
        self.clean_texts += usize::from(is_clean);
        self.clean_flagged += usize::from(is_clean && !findings.is_empty());
        match &example.truth {
            Truth::Text { kind, .. } => {
                self.add_text(example, kind.as_deref(), !findings.is_empty())
            }
            Truth::Spans(expected) => self.add_spans(example, expected, &findings),
        }
    }

    fn add_text(&mut self, example: &Example, kind: Option<&str>, is_flagged: bool) {
        let should_flag = !example.truth.is_clean();
        let found = usize::from(should_flag && is_flagged);
        let wrong = usize::from(is_flagged) - found;
        self.count(kind, Tally { expected: should_flag.into(), found, right: found, wrong });
        if should_flag != is_flagged {
            let list = if should_flag { &mut self.misses } else { &mut self.false_alarms };
            list.push(Mistake::new(example, kind, None, excerpt(&example.text, EXCERPT)));
        }
    }

    /// A span is found when findings touch it and cover all its letters and digits. A finding is wrong when it
    /// touches no span. Kinds need not match: a right finding counts under the span's.
    fn add_spans(
        &mut self,
        example: &Example,
        expected: &[RedactedSpan],
        findings: &[RedactedSpan],
    ) {
        let characters = Vec::from_iter(example.text.chars());
        let (is_wanted, is_covered) =
            (mask(expected, characters.len()), mask(findings, characters.len()));
        let mistake = |span: &RedactedSpan| {
            let start = characters[span.start..span.end].iter().take(EXCERPT + 1);
            let text = excerpt(&String::from_iter(start), EXCERPT);
            Mistake::new(example, Some(&span.kind), Some(span.start..span.end), text)
        };

        let mut touched = vec![None; findings.len()];
        for span in expected {
            let first = findings.partition_point(|finding| finding.end <= span.start);
            let end = findings.partition_point(|finding| finding.start < span.end);
            let is_found = first < end
                && (span.start..span.end)
                    .all(|at| is_covered[at] || !characters[at].is_alphanumeric());
            let tally = Tally { expected: 1, found: is_found.into(), ..Tally::default() };
            self.count(Some(&span.kind), tally);
            self.misses.extend((!is_found).then(|| mistake(span)));
            for kind in &mut touched[first..end] {
                kind.get_or_insert(span.kind.as_str());
            }
        }
        for (finding, kind) in findings.iter().zip(touched) {
            let (right, wrong) = (kind.is_some().into(), kind.is_none().into());
            self.count(kind.or(Some(&finding.kind)), Tally { right, wrong, ..Tally::default() });
            self.false_alarms.extend(kind.is_none().then(|| mistake(finding)));
        }
        for (at, character) in characters.iter().enumerate() {
            let is_marked = is_covered[at] && character.is_alphanumeric();
            self.marked += usize::from(is_marked);
            self.spilled += usize::from(is_marked && !is_wanted[at]);
        }
    }

    fn count(&mut self, kind: Option<&str>, tally: Tally) {
        self.overall += tally;
        if let Some(kind) = kind {
            // Ignore case, so that the file's `email` and a guardrail's `EMAIL` share a row.
            *self.kinds.entry(kind.to_lowercase()).or_default() += tally;
        }
    }

    pub fn texts(&self) -> usize {
        self.times.len()
    }

    pub fn false_alarm_rate(&self) -> f64 {
        ratio(self.clean_flagged, self.clean_texts)
    }

    /// The share of flagged letters and digits outside every expected span. It exposes findings
    /// that are too wide, which precision alone would reward.
    pub fn spill(&self) -> Option<f64> {
        (self.unit == "span").then(|| ratio(self.spilled, self.marked))
    }

    /// A percentile of the checks' times, by nearest rank.
    pub fn latency(&self, percent: usize) -> Duration {
        let rank = (self.times.len() * percent).div_ceil(100);
        *self.times.clone().select_nth_unstable(rank - 1).1
    }
}

/// For each code point, whether a span holds it.
fn mask(spans: &[RedactedSpan], length: usize) -> Vec<bool> {
    let mut mask = vec![false; length];
    spans.iter().for_each(|span| mask[span.start..span.end].fill(true));
    mask
}
