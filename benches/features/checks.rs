//! Guardrails and tools without a model.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::interfaces::Exchange;
use crate::measure::{Cost, Meter, Table};
use crate::runs::read_notes;
use crate::support::wire::Api;
use crate::support::{Outcome, Project, Response};
use crate::texts::{FINDING, Texts, assert_cleared};

const FINDERS: &str = "guardrails.input = ['secrets', 'pii']";

pub fn rows(table: &Table) {
    table.row("Many texts", "`check --jsonl`", (100_000, "lines"), |count| {
        check_lines(crate::project(FINDERS), &passages(count))
    });
    table.row("Many texts", "`eval`", (100_000, "lines"), eval);
    table.row("One long text", "`check`", (5000, "KB"), |kilobytes| {
        let (project, text) = (crate::project(FINDERS), Texts::new().text(kilobytes * 1000));
        let check = |outcome: Outcome| assert_cleared(&text, &outcome.exits(0).stdout);
        Meter::Commands.time(|| project.pipe(&["check"], &text), check)
    });
    table.row("One long text", "`/v1/check`", (5000, "KB"), |kilobytes| {
        let (project, text) = (crate::project(FINDERS), Texts::new().text(kilobytes * 1000));
        let server = project.serve();
        let request = server.request("/v1/check", &json!({ "text": text }));
        Meter::Process(server.pid()).time(
            || Response::to(request.try_clone().unwrap()),
            |response| assert_cleared(&text, response.is(200).json()["text"].as_str().unwrap()),
        )
    });
    table.row("Tool calls in turn", "`mcp`", (1000, "calls"), mcp);
}

fn passages(count: usize) -> Vec<String> {
    let mut texts = Texts::new();
    (0..count).map(|_| texts.passage()).collect()
}

/// Both `check` and `eval` read this file.
fn with_lines(project: Project, texts: &[String]) -> Project {
    let line =
        |text: &String| format!("{}\n", json!({ "text": text, "label": FINDING.is_match(text) }));
    project.bytes("texts.jsonl", String::from_iter(texts.iter().map(line)))
}

pub fn check_lines(project: Project, texts: &[String]) -> Cost {
    let project = with_lines(project, texts);
    let check = |outcome: Outcome| {
        let lines = outcome.exits(0).stdout;
        assert_eq!(lines.lines().count(), texts.len());
        for (text, line) in texts.iter().zip(lines.lines()) {
            let line: Value = serde_json::from_str(line).unwrap();
            assert_cleared(text, line["text"].as_str().unwrap());
        }
    };
    Meter::Commands.time(|| project.run(&["check", "--jsonl", "texts.jsonl"]), check)
}

fn eval(count: usize) -> Cost {
    let project = with_lines(crate::project(FINDERS), &passages(count));
    Meter::Commands.time(
        || project.run(&["eval", "texts.jsonl", "--json", "--min-f1", "1"]),
        |outcome| assert_eq!(outcome.exits(0).json()["texts"], count),
    )
}

fn mcp(count: usize) -> Cost {
    let mut texts = Texts::new();
    let mut exchange = Exchange::new(&mut texts);
    read_notes(&mut exchange, &mut texts, count, 1);
    let project = exchange.prepare(Api::Chat);
    let mut child = project.command(&["mcp"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut id = 0;
    let mut ask = |method: &str, params: Value| {
        id += 1;
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        stdin.write_all(format!("{request}\n").as_bytes()).unwrap();
        lines.next().unwrap().unwrap()
    };
    let client = json!({ "name": "bench", "version": "1" });
    ask(
        "initialize",
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
    );

    let read = |n| json!({ "name": "read", "arguments": { "path": format!("notes/{n}.txt") } });
    let check = |answers: Vec<String>| {
        for (note, answer) in exchange.notes.iter().zip(answers) {
            let answer: Value = serde_json::from_str(&answer).unwrap();
            assert_cleared(note, answer["result"]["content"][0]["text"].as_str().unwrap());
        }
    };
    let work = || (0..count).map(|n| ask("tools/call", read(n))).collect();
    let cost = Meter::Process(child.id()).time(work, check);
    drop(stdin);
    child.wait().unwrap();
    cost
}
