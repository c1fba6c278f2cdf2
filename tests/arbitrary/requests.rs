//! What a client sends the server, and what a model answers through it.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::arbitrary::{damaged, endings, object, seeded, word};
use crate::support::gateway::{EVERYWHERE, MODEL};
use crate::support::wire::{events, whole};
use crate::support::{CHAT, Project, RESPONSES, Response, TextChecks, api_key, say};

/// Objects made of the APIs' own words in any arrangement, with a key wherever text can stand.
fn arbitrary_object() -> impl Strategy<Value = Value> {
    let keys = "type role content text delta message choices index tool_calls function name \
        arguments input output item part response summary refusal tools usage finish_reason novelty \
        id call_id signature file";
    let words = "user assistant tool text message function_call function_call_output reasoning é\\ \
        response.output_text.delta response.output_item.added response.output_item.done response.completed";
    let leaf = prop_oneof![
        3 => word(words).prop_map(Value::from),
        2 => Just(json!(api_key())),
        1 => select(vec![json!(null), json!(true), json!(0), json!(-1.5), json!(u64::MAX)]),
    ];
    object(keys, leaf)
}

#[test]
fn no_request_or_reply_breaks_the_server_or_leaks() {
    let config = format!(
        "agents.front.model = \"small\"\nserver.expose = [\"front\", \"default\", \"modern\"]{EVERYWHERE}{MODEL}"
    );
    let project = Project::new(&config).small_replies([say("Hello.")]);
    let (mut server, key) = (project.serve(), api_key());
    let cases =
        (arbitrary_object(), prop::collection::vec(arbitrary_object(), 1..4), any::<bool>());
    let outcome = TestRunner::new(seeded(96)).run(&cases, |(object, parts, stream)| {
        let chat = parts
            .iter()
            .map(|part| json!({ "choices": [{ "delta": part, "finish_reason": "stop" }, part] }));
        let items =
            parts.iter().map(|part| json!({ "type": "response.output_item.done", "item": part }));
        let reply = if stream {
            events(chat.chain(items).chain(parts.clone()))
        } else {
            whole(json!({ "choices": [{ "message": object }, object], "output": parts }))
        };
        project.server.script("main", [reply.clone()]);
        project.server.script("modern", [reply]);

        let (chat, responses) = ((CHAT, "messages"), (RESPONSES, "input"));
        for (model, (path, field)) in [("default", chat), ("modern", responses), ("front", chat)] {
            let mut wild = object.clone();
            wild[field] = json!(parts);
            for part in wild[field].as_array_mut().unwrap() {
                part.as_object_mut().unwrap().entry("role").or_insert(json!("user"));
            }
            for mut request in [wild, json!({ field: [{ "role": "user", "content": "hi" }] })] {
                (request["model"], request["stream"]) = (json!(model), json!(stream));
                let answer = server.post(path, request);
                prop_assert!(
                    !answer.body.contains(&key) && !answer.body.contains("\"internal\""),
                    "{answer:?}"
                );
            }
        }
        Ok(())
    });
    outcome.unwrap();
    project.server.sent().has("[OPENAI_API_KEY]").lacks(&key);
    server.whole_log().lacks("panicked").lacks(&key);
}

#[test]
fn damaged_bodies_and_headers_are_the_clients_fault() {
    let project =
        Project::new("agents.a.guardrails.input = ['pii']\nserver.client_context = ['k']");
    let project = project.replies([say("Hello.")]);
    let mut server = project.serve();
    let sound = [
        (
            CHAT,
            json!({ "model": "a", "messages": [{ "role": "user", "content": "你好, how do you do?" }] }),
        ),
        (RESPONSES, json!({ "model": "a", "input": "你好, how do you do?", "stream": true })),
        ("/v1/check", json!({ "text": "你好, how do you do?", "stage": "input" })),
    ];
    for (path, body) in sound {
        let header = (
            word("x-banister-context x-banister-group"),
            damaged(br#"{"k": "some words"}"#.into()),
        );
        let cases = (damaged(body.to_string().into()), prop::option::weighted(0.3, header));
        let seen = endings(150, cases, |(body, header)| {
            let mut request = server.client().post(server.url(path)).body(body);
            if let Some((name, bytes)) = header
                && let Ok(value) = reqwest::header::HeaderValue::from_bytes(&bytes)
            {
                request = request.header(name, value);
            }
            let response = Response::to(request);
            if response.status == 200 {
                return "answered";
            }
            assert_eq!(response.json()["error"]["type"], "invalid_request_error");
            response.lacks("how do");
            "refused"
        });
        assert_eq!(seen, ["answered", "refused"], "{path}");
    }
    server.whole_log().lacks("panicked");
}
