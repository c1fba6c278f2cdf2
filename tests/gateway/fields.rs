//! The pass-through where text is not expected: in other roles, keys, ids and names.

use serde_json::{Value, json};

use crate::support::gateway::{ask, delta, finish};
use crate::support::wire::{events, whole};
use crate::support::{Project, TextChecks, api_key, say};

fn tripping_at(stage: &str, on: &str) -> Project {
    Project::new(&format!(
        "guardrails.{stage} = ['misfit']\nplugins.misfit.config = {{ on = '{on}', verdict = 'trip' }}"
    ))
}

fn history(tool: &str, arguments: &str, result: &str) -> Value {
    let call = json!({ "id": "a", "function": { "name": tool, "arguments": arguments } });
    json!({ "messages": [
        { "role": "assistant", "tool_calls": [call] },
        { "role": "tool", "tool_call_id": "a", "content": result },
    ] })
}

#[test]
fn every_input_guardrail_reads_all_of_a_request() {
    let project = tripping_at("input", "codename");
    let server = project.serve();
    let said = |role, text| json!({ "messages": [{ "role": role, "content": text }] });
    for fields in [
        said("system", "codename"),
        said("developer", "codename"),
        said("assistant", "codename"),
        said("codename", "hi"),
        history("codename", "{}", "Done."),
        json!({ "messages": [history("f", r#"{"with": "\u0063odename"}"#, "")["messages"][0]] }),
        history("f", "{}", "codename"),
        json!({ "tools": [{ "function": { "name": "f", "description": "codename" } }] }),
        json!({ "metadata": { "reason": "codename" } }),
        json!({ "codename": true }),
    ] {
        ask(&server, fields).is(400).has("blocked the input");
    }
    assert_eq!(project.server.sent(), "");
}

#[test]
fn usual_settings_do_not_count_as_text() {
    let config = "guardrails.input = ['length']\nplugins.length.config.max_chars = 2";
    let project = Project::new(config).replies([say("Hello.")]);
    let settings = json!({
        "stream": true, "stream_options": { "include_usage": true }, "temperature": 0.2, "top_p": 1,
        "max_completion_tokens": 4096, "seed": 4_155_550_134_u64, "reasoning_effort": "low",
    });
    ask(&project.serve(), settings).is(200);
}

#[test]
fn a_plain_word_in_a_reply_is_checked() {
    let replies = [json!({ "note": "codename" }), json!({ "status": "codename" })];
    let project = tripping_at("output", "codename").replies(replies.map(whole));
    let server = project.serve();
    for _ in 0..2 {
        ask(&server, json!({})).is(400).has("blocked the output");
    }
}

#[test]
fn a_secret_in_an_id_is_redacted_and_blocks_nothing() {
    let reply = |key: &str| {
        let call = json!({ "id": key, "function": { "name": "f", "arguments": "{}" } });
        let message = json!({ "tool_calls": [call], "extra": { "signature": key } });
        json!({ "id": key, "system_fingerprint": key, "choices": [{ "message": message }] })
    };
    let (key, mut chunk) = (api_key(), delta(0, json!({ "content": "Hello." })));
    chunk["id"] = json!(key);
    let config = "guardrails.output = ['secrets']\nplugins.secrets.action = 'tripwire'";
    let project = Project::new(config).replies([whole(reply(&key)), events([chunk, finish(0)])]);
    let server = project.serve();
    assert_eq!(ask(&server, json!({})).is(200).json(), reply("[OPENAI_API_KEY]"));
    ask(&server, json!({ "stream": true })).has("[DONE]").has("[OPENAI_API_KEY]").lacks(&key);
}

#[test]
fn a_tools_name_is_cleared_before_a_report_repeats_it() {
    let config = r#"
        guardrails = { input = ["secrets"], tool_output = ["misfit"] }
        plugins.misfit.config = { on = "forbidden", verdict = "trip" }"#;
    let project = Project::new(config);
    let (server, key) = (project.serve(), api_key());
    let blocked = ask(&server, history(&key, "{}", "forbidden")).is(400);
    blocked.has("a result of `[OPENAI_API_KEY]`");
    server.wait_until(|server| server.log().contains("a result of"));
    server.log().lacks(&key);
}

#[test]
fn a_call_without_arguments_is_judged_too() {
    let calls = json!({ "tool_calls": [{ "id": "a", "function": { "name": "wipe" } }] });
    let unstreamed = whole(json!({ "choices": [{ "message": calls }] }));
    let project =
        tripping_at("tool_input", "").replies([unstreamed, events([delta(0, calls), finish(0)])]);
    let server = project.serve();
    for stream in [false, true] {
        ask(&server, json!({ "stream": stream })).has("blocked a call of `wipe`");
    }
}

#[test]
fn only_an_id_in_the_servers_own_form_goes_unread() {
    let reply = |id: &str| json!({ "id": id, "system_fingerprint": "fp_44709d6fcb" });
    let own = "chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT";
    let key = ["AKIA", "Q7RM2XWD", "5KTB3ZHN"].concat();
    let replies = [reply(own), reply(&format!("chatcmpl-{key}"))];
    let project = Project::new("guardrails.output = ['secrets']").replies(replies.map(whole));
    let server = project.serve();
    assert_eq!(ask(&server, json!({})).is(200).json(), reply(own));
    server.get("/metrics").lacks("plugin=\"secrets\"");
    assert_eq!(ask(&server, json!({})).is(200).json(), reply("chatcmpl-[AWS_ACCESS_KEY_ID]"));
}

#[test]
fn a_redaction_beside_the_deepest_field_loses_neither() {
    let deepest = (0..126).fold(json!("Hello there"), |inner, _| json!([inner]));
    let project = Project::new("guardrails.input = ['secrets']").replies([say("Hi")]);
    ask(&project.serve(), json!({ "deep": deepest, "note": api_key() })).is(200);
    let sent = project.server.last();
    assert_eq!([&sent["deep"], &sent["note"]], [&deepest, &json!("[OPENAI_API_KEY]")]);
}

#[test]
fn a_guardrail_reads_the_conversation_with_its_call_ids() {
    let config = "guardrails = { input = ['secrets'], output = ['misfit'] }\ntracing.include_sensitive_data = true
        plugins.misfit = { allow.conversation = true, config.at_check = ['conversation', ''] }";
    let key = api_key();
    let call = |id: &str| json!({ "id": id, "type": "function", "function": { "name": "f", "arguments": "{}" } });
    let messages = |second: &str| {
        json!([
            { "role": "assistant", "content": "Both.", "tool_calls": [call("one"), call(second)] },
            { "role": "tool", "content": "1", "tool_call_id": "one" },
            { "role": "tool", "content": "2", "tool_call_id": second },
        ])
    };
    let project = Project::new(config).replies([say("Hi.")]);
    let mut server = project.serve();
    ask(&server, json!({ "messages": messages(&key) })).is(200);
    server.whole_log();

    let trace = project.run(&["trace", "show", "--json"]).exits(0).json();
    let mut spans = trace["spans"].as_array().unwrap().iter().map(|span| &span["span_data"]);
    let did = spans.find(|span| span["name"] == "misfit").unwrap()["info"]["did"].as_str().unwrap();
    assert_eq!(serde_json::from_str::<Value>(did).unwrap(), messages("[OPENAI_API_KEY]"));
}
