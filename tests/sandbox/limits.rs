//! A misbehaving guest for each limit, and fairness among guests.

use std::sync::Arc;
use std::time::Duration;

use banister::guard::Stage;
use banister::model::{Script, ScriptedModel};
use banister::sandbox::{Directory, Failure, Grants, Limits, LoadError, PluginSpec};
use banister::tool::ToolError;
use banister::{Agent, Call, Runner, block_on};
use futures::future::join_all;
use serde_json::json;

use crate::support::{ModelServer, Project, TextChecks, act, guests, say};

/// For a guest that must be stopped by something other than the clock.
const PATIENT: Duration = Duration::from_secs(120);

fn spec(config: serde_json::Value, grants: Grants, timeout: Duration) -> PluginSpec {
    let limits =
        Limits { timeout: Some(timeout), disk: 1 << 20, http_bytes: 50_000, ..Limits::default() };
    PluginSpec { grants, limits, ..guests::misfit(config) }
}

/// Checks that a deed fails for this reason, in a call and at load.
#[track_caller]
fn fails(deed: &str, argument: &str, grants: &Grants, expected: Failure) {
    let timeout = if let Failure::Timeout(timeout) = expected { timeout } else { PATIENT };
    let at_load = spec(json!({ "at_init": [deed, argument] }), grants.clone(), timeout);
    assert_eq!(
        block_on(guests::sandbox().load(at_load)).err(),
        Some(LoadError::Start(expected.clone())),
        "{deed}"
    );
    fails_in_a_call(deed, argument, grants, expected);
}

#[track_caller]
fn fails_in_a_call(deed: &str, argument: &str, grants: &Grants, expected: Failure) {
    let timeout = if let Failure::Timeout(timeout) = expected { timeout } else { PATIENT };
    let tool = guests::load(spec(json!({}), grants.clone(), timeout)).tools().unwrap().remove(0);
    let perform = |deed, argument| {
        block_on(tool.call(&json!({ "do": deed, "arg": argument }).to_string(), &Call::default()))
    };
    assert_eq!(perform(deed, argument), Err(ToolError::Broke(expected.to_string())), "{deed}");
    assert_eq!(perform("echo", "alive"), Ok("alive".into()));
}

#[test]
fn a_guest_that_takes_too_long_is_stopped() {
    const TIMEOUT: Duration = Duration::from_secs(2);
    let server = ModelServer::start();
    let grants = Grants { http: vec![server.origin().parse().unwrap()], ..Grants::default() };
    let stall = format!("{}/stall", server.origin());
    std::thread::scope(|scope| {
        for (deed, argument) in [("spin", ""), ("sleep", "3600000"), ("flood", ""), ("get", &stall)]
        {
            let grants = &grants;
            scope.spawn(move || fails(deed, argument, grants, Failure::Timeout(TIMEOUT)));
        }
    });
}

#[test]
fn a_guest_that_takes_too_much_is_stopped() {
    let none = &Grants::default();
    fails("allocate", "", none, Failure::Memory(128 << 20));
    fails("recurse", "", none, Failure::StackOverflow);
    fails("exit", "", none, Failure::Exited);
    fails("panic", "", none, Failure::Crashed("a panic or an exception".into()));
    fails("hoard", "", none, Failure::Handles);
    fails("spans", "", none, Failure::Spans);
    fails("much-random", "", none, Failure::Random);
    fails_in_a_call("long-reply", "", none, Failure::Reply(8 << 20));
    fails_in_a_call(
        "fill-context",
        "x",
        &Grants { set_context: vec!["x".into()], ..Grants::default() },
        Failure::Kept,
    );
    fails(
        "agents",
        "b",
        &Grants { agents: vec!["b".into()], ..Grants::default() },
        Failure::AgentRuns,
    );
}

#[test]
fn a_guest_cannot_fill_a_disk() {
    let deeds = [
        ("fill-file", "/out/log"),
        ("fill-files", "/out"),
        ("fill-folders", "/out"),
        ("fill-directly", ""),
        ("stretch-file", "/out/log"),
    ];
    for (deed, argument) in deeds {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("out")).unwrap();
        let grants = Grants {
            directories: vec![Directory::new(root.path(), "out".as_ref(), true)],
            ..Grants::default()
        };
        fails_in_a_call(deed, argument, &grants, Failure::Disk(1 << 20));
        let entries = Vec::from_iter(std::fs::read_dir(root.path().join("out")).unwrap().flatten());
        assert!(
            entries.len() <= 256
                && entries.iter().map(|entry| entry.metadata().unwrap().len()).sum::<u64>()
                    <= 1 << 20
        );
        fails_in_a_call("hoard-files", "/out", &grants, Failure::Handles);
    }
}

#[test]
fn http_is_counted_even_if_the_guest_ignores_the_errors() {
    let server = ModelServer::start();
    let grants = Grants { http: vec![server.origin().parse().unwrap()], ..Grants::default() };
    fails_in_a_call("requests", server.origin(), &grants, Failure::HttpRequests(32));
    assert_eq!(server.visits().len(), 32);
    fails("post", server.origin(), &grants, Failure::HttpBytes(50_000));
    fails("get", &format!("{}/large", server.origin()), &grants, Failure::HttpBytes(50_000));

    fails("long-header", server.origin(), &grants, Failure::Headers);
    let tool = guests::load(spec(json!({}), grants, PATIENT)).tools().unwrap().remove(0);
    let arguments = json!({ "do": "long-url", "arg": server.origin() }).to_string();
    let refused = ToolError::Reported("the URL is not valid".into());
    assert_eq!(block_on(tool.call(&arguments, &Call::default())), Err(refused));
    assert_eq!(server.visits().len(), 34, "only the two `get`s came through");
}

