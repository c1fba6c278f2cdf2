//! `plugin new`, `test`, `inspect` and `list`, where no other language's tools are needed.

use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use crate::support::{Outcome, Project, TextChecks, guests};

fn test(config: &str, cases: &str) -> Outcome {
    Project::new(config).file("cases.toml", cases).run(&["plugin", "test"])
}

#[test]
fn new_refuses_a_bad_name_and_a_folder_in_use() {
    let project = Project::empty().file("mine/notes.txt", "keep");
    for name in ["My Plugin", "1st", "a.b", "a\"b", ".."] {
        project.run(&["plugin", "new", name]).exits(2).stderr.has("cannot name a plugin");
    }
    project.run(&["plugin", "new", "mine"]).exits(2).stderr.has("already exists");
    assert_eq!(fs::read_dir(project.path("mine")).unwrap().count(), 1);
    project.run(&["plugin", "build"]).exits(2).stderr.has("banister plugin new");
}

#[test]
fn build_names_a_missing_toolchain() {
    let project = Project::empty().env("PATH", "");
    for (language, advice) in
        [("rust", "install Rust"), ("python", "install Python"), ("js", "install Node")]
    {
        project.run(&["plugin", "new", language, "--lang", language]).exits(0);
        project.run(&["plugin", "build", language]).exits(1).stderr.has(advice);
    }
}

#[test]
fn test_and_push_tell_of_code_that_is_not_built() {
    let project = Project::empty();
    project.run(&["plugin", "new", "ids", "--lang", "python"]).exits(0);
    let in_project = |args: &[&str]| -> Outcome {
        project.command(args).current_dir(project.path("ids")).output().unwrap().into()
    };
    let touch = |name: &str, seconds| {
        let file = fs::File::options().write(true).open(project.path("ids").join(name)).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
    };
    for args in [&["plugin", "test"][..], &["plugin", "push", "oci://127.0.0.1:1/ids"]] {
        in_project(args).stderr.has("ids.wasm is not built yet; run `banister plugin build`");
    }

    // The cases are newer than the build, which is no reason for another.
    fs::write(project.path("ids/ids.wasm"), "").unwrap();
    for (name, seconds) in [("plugin.py", 1), ("pyproject.toml", 1), ("ids.wasm", 2)] {
        touch(name, seconds);
    }
    in_project(&["plugin", "test"]).stderr.lacks("banister plugin build");
    touch("plugin.py", 3);
    in_project(&["plugin", "test"]).stderr.has("ids.wasm is older than its code");
}

