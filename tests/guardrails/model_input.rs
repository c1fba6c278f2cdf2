//! A confidential input guardrail reads all that any model of a request is sent.

use std::sync::Arc;

use banister::model::{Api, Endpoint, HttpModel};
use banister::{Agent, Context, Runner};
use serde_json::{Value, json};

use crate::support::wire::whole;
use crate::support::{Project, Reply, TextChecks, act, api_key, call, guests, judge, judging, say};

const MAIL: &str = "mara@quill.example";

/// A call whose result is `text`, though its arguments are not.
fn returning(text: &str) -> Reply {
    act("reverse", &String::from_iter(text.chars().rev()))
}

#[test]
fn a_result_is_redacted_for_the_model_the_session_and_the_caller() {
    let project = Project::new("guardrails.input = ['pii']\nagents.a.tools = ['misfit']");
    let result = json!({ "to": MAIL, "phone": 13_800_138_000_u64 }).to_string();
    let project = project.replies([returning(&result), say("Found.")]);
    project.pipe(&["chat", "--session", "s"], "Who?").exits(0).shown().has("[EMAIL]").lacks(MAIL);
    assert_eq!(project.server.results(), [r#"{"to":"[EMAIL]","phone":"[PHONE]"}"#]);
    project.stored().has("[PHONE]").lacks(MAIL);
}

#[test]
fn a_guardrail_at_both_stages_reads_a_result_once() {
    let config =
        "guardrails = { input = ['pii'], tool_output = ['pii'] }\nagents.a.tools = ['misfit']";
    let project = Project::new(config).replies([returning(MAIL), say("Found.")]);
    assert_eq!(project.ask("Who?").exits(0).json()["guardrails"].as_array().unwrap().len(), 2);
}

#[test]
fn an_agents_own_guardrail_covers_the_agents_that_it_reaches() {
    for (link, first) in [
        ("handoffs", call("transfer_to_b", "{}")),
        ("agent_tools", call("b", json!({ "input": MAIL }))),
    ] {
        let config = format!(
            "agents.a = {{ {link} = ['b'], guardrails.input = ['pii'] }}
            agents.b = {{ model = 'small', tools = ['misfit'], instructions = 'Help {{{{ mail }}}}.' }}"
        );
        let first =
            if link == "handoffs" { say(MAIL).and_call("transfer_to_b", "{}") } else { first };
        let project = Project::new(&config).replies([first, say("Done.")]);
        let project = project.small_replies([returning(MAIL), say("Found.")]);
        project.run(&["run", "--context", &json!({ "mail": MAIL }).to_string(), "Go"]).exits(0);
        let sent = project.server.requests("small").pop().unwrap().body.to_string();
        assert_eq!(sent.lacks(MAIL).matches("[EMAIL]").count(), 3, "{sent}");
    }
}

#[test]
fn a_judges_model_is_sent_no_more_than_any_other() {
    for stage in ["tool_output", "output"] {
        let config = format!(
            "guardrails = {{ input = ['pii'], {stage} = ['j'] }}
            plugins.pii.action = 'redact'
            agents.a.tools = ['misfit']\n{}",
            judge("j", "")
        );
        let project = Project::new(&config).small_replies([judging("never")]);
        let project = project.replies([returning(MAIL), say(MAIL)]);
        project.ask("Who?").exits(0);
        project.server.requests("small")[0].body.to_string().has("[EMAIL]").lacks(MAIL);
    }
}

#[test]
fn so_it_is_in_a_check_that_names_the_judge_alone() {
    let config = format!("guardrails.input = ['pii', 'j']\n{}", judge("j", ""));
    let project = Project::new(&config).small_replies([judging("never")]);
    let body = json!({ "text": MAIL, "stage": "input", "guardrails": ["j"] });
    project.serve().post("/v1/check", body).is(200);
    project.server.sent().has("[EMAIL]").lacks(MAIL);
}

#[test]
fn a_judge_that_redacts_reads_results_and_not_its_own_input() {
    let config = "guardrails.input = ['names']
        agents.a.tools = ['misfit']
        agents.find = { model = 'small', output_schema.type = 'object' }
        plugins.names = { source = 'judge', allow.agents = ['find'], config = { agent = 'find', redact = 'names', label = 'NAME' } }";
    let project = Project::new(config).replies([returning("It is Mara Quill"), say("Found.")]);
    let project =
        project.small_replies([say(r#"{"names": []}"#), say(r#"{"names": ["Mara Quill"]}"#)]);
    project.ask("Who?").exits(0);
    assert_eq!(project.server.results(), ["It is [NAME]"]);
    assert_eq!(project.server.requests("small").len(), 2);
}

fn system_prompt(project: &Project) -> String {
    project.server.last()["messages"][0]["content"].as_str().unwrap().into()
}

#[test]
fn context_values_are_redacted_and_the_operators_words_are_not() {
    let instructions = "Help {{ mail | upper }}, password: {{ word }}, or {{ name }}@quill.example. \
        We are help@shop.example, or {{ other | default('desk@shop.example') }}.";
    let config = format!(
        "guardrails.input = ['pii', 'secrets']\nagents.a.instructions = \"{instructions}\""
    );
    let project = Project::new(&config).replies([say("Hi.")]);
    let context = json!({ "mail": MAIL, "word": "hunter2x", "name": "bob" }).to_string();
    project.run(&["run", "--context", &context, "Hello"]).exits(0);
    assert_eq!(
        system_prompt(&project),
        "Help [EMAIL], password: [PASSWORD], or [EMAIL_2]. We are help@shop.example, or desk@shop.example."
    );
}

#[test]
fn only_a_context_value_can_block_the_instructions() {
    for (guardrail, word) in [
        ("source = 'pii', action = 'tripwire'", "help@shop.example"),
        (
            "source = 'misfit', config = { on = 'orchid', verdict = 'trip', confidential = true }",
            "orchid",
        ),
    ] {
        let config = format!(
            "guardrails.input = ['g']\nplugins.g = {{ {guardrail} }}
            agents.a.instructions = 'Never say {word} to {{{{ who }}}}.'"
        );
        let project = Project::new(&config).replies([say("Hi.")]);
        let ask = |who: &str| {
            project.run(&["run", "--context", &json!({ "who": who }).to_string(), "Hi"])
        };
        ask("orchid@quill.example").exits(3).shown().lacks("quill");
        assert_eq!(project.server.sent(), "");
        ask("Mara").exits(0);
        assert_eq!(system_prompt(&project), format!("Never say {word} to Mara."));
    }
}

#[test]
fn so_it_is_with_instructions_from_a_function() {
    let project = Project::empty().replies([say("Hi.")]);
    let base_url = project.server.origin().parse().unwrap();
    let model =
        HttpModel::new(Endpoint { base_url, ..Endpoint::new(Api::OpenAiChat, "main") }).unwrap();
    let write = |context: &Context| {
        Ok(format!(
            "Help {} and {}. We are help@kitchen.example.",
            context.get::<String>("mail")?.unwrap(),
            context.get::<Value>("friends")?.unwrap()
        ))
    };
    let pii = guests::load_bundled("pii", json!({})).guard().unwrap();
    let runner =
        Runner::new(Agent::new("a", Arc::new(model)).instructions_with(write).input_guardrail(pii));
    let context = Context::of(json!({ "mail": MAIL, "locale": "en", "help": true, "friends": { "bob@quill.example": true } })).unwrap();
    runner.unwrap().run("Hello").context(context).wait().unwrap();
    assert_eq!(
        system_prompt(&project),
        r#"Help [EMAIL] and {"[EMAIL_2]":true}. We are help@kitchen.example."#
    );
}

#[test]
fn a_key_in_a_calls_id_or_name_is_neither_sent_nor_stored() {
    let key = api_key();
    let function = json!({ "name": "act", "arguments": r#"{"do": "echo", "arg": "x"}"# });
    let message =
        json!({ "role": "assistant", "tool_calls": [{ "id": key, "function": function }] });
    for stage in ["input", "output", "tool_input"] {
        let project =
            Project::new(&format!("guardrails.{stage} = ['secrets']\nagents.a.tools = ['misfit']"));
        let reply =
            whole(json!({ "choices": [{ "message": message, "finish_reason": "tool_calls" }] }));
        let project = project.replies([reply, say("Done.")]);
        project.run(&["run", "--json", "--session", "s", "Go"]).exits(0);
        assert_eq!(project.server.results(), ["x"]);
        (project.stored() + &project.server.sent()).lacks(&key);
    }

    let given = json!([
        { "role": "assistant", "tool_calls": [{ "id": key, "function": { "name": key, "arguments": "{}" } }] },
        { "role": "tool", "tool_call_id": key, "content": "Kept" },
        { "role": "user", "content": "Thanks" },
    ]);
    let project =
        Project::new("guardrails.input = ['secrets']\nagents.a = {}").replies([say("Hi.")]);
    let project = project.file("chat.json", &given.to_string());
    project.run(&["run", "--session", "s", "--messages", "chat.json"]).exits(0);
    (project.stored() + &project.server.sent()).has("Kept").lacks(&key);
}

#[test]
fn a_calls_id_stops_no_run_and_adds_no_verdict() {
    let function = json!({ "name": "act", "arguments": r#"{"do": "echo", "arg": "x"}"# });
    let message =
        json!({ "role": "assistant", "tool_calls": [{ "id": "odd-1", "function": function }] });
    for verdict in ["reject", "trip", "quote", "allow"] {
        let project = Project::new(&format!(
            "guardrails.tool_input = ['g']\nagents.a.tools = ['misfit']
            plugins.g = {{ source = 'misfit', config = {{ on = 'odd', verdict = '{verdict}', confidential = true }} }}"
        ));
        let reply =
            whole(json!({ "choices": [{ "message": message, "finish_reason": "tool_calls" }] }));
        let project = project.replies([reply, say("Done.")]);
        assert_eq!(project.ask("Go").exits(0).json()["guardrails"].as_array().unwrap().len(), 1);
        assert_eq!(project.server.sent().contains("odd-1"), verdict == "allow");
    }
}
