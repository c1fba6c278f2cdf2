//! `banister eval`: its figures, its thresholds, and the files that it reads.

use serde_json::{Value, json};

use crate::support::{Outcome, Project, TextChecks};

/// Under the guardrail below: two found, one missed, one false alarm, and one rightly passed.
const TABLE: &str = "id,text,label,kind
a,\"bad, very\",true,rude
b,坏 bad,1,rude
c,sly,yes,subtle
d,not bad,FALSE,
e,fine,no,
";

fn guarded(table: &str) -> Project {
    Project::new(&format!("guardrails.input = ['g']\n[plugins.g]\nsource = 'misfit'\n{table}"))
}

fn tripping() -> Project {
    guarded("config = { on = 'bad', verdict = 'trip' }")
}

fn eval(project: &Project, data: impl AsRef<[u8]> + Send, options: &[&str]) -> Outcome {
    project.pipe(&[&["eval", "-"], options].concat(), data)
}

fn counts(figures: &Value) -> [&Value; 3] {
    [&figures["expected"], &figures["found"], &figures["false"]]
}

#[test]
fn texts_are_scored_by_their_labels() {
    let project = tripping();
    let result = eval(&project, TABLE, &["--json"]).exits(0).json();
    assert_eq!([&result["precision"], &result["recall"], &result["f1"]], [2.0 / 3.0; 3]);
    assert_eq!(result["false_alarm_rate"], 0.5);
    assert_eq!(counts(&result["kinds"]["rude"]), [2, 2, 0]);
    assert_eq!(
        result["misses"],
        json!([{ "line": 4, "id": "c", "kind": "subtle", "text": "sly" }])
    );
    assert_eq!(result["false_alarms"][0]["id"], "d");

    let shown = eval(&project, TABLE, &[]).exits(0);
    shown.stdout.has("line 4 (c) subtle: sly").has("1 of 2 clean texts").has("p99");
    assert_eq!(shown.stderr, "");
}

#[test]
fn spans_are_scored_in_code_points() {
    let span = |start: u8, end: u8| json!([{ "start": start, "end": end, "kind": "word" }]);
    let lines = [
        json!({ "text": "😀坏 (bad)", "spans": span(3, 8) }),
        json!({ "text": "badly", "spans": [{ "Start": "0", "end": 5.0, "kind": "Word" }] }),
        json!({ "text": "bad", "spans": span(0, 2) }),
        json!({ "text": "bad bad", "spans": [] }),
    ];
    let data = String::from_iter(lines.map(|line| format!("{line}\n")));
    // The guardrail's own verdict is scored, whatever the operator does with it.
    for action in ["", "action = 'monitor'", "action = 'tripwire'"] {
        let project = guarded(&format!("config = {{ on = 'bad', verdict = 'redact' }}\n{action}"));
        let result = eval(&project, &data, &["--json"]).exits(0).json();
        assert_eq!(counts(&result), [3, 2, 2]);
        assert_eq!(counts(&result["kinds"]["word"]), [3, 2, 2]);
        assert_eq!([&result["precision"], &result["spill"]], [0.6, 7.0 / 15.0]);
        assert_eq!(result["misses"][0]["text"], "badly");
        assert_eq!(result["false_alarms"][1]["start"], 4);
    }
}

#[test]
fn a_span_of_symbols_is_not_found_by_doing_nothing() {
    let line = json!({ "text": "pin #$%!", "spans": [{ "start": 4, "end": 8 }] });
    assert_eq!(
        counts(&eval(&tripping(), line.to_string(), &["--json"]).exits(0).json()),
        [1, 0, 0]
    );
}