#[test]
fn each_unmet_expectation_is_shown() {
    let cases = r#"
        plugin = "pii"
        case = [
            { name = "right", text = "To ada@example.com", expect.text = "To [EMAIL]" },
            { name = "action", text = "Hello", expect.action = "tripwire" },
            { name = "text", text = "Hello", expect = { text = "Bye", contains = "y" } },
            { name = "more", text = "1", expect = { json = 2, info = 3, context.key = 4 } },
        ]"#;
    let shown = test("", cases).exits(1).stdout;
    shown.has("ok   right: redact").has("of 5s").has("of 128.0 MiB").has("1 passed, 3 failed");
    shown.has("expected tripwire, got allow").has(r#"expected the text "Bye", got "Hello""#);
    shown.has(r#"expected "y" in "Hello""#).has("the JSON 2, got 1").has("the info 3, got null");
    shown.has("`key` to be 4, got null");
}

#[test]
fn denials_prints_and_crashes_are_reported() {
    let cases = r#"
        plugin = "misfit"
        case = [
            { name = "a", tool = "act", arguments = { do = "print", arg = "a clue" } },
            { name = "b", tool = "act", arguments = { do = "get-context", arg = "user" } },
            { name = "c", tool = "act", arguments = { do = "panic", arg = "oh no" } },
            { name = "d", tool = "act", arguments = { do = 1 } },
        ]"#;
    let shown = test("", cases).exits(1).stdout;
    shown
        .has("printed: a clue")
        .has(r#"denied: allow.context = ["user"]"#)
        .has("1 passed, 3 failed");
    shown.has("FAIL c: failed").has("oh no").has("backtrace").has("do not fit the tool's schema");
}

#[test]
fn a_guardrail_that_streams_otherwise_fails() {
    let config =
        r#"plugins.misfit.config = { on = "stop now", verdict = "trip", incremental = true }"#;
    let cases = r#"
        plugin = "misfit"
        case = [{ name = "a", text = "we have gone far enough, so stop now and rest", expect.action = "tripwire" }]"#;
    test(config, cases).exits(1).stdout.has("whole, the answer ends in a tripwire; streamed");
}

#[test]
fn a_faulty_case_is_an_error_at_its_line() {
    for (case, fault) in [
        ("txet = 'a'", "did you mean `text`"),
        ("tool = 'akt'", "did you mean `act`"),
        ("event.kind = 'agent_start'", "exports no hooks"),
    ] {
        let outcome =
            test("", &format!("plugin = 'misfit'\n[[case]]\nname = 'a'\n{case}")).exits(2);
        outcome.stderr.has(fault).has("cases.toml:4");
    }
    test("", "plugin = 'misfit'\ncase = []").exits(2).stderr.has("there is no [[case]]");
}

#[test]
fn inspect_sets_what_is_asked_beside_what_is_granted() {
    let project = Project::new("plugins.tally.allow.context = ['steps']")
        .bytes("plugins/tally.wasm", guests::wasm("tally"));
    let tally = project.run(&["plugin", "inspect", "tally", "--json"]).exits(0).json();
    assert_eq!(tally["kinds"], json!(["hooks"]));
    assert_eq!(
        tally["sha256"],
        guests::load(banister::sandbox::PluginSpec::new("t", guests::wasm("tally"))).digest()
    );
    let shown = project.run(&["plugin", "inspect", "tally"]).exits(0).stdout;
    shown
        .has(" granted: context:steps")
        .has("NOT granted: set_context:steps")
        .has(r#"allow.context = ["steps"]"#);

    project
        .run(&["plugin", "inspect", "plugins/misfit.wasm"])
        .exits(0)
        .stdout
        .has("guardrail, tools")
        .has("act: ");
    project.run(&["plugin", "inspect", "pii"]).exits(0).stdout.has("confidential, incremental");
    project.run(&["plugin", "inspect", "piii"]).exits(2).stderr.has("did you mean `pii`");
}

#[test]
fn inspect_shows_the_schema_of_a_plugin_that_is_not_configured_yet() {
    let outcome = Project::empty().run(&["plugin", "inspect", "judge"]).exits(0);
    outcome.stdout.has("config schema").has("trip_when");
    outcome.stderr.has("does not start");
}

#[test]
fn list_shows_where_each_plugin_is_from_and_is_used() {
    let config = r#"
        guardrails.input = ["mis*", "private"]
        agents.a.tools = ["misfit.act", "kit"]
        mcp.kit = { command = "never-started", guardrails.tool_input = ["private"] }
        plugins.private.source = "pii"
        plugins.far = { source = "oci://127.0.0.1:1/far:1", sha256 = "00" }"#;
    let project = Project::new(config);
    let listed = project.run(&["plugin", "list", "--json"]).exits(0).json();
    let expected = json!([
        { "name": "private", "source": "bundled", "pinned": false,
          "used_in": ["guardrails.input", "mcp.kit.guardrails.tool_input"] },
        { "name": "far", "source": "oci://127.0.0.1:1/far:1", "pinned": true, "used_in": [] },
        { "name": "misfit", "source": "plugins/misfit.wasm", "pinned": false,
          "used_in": ["guardrails.input", "agents.a.tools"] },
    ]);
    assert_eq!(listed.as_array().unwrap()[..3], expected.as_array().unwrap()[..]);
    project.run(&["plugin", "list"]).exits(0).stdout.has("far:1 (pinned)").has("\nsecrets ");
}
