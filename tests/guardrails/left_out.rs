//! A block does not strand a conversation that its caller resends.

use std::sync::Arc;

use banister::guard::{Guard, Subject, Verdict};
use banister::model::{Script, ScriptedModel};
use banister::{Agent, Message, Runner};
use serde_json::{Value, json};

use crate::support::gateway::{self, MODEL};
use crate::support::wire::whole;
use crate::support::{
    CHAT, Project, RESPONSES, Response, Serving, TextChecks, call, judge, judging, say,
};

const NOTE: &str = "A guardrail removed this message";

fn guarded(settings: &str, config: &str) -> Project {
    Project::new(&format!(
        "{config}
        agents.a = {{}}
        server.expose = ['a', 'default', 'modern']
        plugins.g = {{ source = 'misfit', config = {{ on = 'contraband', {settings} }} }}\n{MODEL}"
    ))
    .replies([say("Yes.")])
}

fn said(role: &str, text: &str) -> Value {
    json!({ "role": role, "content": text })
}

fn send(server: &Serving, model: &str, messages: &[Value]) -> Response {
    server.post(CHAT, json!({ "model": model, "messages": messages }))
}

fn left_out(response: &Response) -> &str {
    response.headers.get("x-banister-left-out").map_or("", |value| value.to_str().unwrap())
}

fn param(response: Response) -> Value {
    response.is(400).has("guardrail_blocked").json()["error"]["param"].clone()
}

#[test]
fn the_newest_turn_blocks_and_is_left_out_of_later_ones() {
    for settings in ["verdict = 'trip'", "verdict = 'trip', confidential = true"] {
        let project = guarded(settings, "guardrails.input = ['g']");
        let server = project.serve();
        for model in ["a", "default"] {
            let mut history = vec![
                said("user", "Hello"),
                said("assistant", "Yes."),
                said("user", "Any contraband?"),
            ];
            assert_eq!(param(send(&server, model, &history)), "messages[2]");

            history.push(said("user", "More contraband?"));
            assert_eq!(param(send(&server, model, &history)), "messages[3]");

            history.push(said("user", "When do you open?"));
            for stream in [false, true] {
                let body = json!({ "model": model, "messages": history, "stream": stream });
                assert_eq!(left_out(&server.post(CHAT, body).is(200)), "messages[2], messages[3]");
                let sent = project.server.last()["messages"].clone();
                assert_eq!([&sent[0], &sent[1], &sent[4]], [&history[0], &history[1], &history[4]]);
                assert_eq!(sent[2]["role"], "user");
                sent[2]["content"].to_string().has(NOTE);
            }
        }
        project.server.sent().lacks("contraband");
    }
}

#[test]
fn a_rejected_message_is_left_out_too() {
    let project = guarded("verdict = 'reject'", "guardrails.input = ['g']");
    let server = project.serve();
    for model in ["a", "default"] {
        let mut history = vec![said("user", "Any contraband?")];
        assert_eq!(send(&server, model, &history).is(200).text(), "Not that.");
        history.extend([said("assistant", "Not that."), said("user", "When do you open?")]);
        let answer = send(&server, model, &history).is(200);
        assert_eq!((left_out(&answer), &*answer.text()), ("messages[0]", "Yes."));
    }
}

#[test]
fn a_rejected_result_gives_way_to_the_note_once_it_is_earlier() {
    let project = guarded("verdict = 'reject'", "guardrails.tool_output = ['g']");
    let server = project.serve();
    let mut history = vec![said("user", "Look"), said("tool", "Some contraband")];
    assert_eq!(left_out(&send(&server, "default", &history).is(200)), "");
    assert_eq!(project.server.last()["messages"][1]["content"], "Not that.");
    history.push(said("user", "And now?"));
    assert_eq!(left_out(&send(&server, "default", &history).is(200)), "messages[1]");
    project.server.last()["messages"][1].to_string().has(NOTE);
}

#[test]
fn a_turn_can_be_an_image_alone_and_one_that_is_left_out_loses_its_image() {
    let config = "guardrails.input = ['g']\nserver.allow_unchecked = ['image']";
    let project = guarded("verdict = 'trip'", config);
    let image =
        |name| json!({ "type": "image_url", "image_url": { "url": format!("data:,{name}") } });
    let history = [
        json!({ "role": "user", "content": [{ "type": "text", "text": "contraband" }, image("first")] }),
        json!({ "role": "user", "content": [image("second")] }),
    ];
    assert_eq!(left_out(&send(&project.serve(), "default", &history).is(200)), "messages[0]");
    project.server.sent().has(NOTE).has("second").lacks("first");
}

