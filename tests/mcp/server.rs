//! `banister mcp`, spoken to line by line and by the official Python client.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::json;

use crate::support::{McpClient, Outcome, Project, TextChecks, api_key, eventually, guests, say};

const WITH_TOOL: &str = r#"agents.a.tools = ["misfit"]"#;

fn word_guard(name: &str, verdict: &str) -> String {
    format!(
        "plugins.{name} = {{ source = \"misfit\", config = {{ on = \"{name}\", verdict = \"{verdict}\" }} }}\n"
    )
}

#[test]
fn tools_are_listed_and_called_and_faults_are_results() {
    let project = Project::new(WITH_TOOL);
    let mut client = McpClient::open(&project, &["--plugin-output", "--verbose"]);
    let listed = client.ask("tools/list", json!({}));
    assert_eq!(listed["result"]["tools"][0]["inputSchema"]["required"], json!(["do", "arg"]));
    assert_eq!(client.act("reverse", "desserts").unwrap(), "stressed");
    assert_eq!(client.act("print", "not protocol").unwrap(), "done");
    assert_eq!(client.act("fail", "no luck").unwrap_err(), "Error: no luck");
    client.act("panic", "private").unwrap_err().has("the tool failed").lacks("private");
    client.act("echo", 7).unwrap_err().has("do not fit the tool's schema");

    let unknown = client.ask("tools/call", json!({ "name": "acts" }));
    assert_eq!(unknown["error"]["code"], -32602);
    unknown["error"]["message"].to_string().has("did you mean `act`?");
    client.close().stderr.has("not protocol");
}

#[test]
fn the_guardrails_of_the_run_the_agent_the_plugin_and_the_tool_all_apply() {
    let names = ["everywhere", "agents", "plugins", "tools"];
    for (stage, deed) in [("tool_input", "echo"), ("tool_output", "reverse")] {
        let owners = ["", "agents.a.", "plugins.misfit.", "tools.act."];
        let lines = owners.iter().zip(names).map(|(owner, name)| {
            format!("{owner}guardrails.{stage} = [\"{name}\"]\n{}", word_guard(name, "trip"))
        });
        let project = Project::new(&format!("{WITH_TOOL}\n{}", String::from_iter(lines)));
        let mut client = McpClient::open(&project, &[]);
        for name in names {
            let word =
                if deed == "echo" { name.into() } else { String::from_iter(name.chars().rev()) };
            client.act(deed, word).unwrap_err().has(&format!("the guardrail `{name}` blocked"));
        }
        assert_eq!(client.act("echo", "fine").unwrap(), "fine");
    }
}

#[test]
fn results_are_redacted_or_withheld_and_a_failed_guardrail_lets_nothing_by() {
    let project = Project::new(&format!(
        "{WITH_TOOL}\nguardrails.tool_input = [\"secrets\"]\n\
         guardrails.tool_output = [\"pii\", \"refused\", \"faulty\"]\n{}{}",
        word_guard("refused", "reject"),
        word_guard("faulty", "quote"),
    ));
    let mut client = McpClient::open(&project, &[]);
    assert_eq!(client.act("echo", "ask ada@example.org").unwrap(), "ask [EMAIL]");
    assert_eq!(client.act("echo", "refused").unwrap_err(), "Not that.");
    client.act("echo", "faulty private").unwrap_err().has("failed to check").lacks("private");
    client.act("echo", api_key()).unwrap_err().lacks(&api_key());
    client.close().stderr.lacks("private").lacks(&api_key());
}

#[test]
fn an_agent_offers_only_its_sandboxed_tools_and_needs_no_model() {
    let project = Project::bare(
        r#"agents.a = { tools = ["misfit"], handoffs = ["b"], agent_tools = ["b"] }
        agents.b.tools = ["files.read", "kit"]
        mcp.kit.command = "never-started"
        plugins.files.allow.read = ["."]"#,
    );
    assert_eq!(McpClient::open(&project, &[]).tools(), ["act"]);
    assert_eq!(McpClient::open(&project, &["--agent", "b"]).tools(), ["read"]);
    project.run(&["mcp", "--agent", "c"]).exits(2).stderr.has("there is no agent `c`");
}

#[test]
fn with_no_agent_the_tool_plugins_with_a_table_are_offered() {
    let config = "[plugins.misfit]\n[plugins.pii]\n[tools.act]\nguardrails.tool_output = [\"pii\"]";
    let project = Project::new(config);
    project.run(&["validate"]).exits(0);
    let mut client = McpClient::open(&project, &[]);
    assert_eq!(client.tools(), ["act"]);
    assert_eq!(client.act("echo", "ada@example.org").unwrap(), "[EMAIL]");

    let misspelt = Project::new(&config.replace("tools.act", "tools.acts"));
    misspelt.run(&["mcp"]).exits(2).stderr.has("did you mean `act`?");
}

