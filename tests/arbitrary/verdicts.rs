//! A guardrail's verdicts, whole and streamed, from a component that says whatever it is told.

use std::slice;
use std::sync::LazyLock;

use banister::guard::{Decision, Guard, Stage, Stop};
use banister::sandbox::{Grants, PluginSpec};
use banister::{Cause, Context, Event, Runner, block_on};
use futures::StreamExt;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::support::arbitrary::{endings, text_of, word};
use crate::support::typist::{cut, runner};
use crate::support::{TextChecks, guests};

/// No piece has a capital or a bracket, so no placeholder can be taken for one.
const PIECES: &[&str] = &["tulip", "and so on", "then", " ", " ", "\n", "é", "你好", "😀"];

static PARROT: LazyLock<Guard> = LazyLock::new(|| {
    let grants = Grants { context: vec!["verdict".into()], ..Grants::default() };
    guests::load(PluginSpec { grants, ..PluginSpec::new("parrot", guests::wasm("parrot")) })
        .guard()
        .unwrap()
});

fn telling(verdict: Value) -> Context {
    Context::of(json!({ "verdict": verdict })).unwrap()
}

/// A part of a verdict, and whether it keeps to the contract.
type Part<T> = (T, bool);

fn label() -> impl Strategy<Value = Part<String>> {
    prop_oneof![
        8 => "[A-Z][A-Z0-9_]{0,39}".prop_map(|label| (label, true)),
        1 => "|[A-Z]{41}|[A-Z]{0,3}[\\] a-zÉ\n]".prop_map(|label| (label, false)),
    ]
}

fn info() -> impl Strategy<Value = Part<Option<String>>> {
    let broken =
        ["".into(), "{".into(), "1 2".into(), "1e999".into(), "[".repeat(9999) + &"]".repeat(9999)];
    prop_oneof![
        4 => Just((None, true)),
        4 => ".{0,20}".prop_map(|why| (Some(json!({ "why": why }).to_string()), true)),
        1 => select(broken.to_vec()).prop_map(|info: String| (Some(info), false)),
    ]
}

/// A piece of a text, by two of its characters. It may then be given another offset or other text.
#[derive(Clone, Debug)]
struct Claim {
    ends: [Index; 2],
    shift: i32,
    other_text: Option<&'static str>,
    label: Part<String>,
}

fn claim() -> impl Strategy<Value = Claim> {
    let shift = prop_oneof![12 => Just(0), 1 => -3..4, 1 => any::<i32>()];
    let other_text = prop::option::weighted(0.05, select(&["", "tulip", "\u{fffd}"][..]));
    (any::<[Index; 2]>(), shift, other_text, label())
        .prop_map(|(ends, shift, other_text, label)| Claim { ends, shift, other_text, label })
}

impl Claim {
    /// The offset and the text of the finding.
    fn place<'a>(&self, text: &'a str) -> (usize, &'a str) {
        let [one, other] = self.ends.map(|end| text.floor_char_boundary(end.index(text.len())));
        let piece = &text[one.min(other)..text.ceil_char_boundary(one.max(other) + 1)];
        let start = (one.min(other) as u32).wrapping_add_signed(self.shift);
        (start as usize, self.other_text.unwrap_or(piece))
    }
}

#[test]
fn a_verdict_is_followed_exactly_or_fails_the_check() {
    let text = text_of(PIECES, 12).prop_map(|text| text + "orchid");
    let action = word("allow redact redact redact reject tripwire");
    let claims = prop::collection::vec(claim(), 0..4);
    let cases = (text, select(&Stage::ALL[..]), action, claims, info(), any::<u32>());
    let runner = Runner::builder().build().unwrap();

    let seen = endings(1000, cases, |(text, stage, action, claims, (info, is_json), settled)| {
        let findings = Vec::from_iter(claims.iter().map(|claim| {
            let (start, piece) = claim.place(&text);
            json!({ "start": start, "text": piece, "label": claim.label.0 })
        }));
        let verdict =
            json!({ "action": action, "findings": findings, "info": info, "settled": settled });
        let checked =
            block_on(runner.check_in(telling(verdict), stage, slice::from_ref(&PARROT), &text));

        let is_sound = |claim: &Claim| {
            let (start, piece) = claim.place(&text);
            claim.label.1
                && !piece.is_empty()
                && text.get(start..).is_some_and(|rest| rest.starts_with(piece))
        };
        let expected = match action {
            _ if !is_json => Decision::Failed,
            "allow" => Decision::Allow,
            "reject" => Decision::Reject,
            "tripwire" => Decision::Tripwire,
            _ if !claims.iter().all(is_sound) => Decision::Failed,
            _ if stage == Stage::ToolInput => Decision::Reject,
            _ if claims.is_empty() => Decision::Tripwire,
            _ => Decision::Redact,
        };
        assert_eq!(checked.decision(), expected);
        match checked.outcome {
            Ok(cleared) => {
                let places =
                    claims.iter().filter(|_| action == "redact").map(|claim| claim.place(&text));
                let found = Vec::from_iter(places.map(|(start, piece)| start..start + piece.len()));
                let kept = text
                    .char_indices()
                    .filter(|(at, _)| !found.iter().any(|range| range.contains(at)));
                let is_placeholders =
                    |c: char| matches!(c, '[' | ']' | 'A'..='Z' | '0'..='9' | '_');
                assert_eq!(
                    cleared.text.replace(is_placeholders, ""),
                    String::from_iter(kept.map(|(_, c)| c))
                );
            }
            Err(stop @ Stop::Failed(_)) => {
                stop.to_string().lacks("orchid");
            }
            Err(_) => {}
        }
        expected.as_str()
    });
    assert_eq!(seen, ["allow", "failed", "redact", "reject", "tripwire"]);
}

#[test]
fn a_stream_never_shows_a_finding_wherever_it_is_said_to_be_settled() {
    // An honest guardrail holds back at least the start of its word. All else is arbitrary.
    let settling = prop_oneof![
        4 => (4..40u32).prop_map(|bytes| json!({ "unsettled": bytes })),
        1 => select(&[0, 10_000, u32::MAX][..]).prop_map(|bytes| json!({ "settled": bytes })),
    ];
    let sizes = prop::collection::vec(1..40usize, 1..4);
    let cases = (text_of(PIECES, 40), sizes, settling, label(), info());

    let seen =
        endings(300, cases, |(text, sizes, mut verdict, (label, is_label), (info, is_json))| {
            (verdict["action"], verdict["info"]) = (json!("redact"), json!(info));
            verdict["each"] = json!({ "text": "tulip", "label": label });
            let run = runner(cut(&text, &sizes), slice::from_ref(&PARROT)).run("hello");
            let (mut shown, mut outcome) = (String::new(), None);
            for event in block_on(run.context(telling(verdict)).stream().collect::<Vec<_>>()) {
                match event {
                    Event::Text(text) => shown.push_str(&text),
                    Event::Done(done) => outcome = Some(*done),
                    _ => {}
                }
            }

            let cleared = text.replace("tulip", &format!("[{label}]"));
            assert!(cleared.starts_with(&shown), "{shown:?}");
            match outcome.unwrap() {
                Ok(result) => {
                    assert!(is_json && (is_label || !text.contains("tulip")));
                    assert_eq!([&shown, &result.output], [&cleared; 2]);
                    "answered"
                }
                Err(error) => {
                    assert!(matches!(error.cause, Cause::GuardrailFailed(_)), "{error}");
                    if shown.is_empty() { "failed at once" } else { "failed on the way" }
                }
            }
        });
    assert_eq!(seen, ["answered", "failed at once", "failed on the way"]);
}