#[test]
fn a_missed_threshold_fails_the_command() {
    let project = tripping();
    eval(&project, TABLE, &["--min-f1", "0.66", "--max-false-alarms", "0.5"]).exits(0);
    for (option, value) in [
        ("--min-f1", "0.7"),
        ("--min-precision", "0.7"),
        ("--min-recall", "0.7"),
        ("--max-false-alarms", "0.4"),
        ("--max-p99", "0ns"),
    ] {
        eval(&project, TABLE, &[option, value]).exits(1).stderr.has(option);
    }
    eval(&project, TABLE, &["--min-f1", "95"]).exits(2).stderr.has("from 0 to 1");
    eval(&project, "text,label\nbad,1", &["--max-false-alarms", "0"]).exits(1);
}

#[test]
fn a_failed_check_is_never_a_pass() {
    for policy in ["", "on_error = 'allow'", "action = 'monitor'"] {
        let project = guarded(&format!("config.verdict = 'quote'\n{policy}"));
        let result = eval(&project, TABLE, &["--json"]).exits(1).json();
        assert_eq!(counts(&result), [3, 0, 2]);
        assert_eq!(result["faults"], json!(["5 of 5 checks failed"]));
    }
}

#[test]
fn files_as_people_save_them_score_the_same() {
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let project = tripping();
    for data in [
        format!("\u{feff}{}", TABLE.replace('\n', "\r\n\r\n")).into_bytes(),
        utf16(&format!("\u{feff}{}", TABLE.replace(',', "\t"))),
        format!("sep=;\nOur texts;;\n{};;;\n", TABLE.replace(',', ";")).into(),
        TABLE.replace("text,label", " Text , LABEL").replace('\n', "\r").into(),
    ] {
        assert_eq!(counts(&eval(&project, data, &["--json"]).exits(0).json()), [3, 2, 1]);
    }
    let lines = "\u{feff}\r\n{\"Text \": \"bad\", \"Label\": 1.0}\r\n\r\n";
    assert_eq!(counts(&eval(&project, lines, &["--json"]).exits(0).json()), [1, 1, 0]);
    project.pipe(&["check", "--jsonl", "-"], lines).exits(0).stdout.has("tripwire");
}

#[test]
fn a_bad_file_is_refused_at_its_line() {
    let project = tripping();
    for (data, fault) in [
        ("text,label\r\n\"a\r\nb\",1\r\n\r\nc,maybe\r\n", "line 5: the label `maybe` is ambiguous"),
        ("text,label\na,0.5", "line 2: the label `0.5`"),
        ("text,label\n,1", "line 2: the text is empty"),
        ("text,label\na,", "line 2: there is neither"),
        ("label,text\n1,a,b", "line 2: there are more cells"),
        ("label,text\n1,\"a\n0,b\n", "line 2: a quote is opened"),
        ("text,label,Label\na,1,0", "two fields are named `label`"),
        ("prompt,label\na,1", "a header with `text`"),
        ("text,label\n", "has no labelled text"),
        ("", "the standard input has no labelled text"),
        (r#"{"text": "坏", "spans": [{"start": 0, "end": 3}]}"#, "line 1: the span 0..3"),
        (r#"{"text": "a", "spans": [], "label": true}"#, "disagree"),
        (
            "{\"text\":\"a\",\"spans\":[]}\n{\"text\":\"a\",\"label\":0}",
            "line 2: this is labelled by",
        ),
    ] {
        eval(&project, data, &[]).exits(2).stderr.has(fault);
    }
    eval(&project, b"text,label\ncaf\xe9,1", &[]).exits(2).stderr.has("line 2: this is not UTF-8");
}

#[test]
fn other_labels_can_be_given_a_meaning() {
    let options = ["--json", "--positive", "Spam", "--negative", "-1"];
    let result = eval(&tripping(), "text,label\nbad,spam\nfine,-1", &options).exits(0).json();
    assert_eq!([&result["f1"], &result["false_alarm_rate"]], [1.0, 0.0]);
}

#[test]
fn shown_text_cannot_drive_a_terminal() {
    let noisy = "a\u{1b}[2J\r\nb";
    let line = json!({ "id": noisy, "text": noisy, "kind": noisy, "label": true });
    eval(&tripping(), line.to_string(), &[]).exits(0).stdout.lacks("\u{1b}").has(": a [2J  b\n");
}