#[test]
fn hooks_hear_of_a_call_and_its_context_is_its_own() {
    let project = Project::new(
        r#"agents.a = { tools = ["misfit"], hooks = ["tally"] }
        plugins.tally.allow = { context = ["steps"], set_context = ["steps"] }
        plugins.misfit.allow.context = ["steps"]"#,
    )
    .bytes("plugins/tally.wasm", guests::wasm("tally"));
    let mut client = McpClient::open(&project, &["--context", r#"{"steps": ["given"]}"#]);
    for _ in 0..2 {
        assert_eq!(client.act("get-context", "steps").unwrap(), r#"["given","call act"]"#);
    }
}

#[test]
fn an_agent_that_a_tool_runs_meets_the_run_wide_guardrails() {
    let project = Project::new(&format!(
        "{WITH_TOOL}\nagents.b = {{}}\nplugins.misfit.allow.agents = [\"b\"]\n\
         guardrails.output = [\"banned\"]\n{}",
        word_guard("banned", "trip")
    ))
    .replies([say("fine"), say("banned")]);
    let mut client = McpClient::open(&project, &[]);
    assert_eq!(client.act("run-agent", "b").unwrap(), "fine");
    client.act("run-agent-quietly", "b").unwrap_err().has("the guardrail `banned` blocked");
}

#[test]
fn a_call_is_traced_with_only_what_was_cleared() {
    let project = Project::new(&format!(
        "{WITH_TOOL}\nguardrails.tool_output = [\"pii\"]\ntracing.include_sensitive_data = true"
    ));
    let mut client = McpClient::open(&project, &[]);
    client.act("reverse", "gro.elpmaxe@ada").unwrap();
    client.close();
    let shown = project.run(&["trace", "show", "last"]).exits(0).stdout;
    shown.has("MCP tool call").has("act").has("pii");
    project.stored().has("[EMAIL]").lacks("ada@example.org");
}

#[test]
fn a_cancelled_call_is_stopped() {
    let project = Project::new(&format!(
        "{WITH_TOOL}\nplugins.misfit = {{ allow.http = [\"$SERVER\"], limits.timeout = \"1h\" }}"
    ));
    let mut client = McpClient::open(&project, &[]);
    let arguments = json!({ "do": "get", "arg": format!("{}/stall", project.server.origin()) });
    let params = json!({ "name": "act", "arguments": arguments });
    client.send(json!({ "id": "slow", "method": "tools/call", "params": params }));
    project.server.wait_until(|server| !server.visits().is_empty());
    assert_eq!(client.act("echo", "meanwhile").unwrap(), "meanwhile");

    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": "slow" } }));
    eventually("both traces to end", || {
        let listed = project.run(&["trace", "list"]).stdout;
        (listed.matches("MCP tool call").count() == 2).then_some(listed)
    })
    .has("completed")
    .has("cancelled");
}

#[test]
fn a_reload_is_announced_and_sighup_vouches_for_a_shorter_file() {
    let short = "[plugins.misfit]\n";
    let project = Project::new("").file("banister.toml", short);
    let mut client = McpClient::open(&project, &[]);
    assert_eq!(client.tools(), ["act"]);

    let long = "[plugins.files]\nallow.read = [\".\"]\n[guardrails]\ntool_output = [\"pii\"]";
    fs::write(project.path("banister.toml"), format!("{short}{long}")).unwrap();
    assert_eq!(client.receive()["method"], "notifications/tools/list_changed");
    assert_eq!(client.tools(), ["act", "list", "read", "search"]);

    fs::write(project.path("banister.toml"), short).unwrap();
    let mut log = BufReader::new(client.child.stderr.take().unwrap()).lines();
    log.find(|line| line.as_ref().unwrap().contains("may be half-written")).unwrap().unwrap();
    assert_eq!(client.act("echo", "ada@example.org").unwrap(), "[EMAIL]");

    let hang_up = format!("kill -HUP {}", client.child.id());
    assert!(Command::new("sh").args(["-c", &hang_up]).status().unwrap().success());
    assert_eq!(client.receive()["method"], "notifications/tools/list_changed");
    assert_eq!(client.act("echo", "ada@example.org").unwrap(), "ada@example.org");
}

#[test]
#[ignore = "needs the Python package mcp"]
fn the_official_python_client_works_in_both_generations_of_the_protocol() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/official_client.py");
    for mode in ["legacy", "auto"] {
        let project = Project::new("guardrails.tool_output = [\"pii\"]\n[plugins.misfit]");
        let mut python = project.program("python3");
        let output = python.arg(script).arg(Project::binary()).arg(mode).output().unwrap();
        Outcome::from(output).exits(0).stdout.has("all is well");
    }
}
