//! Answers that stream through their guardrails.

use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use banister::guard::{Guard, Guardrail, Subject, Traits, Verdict};
use banister::{Call, Event, Runner, block_on};
use futures::StreamExt;
use proptest::prelude::*;
use serde_json::json;

use crate::support::arbitrary::seeded;
use crate::support::typist::{cut, runner};
use crate::support::{Project, Running, TextChecks, api_key, guests, say};

const LONG_START: &str = "Write to ada.l@example.com or call 138 0013 8000 and then we shall see what else \
    there may be to do about all of this ";

#[test]
fn text_is_shown_before_the_model_is_done() {
    let config = "agents.a.guardrails.output = ['pii', 'secrets', 'watch']
        plugins.watch = { source = 'misfit', action = 'monitor' }";
    let project = Project::new(config).replies([say(LONG_START).hanging()]);
    let mut child = Running::start(&mut project.command(&["run", "hello"]));
    let expected = "Write to [EMAIL] or call [PHONE] and";
    let mut shown = vec![0; expected.len()];
    child.stdout.as_mut().unwrap().read_exact(&mut shown).unwrap();
    drop(child);
    assert_eq!(String::from_utf8(shown).unwrap(), expected);
}

#[test]
fn one_guardrail_that_cannot_stream_holds_all_the_text() {
    let config = "agents.a.guardrails.output = ['pii', 'g']
        plugins.g = { source = 'misfit', config = { on = 'orchid', verdict = 'trip' } }";
    let project = Project::new(config).replies([say(&format!("{LONG_START} orchid"))]);
    assert_eq!(project.run(&["run", "hello"]).exits(3).stdout, "");
}

#[test]
fn a_trip_in_a_stream_ends_it_before_the_cause() {
    let config = "agents.a.guardrails.output = ['pii']\nplugins.pii.action = 'tripwire'";
    let project = Project::new(config).replies([say(LONG_START).hanging()]);
    project.run(&["run", "hello"]).exits(3).shown().has("(EMAIL").lacks("ada");
}

fn streamed(runner: &Runner) -> Vec<String> {
    let text = |event| async move { if let Event::Text(text) = event { Some(text) } else { None } };
    block_on(runner.run("hello").stream().filter_map(text).collect())
}

/// A block of 3 KB in which every line holds `Zq`, as nothing else here does.
fn private_key() -> String {
    let line = |number: usize| format!("Zq{}\n", &api_key()[3..].repeat(3)[number % 40..][..62]);
    let lines = String::from_iter((0..47).map(line));
    format!("-----BEGIN {0}-----\n{lines}-----END {0}-----", "RSA PRIVATE KEY")
}

fn answers() -> impl Strategy<Value = String> {
    let findings = [
        "ada@example.com",
        "bob@example.org",
        "138 0013 8000",
        "4111 1111 1111 1111",
        "Project Orchid",
    ];
    let others = [
        "the",
        "order 202401150042",
        "call",
        "请联系",
        "[EMAIL]",
        "[WORD_2]",
        "😀",
        "tulip",
        "and so on",
    ];
    let pieces =
        Vec::from_iter(findings.into_iter().chain(others).map(String::from).chain([api_key()]));
    let piece = prop_oneof![30 => proptest::sample::select(pieces), 1 => Just(private_key())];
    let separated = (piece, proptest::sample::select(&[" ", " ", ". ", "\n", "，"][..]));
    proptest::collection::vec(separated.prop_map(|(piece, gap)| piece + gap), 0..40)
        .prop_map(|pieces| pieces.concat())
}

/// Two groups, which both give the label `WORD`.
static GUARDS: LazyLock<Vec<Guard>> = LazyLock::new(|| {
    let plugins = [
        guests::load_bundled("pii", json!({})),
        guests::load_bundled("secrets", json!({})),
        guests::load_bundled(
            "patterns",
            json!({ "keywords": ["project orchid"], "label": "WORD" }),
        ),
        guests::load(guests::misfit(
            json!({ "incremental": true, "on": "tulip", "verdict": "redact" }),
        )),
    ];
    plugins.iter().map(|plugin| plugin.guard().unwrap()).collect()
});

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn any_cutting_gives_the_unstreamed_text(text in answers(), sizes in proptest::collection::vec(1..40usize, 1..6)) {
        let runner = runner(cut(&text, &sizes), &GUARDS);
        let shown = streamed(&runner).concat();
        prop_assert_eq!(&shown, &runner.run("hello").wait().unwrap().output);
        shown.lacks("Zq").lacks("@example").lacks("Orchid").lacks("tulip").lacks(&api_key()[..12]);
    }
}

/// Counts what a guardrail is made to read.
struct Counted {
    calls: Arc<AtomicUsize>,
    bytes: Arc<AtomicUsize>,
    settles: bool,
}

#[async_trait]
impl Guardrail for Counted {
    async fn check(&self, subject: &Subject, _: &Call) -> anyhow::Result<Verdict> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        self.bytes.fetch_add(subject.text.len(), Ordering::Relaxed);
        Ok(Verdict {
            settled: if self.settles { subject.text.len() } else { 0 },
            ..Verdict::allow()
        })
    }

    fn traits(&self) -> Traits {
        Traits { incremental: true, ..Traits::default() }
    }
}

#[test]
fn the_work_is_linear_and_not_a_call_for_each_token() {
    const TOKENS: usize = 20_000;
    for settles in [true, false] {
        let (calls, bytes) = (Arc::default(), Arc::default());
        let guard = Guard::new(
            "counted",
            Counted { calls: Arc::clone(&calls), bytes: Arc::clone(&bytes), settles },
        );
        let pieces = streamed(&runner(vec!["abc ".into(); TOKENS], &[guard]));

        assert_eq!(pieces.concat(), "abc ".repeat(TOKENS));
        assert_eq!(pieces.len() > 1, settles);
        assert!(calls.load(Ordering::Relaxed) < TOKENS / 5);
        assert!(bytes.load(Ordering::Relaxed) < 7 * 4 * TOKENS);
    }
}
