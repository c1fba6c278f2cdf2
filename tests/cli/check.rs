//! `banister check`

use serde_json::{Value, json};

use crate::support::{Project, TextChecks, api_key, say};

#[test]
fn it_needs_no_configuration() {
    let project = Project::empty();
    assert_eq!(
        project.run(&["check", "--guardrail", "pii", "打13800138000吧"]).exits(0).stdout,
        "打[PHONE]吧\n"
    );
    assert_eq!(
        project.pipe(&["check"], format!("a\r\n{}\r\n", api_key())).exits(0).stdout,
        "a\r\n[OPENAI_API_KEY]\r\n"
    );
    project.run(&["check", "--guardrail", "pi", "x"]).exits(2).stderr.has("did you mean `pii`?");
}

#[test]
fn it_takes_the_configured_guardrails_and_needs_no_key() {
    let config = "guardrails.output = ['pii']
        agents.a.guardrails.output = ['banned']
        models.default = { api = 'openai-chat', name = 'any' }
        plugins.banned = { source = 'patterns', action = 'tripwire', config.keywords = ['Project Orchid'] }";
    let project = Project::empty().file("banister.toml", config);
    assert_eq!(
        project.run(&["check", "--stage", "output", "ada@example.com"]).exits(0).stdout,
        "[EMAIL]\n"
    );

    let outcome =
        project.run(&["check", "--stage", "output", "--json", "ＰＲＯＪＥＣＴ  orchid"]).exits(3);
    let result = outcome.json();
    assert_eq!([&result["action"], &result["blocked_by"]["guardrail"]], ["tripwire", "banned"]);
    outcome.shown().lacks("orchid");
}

#[test]
fn a_judge_runs_its_agent() {
    let config = "agents.b.model = 'small'
        plugins.j = { source = 'judge', allow.agents = ['b'], config = { agent = 'b', trip_when = 'bad', message = 'No.' } }";
    let project = Project::new(config).small_replies([say(r#"{"bad": true}"#)]);
    assert_eq!(project.run(&["check", "--guardrail", "j", "x"]).exits(3).stdout, "No.\n");
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn spans_count_code_points_of_the_original() {
    let records = [
        json!({ "id": "a", "text": "😀邮箱ada@example.com" }),
        json!({ "id": 2, "text": r#"{"to":"\nada\u0040example.com"}"# }),
    ];
    let project =
        Project::empty().file("in.jsonl", &format!("\u{feff}{}\r\n\r\n{}", records[0], records[1]));
    let found = lines(
        &project
            .run(&["check", "-g", "pii", "--stage", "tool_output", "--jsonl", "in.jsonl"])
            .exits(0)
            .stdout,
    );
    let span = |start, end| json!([{ "start": start, "end": end, "kind": "EMAIL" }]);
    assert_eq!(
        found[0],
        json!({ "id": "a", "action": "redact", "text": "😀邮箱[EMAIL]", "spans": span(3, 18) })
    );
    assert_eq!(
        found[1],
        json!({ "id": 2, "action": "redact", "text": r#"{"to":"\n[EMAIL]"}"#, "spans": span(9, 29) })
    );
}

#[test]
fn a_bad_line_is_named_and_the_rest_are_checked_in_order() {
    let line = |id| {
        if id == 150 {
            "\"ada@example.com\"\n".into()
        } else {
            format!("{}\n", json!({ "id": id, "text": "x" }))
        }
    };
    let outcome = Project::empty()
        .pipe(&["check", "-g", "pii", "--jsonl", "-"], String::from_iter((1..=300).map(line)))
        .exits(2);
    outcome.stderr.has("line 150").lacks("ada@");
    assert!(
        lines(&outcome.stdout)
            .iter()
            .map(|line| line["id"].as_u64().unwrap())
            .eq((1..=300).filter(|id| *id != 150))
    );
}

#[test]
fn an_array_is_refused_once_and_not_line_by_line() {
    let array = "[\n  {\"text\": \"x\"}\n]\n";
    let outcome = Project::empty().pipe(&["check", "-g", "pii", "--jsonl", "-"], array).exits(2);
    outcome.stderr.has("one object a line").lacks("line 2");
}

#[test]
fn text_up_to_the_limit_is_checked_and_more_is_refused() {
    let project = Project::empty();
    let addresses =
        String::from_iter((0..50_000).map(|number| format!("user{number}@example.com ")));
    assert!(
        project
            .pipe(&["check", "-g", "pii"], addresses)
            .exits(0)
            .stdout
            .ends_with("[EMAIL_50000] \n")
    );
    project.pipe(&["check", "-g", "pii"], "x".repeat((8 << 20) + 1)).exits(2).stderr.has("8 MiB");
}
