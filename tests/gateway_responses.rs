//! The pass-through over the Responses API, and both APIs under arbitrary input.

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::gateway::{EVERYWHERE, events, pieces, whole};
use crate::support::{Project, Reply, TextChecks, api_key, say, seeded};

const RESPONSES: &str = "/v1/responses";
pub const MODEL: &str = r#"
[models.modern]
api = "openai-responses"
base_url = "$SERVER/v1"
name = "modern"
"#;

fn project(reply: Reply) -> Project {
    let project = Project::new(&format!("{EVERYWHERE}{MODEL}"));
    project.server.script("modern", [reply]);
    project
}

pub fn message(text: &str) -> Value {
    let part = json!({ "type": "output_text", "text": text, "annotations": [] });
    json!({ "id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [part] })
}

fn reasoning(text: &str) -> Value {
    let part = json!({ "type": "summary_text", "text": text });
    json!({ "id": "rs_1", "type": "reasoning", "summary": [part], "encrypted_content": "gAAA" })
}

pub fn function_call(arguments: &str) -> Value {
    json!({ "id": "fc_1", "type": "function_call", "call_id": "call_1", "name": "look_up", "arguments": arguments })
}

pub fn response(output: &[Value]) -> Value {
    json!({ "id": "resp_1", "object": "response", "created_at": 1_800_000_000, "status": "completed", "model": "modern", "output": output })
}

/// The events by which a server writes `output`.
pub fn streaming(output: &[Value]) -> Reply {
    let mut all = vec![json!({ "type": "response.created", "response": response(&[]) })];
    for (index, item) in output.iter().enumerate() {
        let mut add = |kind: &str, name: &str, value: &Value| {
            let mut event =
                json!({ "type": format!("response.{kind}"), "output_index": index, name: value });
            if name != "item" {
                let part =
                    if item["type"] == "reasoning" { "summary_index" } else { "content_index" };
                (event["item_id"], event[part]) = (item["id"].clone(), json!(0));
            }
            all.push(event);
        };
        let (kind, part_kind, part) = match item["type"].as_str().unwrap() {
            "message" => ("output_text", Some("content_part"), &item["content"][0]),
            "reasoning" => {
                ("reasoning_summary_text", Some("reasoning_summary_part"), &item["summary"][0])
            }
            _ => ("function_call_arguments", None, item),
        };
        let name = if part_kind.is_some() { "text" } else { "arguments" };
        add("output_item.added", "item", item);
        part_kind.inspect(|kind| add(&format!("{kind}.added"), "part", part));
        for piece in pieces(part[name].as_str().unwrap()) {
            add(&format!("{kind}.delta"), "delta", &json!(piece));
            add("novelty.delta", "delta", &json!(piece));
            add("novelty_piece", "delta", &json!(piece));
        }
        add(&format!("{kind}.done"), name, &part[name]);
        part_kind.inspect(|kind| add(&format!("{kind}.done"), "part", part));
        add("output_item.done", "item", item);
    }
    events(
        all.into_iter()
            .chain([json!({ "type": "response.completed", "response": response(output) })]),
    )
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

/// Objects made of the APIs' own words in any arrangement, with a key wherever text can stand.
fn arbitrary_object() -> impl Strategy<Value = Value> {
    let words =
        |words: &'static str| prop::sample::select(Vec::from_iter(words.split_whitespace()));
    let name = words(
        "type role content text delta message choices index tool_calls function name arguments \
         input output item part response summary refusal tools usage finish_reason novelty \
         id call_id signature file",
    );
    let word = words(
        "user assistant tool text message function_call function_call_output reasoning é\\ \
         response.output_text.delta response.output_item.added response.output_item.done response.completed",
    );
    let leaf = prop_oneof![
        3 => word.prop_map(Value::from),
        2 => Just(json!(api_key())),
        1 => prop::sample::select(vec![json!(null), json!(true), json!(0), json!(-1.5), json!(u64::MAX)]),
    ];
    let object = move |value: BoxedStrategy<Value>| {
        prop::collection::vec((name.clone(), value), 0..6).prop_map(Value::from_iter)
    };
    let nested = object.clone();
    let value = leaf.prop_recursive(4, 48, 4, move |inner| {
        prop_oneof![2 => nested(inner.clone()), 1 => prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    });
    object(value.boxed())
}

#[test]
fn no_request_or_reply_breaks_the_server_or_leaks() {
    let config = format!(
        "agents.front.model = \"small\"\nserver.expose = [\"front\", \"default\", \"modern\"]{EVERYWHERE}{MODEL}"
    );
    let project = Project::new(&config).small_replies([say("Hello.")]);
    let (server, key) = (project.serve(), api_key());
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

        let (chat, responses) = (("/v1/chat/completions", "messages"), (RESPONSES, "input"));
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
    server.log().lacks("panicked").lacks(&key);
}
