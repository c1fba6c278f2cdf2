//! The local store, its switches, and `trace list` and `trace show`.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Project, Reply, TextChecks, act, call, eventually, say, trace_files};

const GUARDED: &str = r#"
    guardrails.input = ["pii", "g"]
    plugins.g = { source = "misfit", config = { on = "stop", verdict = "trip" } }
    agents.a = { tools = ["misfit"], handoffs = ["b"] }
    agents.b = {}
"#;

fn list(project: &Project, filter: &[&str]) -> Vec<Value> {
    let listed = project.run(&[&["trace", "list", "--json"], filter].concat()).exits(0).json();
    listed.as_array().unwrap().clone()
}

#[test]
fn a_trace_is_shown_as_json_and_as_a_tree() {
    let project =
        Project::new(GUARDED).replies([act("echo", "x"), call("transfer_to_b", "{}"), say("Hi.")]);
    let id = format!("trace_{}", "a1".repeat(16));
    let named = ["--workflow=Desk", "--group=t-9", r#"--metadata={"shop":1}"#, "--trace-id", &id];
    project.run(&[&["run", "I am ada@example.com"], &named[..]].concat()).exits(0);

    let trace = project.run(&["trace", "show", &id, "--json"]).exits(0).json();
    assert_eq!(
        [&trace["workflow_name"], &trace["group_id"], &trace["status"]],
        ["Desk", "t-9", "completed"]
    );
    assert_eq!(trace["metadata"], json!({ "shop": 1 }));
    let (agent, pii) = (&trace["spans"][0], &trace["spans"][1]);
    assert_eq!((&agent["parent_id"], &pii["parent_id"]), (&Value::Null, &agent["id"]));
    assert_eq!(pii["span_data"]["labels"], json!(["EMAIL"]));
    assert_eq!(pii["span_data"]["digest"].as_str().unwrap().len(), 64);

    let tree = project.run(&["trace", "show", "last"]).exits(0).stdout;
    let steps = tree.lines().skip(4).map(|line| String::from_iter(line.chars().skip(21)));
    assert_eq!(
        Vec::from_iter(steps),
        [
            "agent a",
            "├─ guardrail pii at input: redact EMAIL",
            "├─ guardrail g at input: allow",
            "├─ generation main 10 tokens in, 5 out",
            "├─ function act",
            "│  └─ guardrail pii at input: allow",
            "├─ generation main 10 tokens in, 5 out",
            "└─ function transfer_to_b",
            "   └─ handoff b from a",
            "agent b",
            "└─ generation main 10 tokens in, 5 out",
        ]
    );
}

#[test]
fn traces_are_listed_newest_first_and_filtered() {
    let project = Project::new(GUARDED).replies([say("Hi.")]);
    assert!(list(&project, &[]).is_empty());
    project.run(&["trace", "show", "last"]).exits(1).stderr.has("no trace is stored");
    project.run(&["trace", "show", "../x"]).exits(2).stderr.has("32 letters or digits");
    project.run(&["run", "--trace-id=trace_1", "hello"]).exits(2);

    project.run(&["run", "--workflow=one", "--group=x", "hello"]).exits(0);
    project.run(&["run", "--workflow=two", "--group=x", "stop"]).exits(3);
    project.run(&["run", "--workflow=three", "ada@example.com"]).exits(0);
    for (filter, expected) in [
        (&[][..], &["three", "two", "one"][..]),
        (&["-n1"], &["three"]),
        (&["--blocked"], &["two"]),
        (&["--guardrail=pii"], &["three"]),
        (&["--guardrail=pii", "--blocked"], &[]),
        (&["--workflow=one"], &["one"]),
        (&["--group=x"], &["two", "one"]),
    ] {
        let names = list(&project, filter).into_iter().map(|trace| trace["workflow_name"].clone());
        assert_eq!(Vec::from_iter(names), expected, "{filter:?}");
    }
    project.run(&["trace", "list"]).exits(0).stdout.has("blocked    two").has("g: tripwire");
}

#[test]
fn a_pass_through_is_listed_as_it_ended() {
    let config = r#"
        guardrails.input = ["lax", "g"]
        plugins.lax = { source = "misfit", on_error = "allow", config = { on = "odd", verdict = "quote" } }
        plugins.g = { source = "misfit", config = { on = "stop", verdict = "trip" } }
    "#;
    let unreadable = Reply::raw(200, &[("content-type", "application/json")], "[]");
    let project = Project::new(config).replies([say("Hi."), unreadable]);
    let server = project.serve();
    for (text, code, status) in
        [("odd", 200, "completed"), ("stop", 400, "blocked"), ("hi", 502, "failed")]
    {
        server.chat_with("default", text, &[("x-banister-group", text)]).is(code);
        let trace = eventually("its trace", || list(&project, &["--group", text]).pop());
        assert_eq!(trace["status"], status);
    }
}

#[test]
fn recorded_text_cannot_drive_a_terminal() {
    let hostile = "x\u{1b}[2J\u{9b}31m\ry";
    let project = Project::new("tracing.include_sensitive_data = true\nagents.a = {}")
        .env("CLICOLOR_FORCE", "1")
        .replies([say(hostile)]);
    project.run(&["run", "--workflow", hostile, "--group", hostile, hostile]).exits(0);
    for command in [&["trace", "list"][..], &["trace", "show"], &["trace", "show", "--json"]] {
        project
            .run(command)
            .exits(0)
            .stdout
            .has("[2J")
            .lacks("\u{1b}[2J")
            .lacks("\u{9b}")
            .lacks("\r");
    }
    assert_eq!(list(&project, &[])[0]["workflow_name"], hostile);
}

#[test]
fn each_switch_turns_tracing_off() {
    let agent = "agents.a = {}";
    for (project, flag) in [
        (Project::new(agent), "--no-trace"),
        (Project::new(&format!("tracing.enabled = false\n{agent}")), "--agent=a"),
        (Project::new(agent).env("OPENAI_AGENTS_DISABLE_TRACING", "TRUE"), "--agent=a"),
    ] {
        let origin = project.server.origin().to_owned();
        let project = project.replies([say("Hi.")]).env("OTEL_EXPORTER_OTLP_ENDPOINT", origin);
        assert_eq!(
            project.run(&["run", "--json", flag, "hi"]).exits(0).json()["trace_id"],
            Value::Null
        );
        assert!(!project.path("data").exists() && project.server.visits().is_empty());
    }
}

#[test]
fn commands_that_run_no_agent_record_nothing() {
    let project = Project::new(GUARDED);
    project.run(&["validate"]).exits(0);
    project.run(&["check", "stop"]).exits(3);
    assert!(!project.path("data").exists());
}

#[test]
fn processes_write_at_once_and_lose_nothing() {
    let project = Project::new("agents.a = {}").replies([say("Hi.")]);
    let runs = Vec::from_iter((0..12).map(|_| project.command(&["run", "hi"]).spawn().unwrap()));
    runs.into_iter().for_each(|run| assert!(run.wait_with_output().unwrap().status.success()));
    assert_eq!(list(&project, &[]).len(), 12);

    #[cfg(unix)]
    for path in [project.path("data/traces"), trace_files(&project.path("data/traces")).remove(0)] {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);
    }
}

#[test]
fn a_store_that_cannot_be_written_fails_no_run() {
    let project = Project::new("agents.a = {}").replies([say("Hi.")]).file("data/traces", "");
    project.run(&["run", "hi"]).exits(0).stderr.has("are being dropped");
}

#[test]
fn traces_past_their_age_go_at_the_next_write() {
    let project = Project::new("tracing.store.max_age = '1h'\nagents.a = {}").replies([say("Hi.")]);
    project.ask("old").exits(0);
    let begun = SystemTime::UNIX_EPOCH.elapsed().unwrap() - Duration::from_secs(7200);
    let aged = project.path(&format!("data/traces/{}.traces", begun.as_micros()));
    fs::rename(&trace_files(&project.path("data/traces"))[0], aged).unwrap();
    assert_eq!(list(&project, &[]).len(), 1);

    let new = project.ask("new").exits(0).json()["trace_id"].clone();
    assert_eq!(Vec::from_iter(list(&project, &[]).iter().map(|trace| &trace["id"])), [&new]);
}
