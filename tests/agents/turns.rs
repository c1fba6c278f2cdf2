//! The agent loop: turns, tool calls, and how a run ends.

use std::io::Read;
use std::time::Duration;

use serde_json::json;

use crate::support::{Project, Running, TextChecks, act, call, say};

const WITH_TOOL: &str = r#"agents.a = { instructions = "Be brief.", tools = ["misfit"] }"#;

#[test]
fn a_sandboxed_tool_answers_the_model() {
    let project = Project::new(WITH_TOOL).replies([act("reverse", "desserts"), say("Done.")]);
    let result = project.ask("hello").exits(0).json();

    assert_eq!(project.server.results(), ["stressed"]);
    assert_eq!(
        project.server.last()["messages"][0],
        json!({ "role": "system", "content": "Be brief." })
    );
    assert_eq!(
        [&result["status"], &result["output"], &result["agent"]],
        ["completed", "Done.", "a"]
    );
    assert_eq!(result["usage"], json!({ "requests": 2, "input_tokens": 20, "output_tokens": 10 }));
}

#[test]
fn a_schema_and_arguments_reach_the_model_as_they_were_written() {
    let arguments = r#"{"do": "echo",  "arg": "x"}"#;
    let project = Project::new(WITH_TOOL).replies([call("act", arguments), say("Done.")]);
    project.ask("hello").exits(0);

    let request = project.server.last();
    request["tools"][0].to_string().has(r#""properties":{"do":{"type":"string"},"arg":"#);
    assert_eq!(request["messages"][2]["tool_calls"][0]["function"]["arguments"], arguments);
}

#[test]
fn each_message_is_printed_on_its_own_line() {
    let project = Project::new(WITH_TOOL).replies([say("稍等").and_act("echo", "x"), say("好了")]);
    assert_eq!(project.pipe(&["run"], "你好\n").exits(0).stdout, "稍等\n好了\n");
    assert_eq!(project.server.last()["messages"][1]["content"], "你好");
}

#[test]
fn earlier_turns_come_from_a_messages_file() {
    let messages = json!([
        { "role": "developer", "content": [{ "type": "text", "text": "Rhyme." }] },
        { "role": "assistant", "content": null, "tool_calls": [{ "id": "1", "function": { "name": "act", "arguments": {} } }] },
        { "role": "tool", "tool_call_id": "1", "content": "earlier" },
        { "role": "user", "content": "And now?" },
    ]);
    let project = Project::new(WITH_TOOL)
        .file("chat.json", &format!("\u{feff}{messages:#}"))
        .replies([say("So.")]);
    project.run(&["run", "--messages", "chat.json"]).exits(0);
    assert_eq!(project.server.results(), ["earlier"]);
    project.server.sent().has("Rhyme.").has("And now?");
}

#[test]
fn a_part_that_no_guardrail_can_read_is_refused() {
    let messages = json!([{ "role": "user", "content": [{ "type": "image_url", "image_url": { "url": "x" } }] }]);
    let project = Project::new(WITH_TOOL).file("chat.json", &messages.to_string());
    project.run(&["run", "--messages", "chat.json"]).exits(2).stderr.has("only text parts");
}

#[test]
fn a_message_without_content_is_not_sent_empty() {
    let project =
        Project::new(WITH_TOOL).file("chat.json", r#"[{"role": "user", "contents": "hello"}]"#);
    project
        .run(&["run", "--messages", "chat.json"])
        .exits(2)
        .stderr
        .has("message 1 has no `content`");
    for (messages, fault) in [
        (r#"[{"role": "tool", "tool_call_id": "z", "content": "hi"}]"#, "no earlier call"),
        (r#"{"messages": []}"#, "pass only its `messages`"),
    ] {
        project.pipe(&["run", "--messages", "-"], messages).exits(2).stderr.has(fault);
    }
}

#[test]
fn bad_calls_go_back_to_the_model() {
    let bad = call("akt", "{}")
        .and_call("act", r#"{"do":"#)
        .and_call("act", r#"{"do":7,"arg":""}"#)
        .and_call("act", r#"{"do":7,"arg":"","do":"echo"}"#)
        .and_act("fail", "out of stock")
        .and_act("panic", "private thought");
    let project = Project::new(WITH_TOOL).replies([bad, say("Recovered.")]);
    let outcome = project.ask("hello").exits(0);

    let expected = [
        "no such tool",
        "not valid JSON",
        "schema",
        "repeat a key",
        "Error: out of stock",
        "crashed",
    ];
    let results = project.server.results();
    assert_eq!(results.len(), expected.len());
    for (result, expected) in results.iter().zip(expected) {
        result.has(expected).lacks("private");
    }
    outcome.stderr.has("the tool `act` failed").lacks("private");
}

#[test]
fn the_calls_of_one_reply_run_at_once() {
    let config = format!("{WITH_TOOL}\nplugins.misfit.allow.http = ['$SERVER']");
    let project = Project::new(&config)
        .replies([act("get", "$SERVER/stall").and_act("get", "$SERVER/stall")]);
    let mut child = Running::start(&mut project.command(&["run", "hello"]));
    project.server.wait_until(|server| server.visits().len() == 2);
    assert!(child.try_wait().unwrap().is_none());
    drop(child);
}

#[test]
fn a_looping_model_is_stopped() {
    let project = Project::new(WITH_TOOL).replies([act("echo", "x")]);
    assert_eq!(project.ask("hello").exits(1).json()["error"]["kind"], "max_turns");
    assert_eq!(project.server.requests("main").len(), 10);

    project.run(&["run", "--max-turns", "2", "hello"]).exits(1);
    assert_eq!(project.server.requests("main").len(), 12);
}

#[test]
fn a_reply_that_was_cut_off_runs_nothing() {
    let config = format!("{WITH_TOOL}\nplugins.misfit.allow.http = ['$SERVER']");
    let project =
        Project::new(&config).replies([act("get", "$SERVER/service").finishing("length")]);
    project.ask("hello").exits(1).stderr.has("token cap");
    assert!(project.server.visits().is_empty());

    let project = project.replies([say("Half an").finishing("length")]);
    assert_eq!(project.ask("hello").exits(0).json()["truncated"], true);
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_run_that_waits_or_spins() {
    for reply in [say("One ").hanging(), say("One ").and_act("spin", "")] {
        let project = Project::new(WITH_TOOL).replies([reply.after(Duration::from_millis(50))]);
        let mut child = project.command(&["run", "hello"]).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0; 3]).unwrap();
        project.program("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130));
    }
}
