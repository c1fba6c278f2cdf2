//! The local store, its switches, and `trace list` and `trace show`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use banister::Usage;
use banister::trace::{
    Exporter, Recording, Retention, SpanData, SpanId, SpanRecord, Status, Store, TraceId,
    TraceRecord,
};
use serde_json::{Map, Value, json};

use crate::support::{Project, Reply, TextChecks, act, call, eventually, say};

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
    for path in [project.path("data/traces"), files(&project.path("data/traces")).remove(0)] {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);
    }
}

#[test]
fn a_store_that_cannot_be_written_fails_no_run() {
    let project = Project::new("agents.a = {}").replies([say("Hi.")]).file("data/traces", "");
    project.run(&["run", "hi"]).exits(0).stderr.has("are being dropped");
}

fn id(number: u32) -> TraceId {
    format!("trace_{number:032}").parse().unwrap()
}

/// A run with a span of each kind.
fn recording(number: u32, text: &str) -> Arc<Recording> {
    fn name<T: From<&'static str>>() -> T {
        "n".into()
    }
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(9);
    let (stage, verdict, digest) = ("input".into(), "reject".into(), Some(name()));
    let usage = Usage { requests: 1, input_tokens: 2, output_tokens: 3 };
    let kinds = [
        SpanData::Agent {
            name: name(),
            handoffs: vec![],
            tools: vec![name()],
            output_type: name(),
        },
        SpanData::Generation { model: name(), api: name(), usage },
        SpanData::Function { name: name() },
        SpanData::Guardrail {
            name: name(),
            stage,
            verdict,
            triggered: true,
            labels: vec![],
            digest,
        },
        SpanData::Handoff { from_agent: name(), to_agent: name() },
        SpanData::Denial { name: name(), grant: name() },
        SpanData::Custom { name: name() },
    ];
    let spans = kinds.into_iter().zip(0..).map(|(data, place)| SpanRecord {
        id: SpanId(place),
        trace_id: id(number),
        parent_id: place.checked_sub(1).map(SpanId),
        started_at: time,
        ended_at: time,
        data,
        error: None,
        text: Map::from_iter((place == 2).then(|| ("input".into(), text.into()))),
    });
    let trace = TraceRecord {
        id: id(number),
        workflow_name: name(),
        group_id: None,
        metadata: Map::new(),
        started_at: time,
    };
    Arc::new(Recording {
        trace: trace.into(),
        is_first: true,
        status: Status::Blocked,
        spans: spans.collect(),
    })
}

fn files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some()).collect()
}

fn store() -> (tempfile::TempDir, PathBuf, Store) {
    let parent = tempfile::tempdir().unwrap();
    let directory = parent.path().join("traces");
    (parent, directory.clone(), Store::new(directory))
}

fn ids(store: &Store) -> Vec<TraceId> {
    store.list().unwrap().into_iter().map(|trace| trace.id).collect()
}

#[test]
fn the_format_does_not_change_unnoticed() {
    let (_parent, directory, mut store) = store();
    let written = recording(1, "text");
    store.export(std::slice::from_ref(&written)).unwrap();
    let read = store.get(&id(1)).unwrap().unwrap();
    assert_eq!(format!("{:?}", read.spans), format!("{:?}", written.spans));
    // The marker with its version, the length and the checksum. If they differ, raise the version.
    assert_eq!(
        hex::encode(&fs::read(&files(&directory)[0]).unwrap()[..12]),
        "ff425401c50000000ba837a1"
    );
}

#[test]
fn a_torn_or_damaged_record_costs_only_itself() {
    let (_parent, directory, mut store) = store();
    store.export(&[recording(1, ""), recording(2, ""), recording(3, "")]).unwrap();
    let path = files(&directory).remove(0);
    let sound = fs::read(&path).unwrap();
    let (start, end) = (sound.len() / 3, sound.len() / 3 * 2);
    for place in start..end {
        let mut flipped = sound.clone();
        flipped[place] ^= 0x40;
        for bytes in [flipped, [&sound[..place], &sound[end..]].concat()] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(ids(&store), [id(3), id(1)], "at {place}");
        }
    }
}

#[test]
fn the_oldest_traces_make_room() {
    let (_parent, directory, store) = store();
    let mut store = store.retention(Retention { max_size: 32_000, ..Retention::default() });
    for batch in Vec::from_iter((0..1000).map(|number| recording(number, ""))).chunks(300) {
        store.export(batch).unwrap();
        let size: u64 = files(&directory).iter().map(|path| path.metadata().unwrap().len()).sum();
        assert!((28_000..=32_000).contains(&size), "{size}");
    }
    let kept = ids(&store);
    assert_eq!(kept, Vec::from_iter((0..1000).rev().take(kept.len()).map(id)));

    store.export(&[recording(1000, &"x".repeat(30_000))]).unwrap();
    assert!(store.get(&id(1000)).unwrap().unwrap().spans.iter().all(|span| span.text.is_empty()));
}

#[test]
fn traces_past_their_age_go_at_the_next_write() {
    let project = Project::new("tracing.store.max_age = '1h'\nagents.a = {}").replies([say("Hi.")]);
    project.ask("old").exits(0);
    let begun = SystemTime::UNIX_EPOCH.elapsed().unwrap() - Duration::from_secs(7200);
    let aged = project.path(&format!("data/traces/{}.traces", begun.as_micros()));
    fs::rename(&files(&project.path("data/traces"))[0], aged).unwrap();
    assert_eq!(list(&project, &[]).len(), 1);

    let new = project.ask("new").exits(0).json()["trace_id"].clone();
    assert_eq!(Vec::from_iter(list(&project, &[]).iter().map(|trace| &trace["id"])), [&new]);
}

#[test]
fn the_runs_of_one_trace_are_read_as_one() {
    let (_parent, _, mut store) = store();
    store.export(&[recording(1, ""), recording(2, ""), recording(1, "")]).unwrap();
    assert_eq!(ids(&store), [id(1), id(2)]);
    let trace = store.get(&id(1)).unwrap().unwrap();
    assert_eq!((trace.spans.len(), trace.summary.objections.len()), (14, 2));
}
