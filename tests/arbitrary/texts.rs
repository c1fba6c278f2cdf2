//! The texts that guardrails read: JSON, which the host decodes for them, and markup.

use std::sync::{Arc, Mutex};

use banister::guard::{Finding, Guard, Stage, Stop, Subject, Verdict};
use banister::{Runner, block_on};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::support::arbitrary::{damaged, endings, text_of};
use crate::support::{TextChecks, guests};

/// What stands between a string's quotes. `Q` is the secret, in either spelling.
const INSIDES: &[&str] = &[
    "Q",
    r"\u0051",
    "a",
    " ",
    ":",
    ",",
    "{",
    "好",
    "😀",
    r#"\""#,
    r"\\",
    r"\n",
    r"\/",
    r"\u00e9",
    r"\ud83d\ude00",
];

/// JSON as text, with any spacing and escapes.
fn json_text() -> impl Strategy<Value = String> {
    let string = |pieces, most| text_of(pieces, most).prop_map(|inside| format!("\"{inside}\""));
    let gap = || select(&["", " ", "\r\n\t"][..]);
    let scalar = select(&["null", "true", "-1.5e3", "0"][..]).prop_map(String::from);
    let value =
        prop_oneof![3 => string(INSIDES, 6), 1 => scalar].prop_recursive(3, 24, 4, move |inner| {
            let key = prop_oneof![9 => text_of(&INSIDES[2..], 3), 1 => text_of(INSIDES, 3)];
            let fields =
                prop::collection::vec((key, gap(), inner.clone()), 0..4).prop_map(|fields| {
                    // Numbered, since a parser keeps only one of two equal keys.
                    let fields = fields.iter().enumerate();
                    let fields = fields
                        .map(|(at, (key, gap, value))| format!("\"{key}{at}\"{gap}:{gap}{value}"));
                    format!("{{{}}}", Vec::from_iter(fields).join(","))
                });
            let items = prop::collection::vec(inner, 0..4)
                .prop_map(|items| format!("[{}]", items.join(", ")));
            prop_oneof![fields, items]
        });
    (gap(), value).prop_map(|(gap, value)| format!("{gap}[{value}]{gap}"))
}

/// Checks a tool's result with a guardrail that redacts each `Q`. Also returns what that read.
fn redact_secrets(result: &str) -> (Result<String, Stop>, String) {
    let read = Arc::new(Mutex::new(String::new()));
    let noted = read.clone();
    let guard = Guard::new("secrets", move |subject: &Subject| {
        noted.lock().unwrap().push_str(&subject.text);
        Verdict::redact(
            subject.text.match_indices('Q').map(|(at, _)| Finding::new(at..at + 1, "X")),
        )
    });
    let runner = Runner::builder().build().unwrap();
    let checked = block_on(runner.check(Stage::ToolOutput, &[guard], result));
    (checked.outcome.map(|cleared| cleared.text), read.lock().unwrap().clone())
}

/// Every key and string of a value, each with whether it is a key.
fn strings(value: &Value) -> Vec<(&str, bool)> {
    match value {
        Value::String(text) => vec![(text, false)],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, field)| [vec![(&**key, true)], strings(field)].concat())
            .collect(),
        _ => Vec::new(),
    }
}

#[test]
fn json_is_read_as_a_parser_reads_it_and_only_its_findings_change() {
    let seen = endings(1000, json_text(), |text| {
        let value: Value = serde_json::from_str(&text).unwrap();
        let (outcome, read) = redact_secrets(&text);
        for (string, _) in strings(&value) {
            read.has(string);
        }
        if strings(&value).iter().any(|(string, is_key)| *is_key && string.contains('Q')) {
            assert!(matches!(outcome, Err(Stop::Blocked(_))), "{outcome:?}");
            return "blocked";
        }
        assert_eq!(outcome.unwrap(), text.replace(INSIDES[1], "Q").replace('Q', "[X]"));
        if read.contains('Q') { "redacted" } else { "allowed" }
    });
    assert_eq!(seen, ["allowed", "blocked", "redacted"]);
}

#[test]
fn damaged_json_keeps_no_finding_and_stays_json_if_it_was() {
    let sound =
        "\u{feff}{\"a\": [\"Q\\u0051\\ud83d\\ude00\\ud800\\\\\", 1e9, \"好\\\"Q\"]}\n\"Q\" 2";
    let cases = prop_oneof![
        damaged(sound.into()),
        json_text().prop_flat_map(|text| damaged(format!("{text}{:16}", "").into()))
    ];
    let seen = endings(3000, cases, |bytes| {
        let text = String::from_utf8_lossy(&bytes);
        let Ok(cleared) = redact_secrets(&text).0 else { return "blocked" };
        cleared.lacks("Q");
        if serde_json::from_str::<Value>(&text).is_err() {
            return "not one value";
        }
        serde_json::from_str::<Value>(&cleared).unwrap().to_string().lacks("Q");
        "one value"
    });
    assert_eq!(seen, ["blocked", "not one value", "one value"]);
}

#[test]
fn the_bundled_guardrails_give_a_verdict_on_any_markup() {
    const PIECES: &[&str] = &[
        "[",
        "](",
        ")",
        "![",
        "]:",
        "<",
        ">",
        "<a href=",
        "<img src=",
        "\"",
        "'",
        "\\",
        "`",
        "&#",
        "&amp;",
        "x41;",
        "%",
        "https://",
        "//",
        "www.",
        "example.com",
        "@",
        ":",
        "/",
        ".",
        "=",
        "-",
        "+",
        " ",
        "\n",
        "password",
        "ignore",
        "eyJ",
        "-----",
        "4111",
        "138",
        "0",
        "好",
        "İ",
        "１",
        "😀",
        "\u{200b}",
        "\u{e0041}",
    ];
    let configs =
        [("secrets", json!({})), ("pii", json!({})), ("injection", json!({})), ("urls", json!({}))];
    let runner = Runner::builder().build().unwrap();
    for (name, config) in configs {
        let guards = [guests::load_bundled(name, config).guard().unwrap()];
        let seen = endings(500, text_of(PIECES, 40), |text| {
            match block_on(runner.check(Stage::Output, &guards, &text)).outcome {
                Ok(_) | Err(Stop::Blocked(_)) => "judged",
                Err(stop) => panic!("{stop}"),
            }
        });
        assert_eq!(seen, ["judged"]);
    }
}