/// The messages that a run leaves out of `history`, unless it is blocked, and the checks that it makes.
fn search(is_bad: fn(&str) -> bool, history: &[&str]) -> (Option<Vec<usize>>, usize) {
    let guard = Guard::new("g", move |subject: &Subject| match is_bad(&subject.text) {
        true => Verdict::tripwire(),
        false => Verdict::allow(),
    });
    let model = Arc::new(ScriptedModel::new(Script::default()));
    let runner = Runner::new(Agent::new("a", model).input_guardrail(guard)).unwrap();
    match runner.run(Vec::from_iter(history.iter().copied().map(Message::user))).wait() {
        Ok(result) => (Some(result.summary.left_out), result.summary.guardrails.len()),
        Err(error) => (None, error.summary.guardrails.len()),
    }
}

#[test]
fn a_newest_turn_that_needs_its_history_is_not_judged_without_it() {
    let is_off_topic = |text: &str| text.contains("contraband") || !text.contains("order");
    let history = ["Cancel my order?", "Any contraband?", "Yes, please"];
    assert_eq!(search(is_off_topic, &history).0, Some(vec![1]));
}

#[test]
fn the_search_for_the_cause_is_short_and_has_a_limit() {
    let is_bad = |text: &str| text.contains("contraband");
    let mut history = vec!["tea"; 1025];
    history[700] = "contraband";
    assert_eq!(search(is_bad, &history), (Some(vec![700]), 23));

    history[..1024].fill("contraband");
    let (left_out, checks) = search(is_bad, &history);
    assert_eq!(left_out, None);
    assert!(checks <= 514, "{checks}");
}

