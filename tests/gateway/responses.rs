//! The pass-through over the Responses API.

use serde_json::json;

use crate::support::gateway::{
    EVERYWHERE, MODEL, function_call, message, pieces, reasoning, response, streaming,
};
use crate::support::wire::{events, whole};
use crate::support::{Project, RESPONSES, Reply, TextChecks, api_key};

fn project(reply: Reply) -> Project {
    let project = Project::new(&format!("{EVERYWHERE}{MODEL}"));
    project.server.script("modern", [reply]);
    project
}

#[test]
fn every_text_is_checked_in_both_directions() {
    let request = |key: &str, email: &str| {
        json!({
            "model": "modern",
            "instructions": key,
            "input": [
                { "role": "user", "content": [{ "type": "input_text", "text": key }] },
                reasoning(key),
                message(key),
                function_call(&json!({ "with": key }).to_string()),
                { "type": "function_call_output", "call_id": "call_1", "output": format!("{email} {key}") },
            ],
            "tools": [{ "type": "function", "name": "look_up", "description": key }],
            "novelty": key,
        })
    };
    let reply = |key: &str| {
        let mut reply = response(&[reasoning(key), message(key), function_call("{}")]);
        (reply["instructions"], reply["output_text"]) = (json!(key), json!(key));
        reply
    };
    let project = project(whole(reply(&api_key())));
    let answer = project.serve().post(RESPONSES, request(&api_key(), "ada@example.com")).is(200);
    assert_eq!(project.server.requests("modern")[0].body, request("[OPENAI_API_KEY]", "[EMAIL]"));
    assert_eq!(answer.json(), reply("[OPENAI_API_KEY]"));
}

#[test]
fn a_stream_repeats_only_what_was_cleared() {
    let output = |key: &str| {
        let text = format!("The key that you asked me for is {key} and that is all.");
        [reasoning(&text), message(&text), function_call(r#"{"city": "Paris"}"#)]
    };
    let project = project(streaming(&output(&api_key())));
    let server = project.serve();
    let tools = json!([{ "type": "function", "name": "look_up" }]);
    let request = json!({ "model": "modern", "input": "hi", "stream": true, "tools": tools });
    let stream = server.post(RESPONSES, request).is(200);

    let (events, cleared) =
        (stream.lacks(&api_key()).lacks("novelty").events(), output("[OPENAI_API_KEY]"));
    let text = cleared[1]["content"][0]["text"].as_str().unwrap();
    assert_eq!(stream.streamed("/delta"), format!(r#"{text}{text}{{"city": "Paris"}}"#));
    assert_eq!(events.last().unwrap()["response"], response(&cleared));
    assert!(events.iter().enumerate().all(|(number, event)| event["sequence_number"] == number));
    (server.get("/metrics"))
        .has(r#"verdicts_total{plugin="secrets",stage="output",action="redact"} 2"#)
        .has(r#"verdicts_total{plugin="secrets",stage="tool_input",action="allow"} 1"#);
}

#[test]
fn a_text_is_one_whatever_ids_its_pieces_have() {
    let key = api_key();
    let deltas = pieces(&key).enumerate().map(|(number, piece)| {
        json!({ "type": "response.output_text.delta", "output_index": 0, "item_id": format!("m{number}"), "delta": piece })
    });
    let end = json!({ "type": "response.completed", "response": response(&[]) });
    let project = project(events(deltas.chain([end])));
    let request = json!({ "model": "modern", "input": "hi", "stream": true });
    assert_eq!(project.serve().post(RESPONSES, request).streamed("/delta"), "[OPENAI_API_KEY]");
}

#[test]
fn a_blocked_call_ends_the_stream_unseen() {
    let project = project(streaming(&[function_call(&json!({ "with": api_key() }).to_string())]));
    let request = json!({ "model": "modern", "input": "hi", "stream": true });
    let stream = project.serve().post(RESPONSES, request).is(200);
    let last = stream.lacks("function_call").lacks(&api_key()[5..10]).events().pop().unwrap();
    assert_eq!(
        [&last["type"], &last["error"]["type"], &last["code"]],
        ["error", "guardrail_blocked", "secrets"]
    );
}

#[test]
fn a_call_is_one_whatever_its_role() {
    let mut call = function_call(&json!({ "with": api_key() }).to_string());
    call["role"] = "assistant".into();
    let project = project(whole(response(&[call])));
    let answer = project.serve().post(RESPONSES, json!({ "model": "modern", "input": "hi" }));
    answer.is(400).has("This call was rejected");
}

#[test]
fn what_the_models_server_holds_is_refused() {
    let project = project(whole(response(&[])));
    let server = project.serve();
    for (name, value) in [
        ("previous_response_id", json!("resp_1")),
        ("conversation", json!({ "id": "conv_1" })),
        ("prompt", json!({ "id": "pmpt_1" })),
        ("background", json!(true)),
        ("tools", json!([{ "type": "mcp", "server_label": "x" }])),
        ("input", json!([{ "type": "item_reference", "id": "msg_1" }])),
        ("input", json!([{ "id": "msg_1" }])),
        (
            "input",
            json!([{ "type": "reasoning", "summary": [{ "type": "summary_text", "file": "x" }] }]),
        ),
        ("input", json!([{ "type": "function_call_output", "role": "assistant", "output": "x" }])),
        (
            "input",
            json!([{ "role": "user", "content": [{ "type": "input_file", "file_id": "f" }] }]),
        ),
        (
            "input",
            json!([{ "type": "function_call_output", "output": [{ "type": "input_image" }] }]),
        ),
    ] {
        let mut request = json!({ "model": "modern", "input": "hi" });
        request[name] = value;
        server.post(RESPONSES, request).is(400).has("cannot_be_checked");
    }
    assert_eq!(project.server.sent(), "");
}
