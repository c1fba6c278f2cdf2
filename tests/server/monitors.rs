//! A monitor does not delay an answer, and the server waits for it when it stops.
#![cfg(unix)]

use std::io::Write;
use std::net::TcpStream;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::support::{CHAT, McpClient, Project, Reply, TextChecks, judge, say};

fn monitored(stage: &str, more: &str, verdict: Reply) -> Project {
    let config = format!(
        "guardrails.{stage} = ['watch']\nagents.a.tools = ['misfit']\nserver.expose = ['a', 'default']\n{more}\n{}",
        judge("watch", "action = 'monitor', limits.timeout = '1h'")
    );
    Project::new(&config).replies([say("Hi.")]).small_replies([verdict])
}

fn objections(project: &Project) -> usize {
    let listed = project.run(&["trace", "list", "--guardrail", "watch", "--json"]).exits(0).json();
    listed.as_array().unwrap().len()
}

#[test]
fn the_answer_comes_first_and_the_drain_waits_for_the_verdict() {
    let release = CancellationToken::new();
    let verdict = say(r#"{"bad": true}"#).held_until(&release);
    let project = monitored("input", "server.drain_timeout = '1h'", verdict);
    let mut server = project.serve();
    for (model, stream) in [("a", false), ("a", true), ("default", false), ("default", true)] {
        let messages = json!([{ "role": "user", "content": "Hello" }]);
        server
            .post(CHAT, json!({ "model": model, "stream": stream, "messages": messages }))
            .is(200)
            .has("Hi.");
    }
    project.server.wait_until(|model| model.requests("small").len() == 4);
    server.get("/metrics").has("banister_requests_in_flight 0");

    server.signal("TERM");
    server.wait_until(|server| server.log().contains("stopping"));
    release.cancel();
    assert_eq!(server.exit_code(), Some(0));
    assert_eq!(objections(&project), 4);
}

#[test]
fn a_client_that_hangs_up_does_not_escape_a_monitor() {
    let release = CancellationToken::new();
    let verdict = say(r#"{"bad": true}"#).held_until(&release);
    let project = monitored("input", "server.drain_timeout = '1h'", verdict);
    let project = project.replies([say("").hanging()]);
    let mut server = project.serve();
    let body =
        json!({ "model": "a", "messages": [{ "role": "user", "content": "Hello" }] }).to_string();
    let mut client = TcpStream::connect(server.url("").trim_start_matches("http://")).unwrap();
    let head = "host: localhost\r\ncontent-type: application/json\r\ncontent-length";
    write!(client, "POST {CHAT} HTTP/1.1\r\n{head}: {}\r\n\r\n{body}", body.len()).unwrap();
    project.server.wait_until(|model| model.requests("small").len() == 1);
    drop(client);
    server
        .wait_until(|server| server.get("/metrics").body.contains("banister_requests_in_flight 0"));

    release.cancel();
    server.signal("TERM");
    assert_eq!(server.exit_code(), Some(0));
    assert_eq!(objections(&project), 1);
}

#[test]
fn the_drains_end_cancels_a_monitor_and_keeps_its_trace() {
    let project = monitored("input", "server.drain_timeout = '50ms'", say("").hanging());
    let mut server = project.serve();
    server.chat("default", "Hello").is(200);
    project.server.wait_until(|model| model.requests("small").len() == 1);
    server.whole_log().has("cancelling the monitored checks");
    let trace = project.run(&["trace", "show", "--json"]).exits(0).stdout;
    trace.has(r#""status":"completed""#).has(r#""verdict":"cancelled""#);
}

#[test]
fn an_mcp_client_does_not_wait_either() {
    let release = CancellationToken::new();
    let project = monitored("tool_output", "", say(r#"{"bad": true}"#).held_until(&release));
    let mut client = McpClient::open(&project, &[]);
    assert_eq!(client.act("echo", "x").unwrap(), "x");
    drop(client.child.stdin.take());
    release.cancel();
    client.close();
    assert_eq!(objections(&project), 1);
}