/// Enough of an export for the host to instantiate a component whose core instance is `$i`.
const EMPTY_SETUP: &str = r#"(core func $f (alias core export $i "f")) (func $f (canon lift (core func $f)))
        (instance $setup (export "describe" (func $f)) (export "init" (func $f)))
        (export "banister:plugin/setup@0.1.0" (instance $setup))"#;

#[test]
fn memories_and_tables_share_one_limit() {
    for hoard in ["(memory 12) (memory 12)", "(memory 12) (table 100000 funcref)"] {
        let module = format!(
            r#"(core module $m {hoard} (func (export "f"))) (core instance $i (instantiate $m))"#
        );
        let wasm = wat::parse_str(format!("(component {module} {EMPTY_SETUP})")).unwrap();
        let spec = PluginSpec {
            limits: Limits { memory: 1 << 20, ..Limits::default() },
            ..PluginSpec::new("hoard", wasm)
        };
        assert_eq!(
            block_on(guests::sandbox().load(spec)).err(),
            Some(LoadError::Start(Failure::Memory(1 << 20)))
        );
    }
}

#[test]
fn host_calls_in_a_straight_line_meet_the_deadline() {
    // No loop and no call of the guest's own, so no place where an epoch is checked.
    let calls = "(drop (call $now))".repeat(50_000);
    let wasm = wat::parse_str(format!(
        r#"(component
            (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock (export "now" (func (result u64)))))
            (core func $now (canon lower (func $clock "now")))
            (core module $m (import "" "now" (func $now (result i64))) (func $start {calls}) (start $start) (func (export "f")))
            (core instance $i (instantiate $m (with "" (instance (export "now" (func $now))))))
            {EMPTY_SETUP})"#
    ));
    let timeout = Duration::from_micros(500);
    let spec = PluginSpec {
        limits: Limits { timeout: Some(timeout), ..Limits::default() },
        ..PluginSpec::new("line", wasm.unwrap())
    };
    assert_eq!(
        block_on(guests::sandbox().load(spec)).err(),
        Some(LoadError::Start(Failure::Timeout(timeout)))
    );
}

fn runner() -> Runner {
    Runner::builder().build().unwrap()
}

#[test]
fn a_check_passes_while_another_plugin_hogs_every_core_and_its_slots() {
    let quick = [guests::load(spec(json!({}), Grants::default(), PATIENT)).guard().unwrap()];
    for deed in [["spin", ""], ["sleep", "3600000"]] {
        let hog = guests::load(spec(json!({ "at_check": deed }), Grants::default(), PATIENT))
            .guard()
            .unwrap();
        // A runtime of its own, so that other tests keep their threads.
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let check =
                |guard| Box::pin(async move { runner().check(Stage::Input, &[guard], "x").await });
            let mut hogs = Vec::new();
            for mut hog in std::iter::repeat_n(hog, 500).map(check) {
                // After its first poll, a check has a sandbox or is in the queue for one.
                assert!(futures::poll!(tokio::task::unconstrained(&mut hog)).is_pending());
                hogs.push(tokio::spawn(hog));
            }
            assert!(tokio::spawn(check(quick[0].clone())).await.unwrap().outcome.is_ok());
            assert!(hogs.iter().all(|hog| !hog.is_finished()));
        });
    }
}

#[test]
fn more_calls_than_slots_wait_their_turn() {
    let guards =
        [guests::load(spec(json!({ "at_check": ["sleep", "2"] }), Grants::default(), PATIENT))
            .guard()
            .unwrap()];
    let runner = runner();
    let checks = block_on(join_all((0..1500).map(|_| runner.check(Stage::Input, &guards, "x"))));
    assert!(checks.iter().all(|checked| checked.outcome.is_ok()));
}

#[test]
fn nested_agents_do_not_deadlock_the_pool() {
    let model = Arc::new(ScriptedModel::new(Script::default()));
    let asking = |next: &str| {
        let grants = Grants { agents: vec![next.into()], ..Grants::default() };
        guests::load(spec(json!({ "at_check": ["run-agent", next] }), grants, PATIENT))
            .guard()
            .unwrap()
    };
    let chain = [("a", Some("b")), ("b", Some("c")), ("c", Some("d")), ("d", None)];
    let agents = chain.map(|(name, next)| {
        next.map(asking).into_iter().fold(Agent::new(name, model.clone()), Agent::input_guardrail)
    });
    let runner = agents
        .into_iter()
        .fold(Runner::builder(), |builder, agent| builder.agent(agent))
        .build()
        .unwrap();

    let results = block_on(join_all((0..600).map(|_| runner.run("hello").into_future())));
    assert!(
        results.iter().all(|result| result.as_ref().is_ok_and(|result| result
            .summary
            .usage
            .requests
            == 4))
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_host_runs_without_the_pools_address_space() {
    let project = Project::new("agents.a = { tools = ['misfit'], guardrails.output = ['pii'] }")
        .replies([act("reverse", "desserts").and_act("allocate", ""), say("ada@example.com")]);
    let mut shell = project.program("sh");
    shell
        .args(["-c", r#"ulimit -v 2000000 && exec "$0" run --verbose hello"#])
        .arg(Project::binary());
    let outcome = crate::support::Outcome::from(shell.output().unwrap()).exits(0);

    assert_eq!(outcome.stdout, "[EMAIL]\n");
    outcome.stderr.has("no instance pool");
    project.server.results().concat().has("stressed").has("limits.memory");
}
