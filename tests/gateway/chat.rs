//! The pass-through over Chat Completions: nothing unchecked goes to the model, or comes back.

use serde_json::{Value, json};

use crate::support::gateway::{EVERYWHERE, ask, delta, finish, pieces};
use crate::support::wire::{burst, events, whole};
use crate::support::{CHAT, Project, Reply, Response, TextChecks, api_key, call, say};

fn escaped(key: &str) -> String {
    format!(r#"{{"token": "\u0073{}"}}"#, &key[1..])
}

#[test]
fn every_text_of_a_request_is_checked_and_all_else_is_kept() {
    let request = |model: &str, key: &str, arguments: &str, email: &str| {
        json!({
            "model": model,
            "messages": [
                { "role": "system", "content": key },
                { "role": "user", "name": key, "content": [{ "type": "text", "text": key, "new": key }] },
                { "role": "assistant", "content": null, "reasoning_content": key, "tool_calls": [
                    { "id": "a", "type": "function", "function": { "name": "f", "arguments": arguments } },
                ] },
                { "role": "tool", "tool_call_id": "a", "content": format!("{email} {key}") },
                { "role": "critic", "content": key },
            ],
            "tools": [{ "type": "function", "function": {
                "name": "f", "description": key, "parameters": { "properties": { "x": { "enum": [key] } } },
            } }],
            "prediction": { "type": "content", "content": key },
            "seed": 4_155_550_134_u64,
            "futureField": { "deep": [1.5, true, { "note": key }] },
        })
    };
    let project = Project::new(EVERYWHERE).replies([say("Fine.")]);
    let (server, key) = (project.serve(), api_key());
    let sent = request("default", &key, &escaped(&key), "ada@example.com");
    let answer = Response::to(server.request(CHAT, &sent).bearer_auth("the client's own")).is(200);

    assert_eq!(answer.text(), "Fine.");
    let cleared =
        request("main", "[OPENAI_API_KEY]", r#"{"token": "[OPENAI_API_KEY]"}"#, "[EMAIL]");
    assert_eq!(project.server.last().to_string(), cleared.to_string());
    assert!(!project.server.requests("main")[0].headers.contains_key("authorization"));
    ask(&server, json!({ "metadata": { &key: 1 } })).is(400).has("guardrail_blocked").lacks(&key);
}

#[test]
fn every_text_of_a_reply_is_checked_and_its_echoes_are_dropped() {
    let reply = |model: &str, key: &str, echo: Value| {
        let message = json!({
            "role": "assistant", "content": key, "reasoning_content": key, "refusal": key,
            "annotations": echo, "afterthought": { "text": key, "token_ids": echo },
        });
        let choice = |index| json!({ "index": index, "message": message, "logprobs": echo, "finish_reason": "stop" });
        json!({ "id": "c1", "model": model, "choices": [choice(0), choice(1)], "usage": { "total_tokens": 3 }, "note": key })
    };
    let key = api_key();
    let tokens = Value::from_iter(pieces(&key));
    let project = Project::new(EVERYWHERE).replies([whole(reply("main", &key, tokens))]);
    let server = project.serve();
    assert_eq!(
        ask(&server, json!({})).is(200).json(),
        reply("default", "[OPENAI_API_KEY]", json!([]))
    );
    ask(&server, json!({ "stream": true })).is(200).has("[OPENAI_API_KEY]").lacks(&key[5..10]);
}

#[test]
fn no_streamed_text_gets_through_in_pieces() {
    let key = api_key();
    let text = format!("The key that you asked me for is {key} and that is all.");
    let stream = pieces(&text).flat_map(|piece| {
        let details = json!([{ "type": "reasoning.text", "index": 0, "text": piece }]);
        let mut first = delta(0, json!({ "content": piece, "reasoning": piece, "thought": piece }));
        first["choices"][0]["logprobs"] = json!({ "content": [{ "token": piece }] });
        [first, delta(1, json!({ "content": piece, "reasoning_details": details }))]
    });
    let usage = json!({ "choices": [], "usage": { "total_tokens": 9 }, "provider": "Acme" });
    let project =
        Project::new(EVERYWHERE).replies([events(stream.chain([finish(0), finish(1), usage]))]);
    let stream = ask(&project.serve(), json!({ "stream": true, "n": 2 })).is(200);

    let places = [
        (0, "content"),
        (0, "reasoning"),
        (0, "thought"),
        (1, "content"),
        (1, "reasoning_details/0/text"),
    ];
    for (index, place) in places {
        let events =
            stream.events().into_iter().filter(|event| event["choices"][0]["index"] == index);
        let pointer = format!("/choices/0/delta/{place}");
        let shown = events.filter_map(|event| event.pointer(&pointer)?.as_str().map(String::from));
        assert_eq!(String::from_iter(shown), text.replace(&key, "[OPENAI_API_KEY]"), "{place}");
    }
    let last = stream.lacks(r#""token""#).has("[DONE]").events().pop().unwrap();
    assert_eq!([&last["id"], &last["provider"]], ["c1", "Acme"]);
    assert_eq!(last["usage"]["total_tokens"], 9);
}

#[test]
fn calls_are_held_until_they_are_whole() {
    let key = api_key();
    let streaming = |arguments: &str| {
        let start = |index: usize| json!({ "index": index, "id": format!("call_{index}"), "function": { "name": "f" } });
        let more = |index: usize, piece| json!({ "index": index, "id": "", "function": { "name": "", "arguments": piece } });
        let calls = pieces(arguments).flat_map(|piece| [more(0, piece), more(1, piece)]);
        let deltas = [start(0), start(1)].into_iter().chain(calls);
        events(deltas.map(|call| delta(0, json!({ "tool_calls": [call] }))).chain([finish(0)]))
    };
    let harmless = r#"{"city": "Paris", "days": 3}"#;
    let cut_off = escaped(&key).replace('}', "");
    let replies = [
        streaming(harmless),
        streaming(&escaped(&key)),
        call("f", escaped(&key)),
        call("f", cut_off),
        call(&key, "{}"),
    ];
    let project = Project::new(EVERYWHERE).replies(replies);
    let server = project.serve();

    let stream = ask(&server, json!({ "stream": true })).is(200);
    for index in 0..2 {
        let part =
            |name| stream.streamed(&format!("/choices/0/delta/tool_calls/{index}/function/{name}"));
        assert_eq!([part("name"), part("arguments")], ["f", harmless]);
    }
    let stream = ask(&server, json!({ "stream": true })).is(200);
    let error = stream.lacks("tool_calls").lacks("[DONE]").events().pop().unwrap();
    assert_eq!(
        [&error["error"]["type"], &error["error"]["code"]],
        ["guardrail_blocked", "secrets"]
    );
    ask(&server, json!({})).is(400).has("guardrail_blocked").lacks(&key[1..]);
    ask(&server, json!({})).is(502).lacks(&key[1..]);
    ask(&server, json!({})).is(200).lacks(&key);
}

#[test]
fn a_json_answer_is_read_decoded() {
    let project = Project::new(EVERYWHERE).replies([say(&escaped(&api_key()))]);
    let server = project.serve();
    let request =
        |stream| json!({ "stream": stream, "response_format": { "type": "json_object" } });
    let cleared = r#"{"token": "[OPENAI_API_KEY]"}"#;
    assert_eq!(ask(&server, request(false)).text(), cleared);
    assert_eq!(ask(&server, request(true)).streamed("/choices/0/delta/content"), cleared);
}

#[test]
fn a_servers_error_is_not_repeated() {
    let key = api_key();
    let error = json!({ "error": { "message": key, "code": key } });
    let start = delta(0, json!({ "content": &key[..20] }));
    let project = Project::new(EVERYWHERE).replies([
        Reply::raw(400, &[], &error),
        Reply::raw(401, &[], &error),
        whole(error.clone()),
        Reply::raw(200, &[], &key),
        events([start.clone(), error]),
        events([start]),
    ]);
    let mut server = project.serve_with(&["--verbose"]);
    for status in [400, 502, 502, 502] {
        ask(&server, json!({})).is(status).lacks(&key);
    }
    for fault in ["reported an error", "broke off"] {
        ask(&server, json!({ "stream": true })).has(fault).lacks(&key[..20]).lacks("[DONE]");
    }
    server.whole_log().has("reported an error").lacks(&key[..20]);
}

#[test]
fn a_rejection_takes_the_place_of_a_result_or_of_the_answer() {
    let config = r#"
        guardrails = { input = ["misfit"], output = ["misfit"], tool_output = ["misfit"] }
        plugins.misfit.config = { on = "forbidden", verdict = "reject" }"#;
    let project = Project::new(config).replies([say("It is forbidden.")]);
    let server = project.serve();
    assert_eq!(server.chat("default", "forbidden").is(200).text(), "Not that.");
    assert_eq!(project.server.sent(), "");

    let calls = json!([{ "id": "a", "function": { "name": "f", "arguments": "{}" } }]);
    let messages = json!([
        { "role": "assistant", "tool_calls": calls },
        { "role": "tool", "tool_call_id": "a", "content": "forbidden" },
    ]);
    assert_eq!(ask(&server, json!({ "messages": messages })).is(200).text(), "Not that.");
    assert_eq!(project.server.results(), ["Not that."]);
    ask(&server, json!({ "stream": true })).has("guardrail_blocked").lacks("forbidden");
}

#[test]
fn what_cannot_be_checked_is_refused() {
    let project = Project::new("server.allow_unchecked = [\"image\"]").replies([say("A cat.")]);
    let server = project.serve();
    let with_part = |part: Value| json!({ "messages": [{ "role": "user", "content": [part] }] });
    for fields in [
        with_part(json!({ "type": "input_audio", "input_audio": { "data": "AA==" } })),
        with_part(json!({ "type": "text", "text": "x", "file": { "file_id": "f" } })),
        with_part(json!({ "type": "hologram" })),
        json!({ "tools": [{ "type": "web_search" }] }),
        json!({ "tools": [{ "google_search": {} }] }),
        json!({ "web_search_options": {} }),
        json!({ "modalities": ["text", "audio"] }),
        json!({ "models": ["hidden"] }),
        json!({ "previous_response_id": "resp_1" }),
    ] {
        ask(&server, fields).is(400).has("cannot_be_checked");
    }
    ask(&server, with_part(json!({ "type": "text", "File": {} }))).is(400).has("lower case");
    ask(&server, json!({ "Model": "hidden" })).is(400).has("lower case");
    server.chat_with("default", "hi", &[("x-banister-session", "s")]).is(400).has("only agents");
    let other_api = server.post("/v1/responses", json!({ "model": "default", "input": "hi" }));
    other_api.is(400).has("call /v1/chat/completions");
    assert_eq!(project.server.sent(), "");

    let image = with_part(json!({ "type": "image_url", "image_url": { "url": "data:,x" } }));
    ask(&server, image.clone()).is(200);
    assert_eq!(project.server.last()["messages"], image["messages"]);
    let strict = Project::new("");
    ask(&strict.serve(), image).is(400).has("allow_unchecked");
}

#[test]
#[cfg(unix)]
fn a_request_is_traced_as_it_was_cleared() {
    let config = format!("tracing.include_sensitive_data = true\n{EVERYWHERE}");
    let project = Project::new(&config).replies([say(&api_key())]);
    let mut server = project.serve();
    let question = format!("Is {} mine?", api_key());
    server.chat_with("default", &question, &[("x-banister-group", "thread-7")]).is(200);
    server.signal("TERM");
    assert_eq!(server.exit_code(), Some(0));

    let stored = project.stored();
    stored.has("Pass-through").has("thread-7").has("openai-chat").has("Is [OPENAI_API_KEY] mine?");
    stored.lacks(&api_key());
}

#[test]
fn a_judge_reads_what_the_confidential_guardrails_have_cleared() {
    let config = r#"
        guardrails.input = ["judge", "secrets"]
        server.expose = ["default"]
        agents.referee = { model = "small", output_schema.type = "object" }
        plugins.judge = { config = { agent = "referee", trip_when = "bad" }, allow.agents = ["referee"] }"#;
    let project = Project::new(config).small_replies([say(r#"{"bad": true}"#)]);
    project.serve().chat("default", &api_key()).is(400).has("judge");
    project.server.sent().has("[OPENAI_API_KEY]").lacks(&api_key());
    assert!(project.server.requests("main").is_empty());
}

#[test]
fn a_long_burst_is_cleared_in_a_few_steps() {
    let key = api_key();
    let text = format!("Use {key} now. ").repeat(100);
    let stream = pieces(&text).map(|piece| delta(0, json!({ "content": piece })));
    let project = Project::new(EVERYWHERE).replies([burst(stream.chain([finish(0)]))]);
    let stream = ask(&project.serve(), json!({ "stream": true })).is(200);
    assert_eq!(stream.streamed("/choices/0/delta/content"), text.replace(&key, "[OPENAI_API_KEY]"));
    assert!((4..100).contains(&stream.events().len()));
}

#[test]
fn text_that_arrives_with_the_start_of_a_call_does_not_wait_for_its_end() {
    let text = "Let me look that up for you, which may take me a little while, I fear.";
    let call = json!({ "tool_calls": [{ "index": 0, "id": "a", "function": { "name": "f" } }] });
    let reply = burst([delta(0, json!({ "content": text })), delta(0, call)]).hanging();
    let project = Project::new(EVERYWHERE).replies([reply]);
    let server = project.serve();
    let body = json!({ "model": "default", "stream": true, "messages": [{ "role": "user", "content": "hi" }] });
    let first = banister::block_on(async {
        server.request(CHAT, &body).send().await.unwrap().chunk().await.unwrap().unwrap()
    });
    str::from_utf8(&first).unwrap().has("Let me look that up");
}
