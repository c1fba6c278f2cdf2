//! Placeholders: how they are numbered, kept valid in JSON, and given back to a tool.

use banister::guard::{Finding, Guard, Stage, Subject, Verdict};
use banister::{Runner, block_on};
use serde_json::json;

use crate::support::{Project, TextChecks, act, api_key, guests, say};

fn as_sent(guardrails: &str, prompt: &str) -> String {
    let project = Project::new(&format!("agents.a = {{}}\n{guardrails}")).replies([say("Hi.")]);
    project.ask(prompt).exits(0);
    project.server.last()["messages"][0]["content"].as_str().unwrap().into()
}

#[test]
fn distinct_values_get_distinct_placeholders_that_are_not_taken() {
    let sent = as_sent(
        "guardrails.input = ['pii']",
        "a@example.com b@example.com a@example.com [EMAIL_2]",
    );
    assert_eq!(sent, "[EMAIL] [EMAIL_3] [EMAIL] [EMAIL_2]");
}

#[test]
fn two_finders_redact_one_text() {
    let sent = as_sent(
        "guardrails.input = ['pii', 'secrets']",
        &format!("密钥{}邮箱ada@example.com😀", api_key()),
    );
    assert_eq!(sent, "密钥[OPENAI_API_KEY]邮箱[EMAIL]😀");
}

#[test]
fn overlapping_findings_merge_under_the_longest_ones_label() {
    for confidential in [true, false] {
        let guardrails = format!(
            "guardrails.input = ['g', 'h']
            plugins.g = {{ source = 'misfit', config = {{ on = 'is', verdict = 'redact', confidential = {confidential} }} }}
            plugins.h = {{ source = 'patterns', config = {{ regex = ['s code \\w+'], label = 'CODE' }} }}"
        );
        let expected = if confidential { "it [CODE] now" } else { "it i[CODE] now" };
        assert_eq!(as_sent(&guardrails, "it is code orchid now"), expected);
    }
}

const PII_ON_RESULTS: &str = "agents.a = { tools = ['misfit'], guardrails.tool_output = ['pii'] }";

#[test]
fn a_json_result_stays_valid_and_otherwise_the_same() {
    let result = r#"{"id": 12345678901234567890123, "to": "\nada\u0040example.com", "to": "bob@example.org"}"#;
    let project = Project::new(PII_ON_RESULTS).replies([act("echo", result), say("Done.")]);
    project.ask("hello").exits(0);
    assert_eq!(
        project.server.results(),
        [r#"{"id": 12345678901234567890123, "to": "\n[EMAIL]", "to": "[EMAIL_2]"}"#]
    );
}

#[test]
fn a_json_key_or_number_blocks_instead() {
    for result in [r#"{"phone": 13800138000}"#, r#"{"ada@example.com": true}"#] {
        let project = Project::new(PII_ON_RESULTS).replies([act("echo", result), say("Done.")]);
        project.ask("hello").exits(3).stderr.has("cannot be redacted");
        assert_eq!(project.server.requests("main").len(), 1);
    }
}

#[test]
fn earlier_tool_traffic_in_the_input_is_redacted_too() {
    let arguments = r#"{"arg": "ada@example.com"}"#;
    let messages = json!([
        { "role": "assistant", "tool_calls": [{ "id": "1", "function": { "name": "act", "arguments": arguments } }] },
        { "role": "tool", "tool_call_id": "1", "content": "Call 13800138000" },
        { "role": "user", "content": "Thanks" },
    ]);
    let project = Project::new("agents.a.guardrails.input = ['pii']")
        .file("chat.json", &messages.to_string());
    let project = project.replies([say("Hi.")]);
    project.run(&["run", "--messages", "chat.json"]).exits(0);
    project.server.sent().has("[EMAIL]").has("Call [PHONE]").lacks("ada@");
}

fn revealing(labels: &str) -> Project {
    Project::new(&format!(
        "agents.a = {{ tools = ['misfit'], guardrails.input = ['pii', 'secrets'] }}
        plugins.misfit.allow.reveal = [{labels}]"
    ))
}

#[test]
fn a_tool_gets_back_only_the_values_that_it_is_granted() {
    let calls = act("reverse", "[EMAIL_2] [PHONE]").and_act("echo", "to [EMAIL_2]");
    let project = revealing("'EMAIL'").replies([calls, say("Done.")]);
    project.ask("Not ada@example.com but bob@example.org, 13800138000").exits(0);
    assert_eq!(project.server.results(), ["]ENOHP[ gro.elpmaxe@bob", "to [EMAIL_2]"]);
    project.server.sent().lacks("bob@");
}

#[test]
fn the_model_is_told_to_ask_again_for_a_value_that_is_gone() {
    let project = revealing("'EMAIL'").replies([act("reverse", "[EMAIL]"), say("Which?")]);
    project.ask("Use [EMAIL], as before").exits(0);
    project.server.results()[0].has("[EMAIL]").has("ask the user");
}

#[test]
fn a_grant_for_one_label_does_not_reveal_another_inside_it() {
    let config = "agents.a = { tools = ['misfit'], guardrails.input = ['pii', 'g'] }
        plugins.misfit.allow.reveal = ['EMAIL']
        plugins.g = { source = 'patterns', config.regex = ['orchid'] }";
    let project = Project::new(config).replies([act("reverse", "[EMAIL]"), say("Done.")]);
    project.ask("orchid@example.com").exits(0);
    project.server.results()[0].has("ask the user");
}

#[test]
fn the_worked_example_of_the_architecture_page_holds() {
    let page = include_str!("../../docs/architecture.md");
    let source = r#"{"to":"Zo\u00eb ada@example.com","re":"orchid"}"#;
    let later = |subject: &Subject| {
        assert_eq!(&*subject.text, "to: Zoë [EMAIL]\nre: orchid");
        Verdict::redact([Finding::new(21..27, "WORD")])
    };
    let guards =
        [guests::load_bundled("pii", json!({})).guard().unwrap(), Guard::new("later", later)];
    let runner = Runner::builder().build().unwrap();
    let cleared = block_on(runner.check(Stage::ToolOutput, &guards, source)).outcome.unwrap();
    assert_eq!(Vec::from_iter(cleared.redactions.into_iter().map(|it| it.range)), [16..31, 39..45]);
    page.has(source).has(&cleared.text).has("| 16..31 | 39..45 |").has("**21..27**");
}