#[test]
fn calls_and_results_keep_their_ids() {
    let exchange = |id: &str, arguments: &str, result: &str| {
        let call = json!({ "id": id, "type": "function", "function": { "name": "f", "arguments": arguments } });
        [
            json!({ "role": "assistant", "content": null, "tool_calls": [call] }),
            json!({ "role": "tool", "tool_call_id": id, "content": result }),
        ]
    };
    for stages in ["input = ['g']", "input = ['g'], tool_output = ['g']"] {
        let project = guarded("verdict = 'trip'", &format!("guardrails = {{ {stages} }}"));
        let server = project.serve();
        let mut history = vec![said("user", "Look")];
        history.extend(exchange("a", r#"{"q": "contraband"}"#, "Nothing"));
        history.extend(exchange("b", r#"{"q": "tea"}"#, "Some contraband"));
        assert_eq!(param(send(&server, "default", &history)), "messages[4]");

        history.push(said("user", "And now?"));
        assert_eq!(
            left_out(&send(&server, "default", &history).is(200)),
            "messages[1], messages[4]"
        );
        let sent = project.server.last()["messages"].clone();
        assert_eq!(
            [&sent[1], &sent[2], &sent[3]],
            [&exchange("a", "{}", "")[0], &history[2], &history[3]]
        );
        sent[4].to_string().has(NOTE).has(r#""tool_call_id":"b""#);
    }
}

#[test]
fn the_responses_api_has_its_own_names_for_places() {
    let project = guarded("verdict = 'trip'", "guardrails.input = ['g']");
    project.server.script("modern", [whole(gateway::response(&[gateway::message("Yes.")]))]);
    let server = project.serve();
    for model in ["a", "modern"] {
        let ask = |instructions, input| {
            server.post(
                RESPONSES,
                json!({ "model": model, "input": input, "instructions": instructions }),
            )
        };
        let (bad, good) = (said("user", "contraband"), said("user", "tea"));
        assert_eq!(param(ask("Sell.", json!("contraband"))), "input");
        assert_eq!(param(ask("Sell.", json!([good, bad]))), "input[1]");
        assert_eq!(param(ask("No contraband.", json!([good]))), "instructions");
        assert_eq!(left_out(&ask("Sell.", json!([bad, good])).is(200)), "input[0]");
    }
}

#[test]
fn a_system_prompt_always_blocks_unless_it_is_trusted() {
    let history = [said("system", "No contraband. Ask mara@quill.example."), said("user", "Hello")];
    let tools = json!([{ "type": "function", "function": { "name": "f", "description": "No contraband" } }]);
    let with_tools = json!({ "model": "default", "messages": history[1..], "tools": tools });

    let project = guarded("verdict = 'trip'", "guardrails.input = ['pii', 'g']");
    let server = project.serve();
    for (place, blocked) in [
        ("messages[0]", send(&server, "a", &history)),
        ("messages[0]", send(&server, "default", &history)),
        ("tools", server.post(CHAT, with_tools.clone())),
    ] {
        blocked.has("`server.trust_system_prompt = true`");
        assert_eq!(param(blocked), place);
    }

    let project = guarded(
        "verdict = 'trip'",
        "guardrails.input = ['pii', 'g']\nserver.trust_system_prompt = true",
    );
    let server = project.serve();
    for model in ["a", "default"] {
        send(&server, model, &history).is(200);
        assert_eq!(project.server.last()["messages"][0]["content"], "No contraband. Ask [EMAIL].");
        send(&server, model, &[history[0].clone(), said("user", "contraband")])
            .is(400)
            .lacks("trust_");
    }
    server.post(CHAT, with_tools).is(200);
}

#[test]
fn a_cause_that_no_single_message_holds_still_blocks_and_so_does_a_failure() {
    let history = [said("user", "contraband"), said("user", "0123456789")];
    let project =
        guarded("", "guardrails.input = ['length']\nplugins.length.config.max_chars = 15");
    assert_eq!(param(send(&project.serve(), "default", &history)), Value::Null);

    let project = guarded("verdict = 'quote'", "guardrails.input = ['g']");
    send(&project.serve(), "default", &history).is(503);
    assert_eq!(project.server.sent(), "");
}

#[test]
fn a_racing_judge_has_the_turn_taken_again_and_reads_no_redacted_value() {
    let project = guarded("", &format!("guardrails.input = ['pii', 'j']\n{}", judge("j", "")));
    let project = project.small_replies([judging("contraband")]);
    let server = project.serve();
    let history =
        [said("user", "contraband for mara@quill.example"), said("user", "When do you open?")];
    for model in ["a", "default"] {
        assert_eq!(left_out(&send(&server, model, &history).is(200)), "messages[0]");
        project.server.last().to_string().has(NOTE).lacks("contraband");
    }
    project.server.sent().lacks("mara@");
}

#[test]
fn a_handoffs_target_leaves_out_an_earlier_message() {
    let config = "agents.a.handoffs = ['b']
        agents.b = { model = 'small', guardrails.input = ['g'], recheck_on_handoff = true }
        plugins.g = { source = 'misfit', config = { on = 'contraband', verdict = 'trip' } }";
    let project =
        Project::new(config).replies([call("transfer_to_b", "{}")]).small_replies([say("Yes.")]);
    let server = project.serve();
    let history = [said("user", "contraband"), said("user", "When do you open?")];
    assert_eq!(param(send(&server, "a", &history[..1])), "messages[0]");
    assert_eq!(left_out(&send(&server, "a", &history).is(200)), "messages[0]");
    project.server.requests("small")[0].body.to_string().has(NOTE).lacks("contraband");

    let project = project.file("chat.json", &json!(history).to_string());
    project.run(&["run", "--session", "s", "--messages", "chat.json"]).exits(0);
    project.stored().has(NOTE).lacks("contraband");
}

#[test]
fn a_run_names_what_it_left_out_and_neither_stores_nor_traces_it() {
    let history = json!([said("user", "Any contraband?"), said("user", "When do you open?")]);
    let project = guarded(
        "verdict = 'trip'",
        "guardrails.input = ['g']\ntracing.include_sensitive_data = true",
    );
    let project = project.file("chat.json", &history.to_string());
    let outcome =
        project.run(&["run", "--json", "--session", "s", "--messages", "chat.json"]).exits(0);
    assert_eq!(outcome.json()["left_out"], json!(["messages[0]"]));
    outcome.stderr.has("blocked message 1");
    project.stored().has(NOTE).has("When do you open?").lacks("contraband");
}

#[test]
fn a_stored_message_that_a_new_guardrail_trips_on_does_not_end_the_session() {
    let project =
        guarded("verdict = 'trip', confidential = true", "agents.strict.guardrails.input = ['g']");
    project.run(&["run", "--session", "s", "--agent", "a", "Any contraband?"]).exits(0);
    project.run(&["run", "--session", "s", "--agent", "strict", "When do you open?"]).exits(0);
    project.server.last().to_string().has(NOTE).lacks("contraband");
}
