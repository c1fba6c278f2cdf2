//! Tools from MCP servers. The ignored tests run one on the official Python SDK.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use banister::Call;
use banister::tool::Tool;
use banister::tool::mcp::Server;
use serde_json::{Value, json};

use crate::support::{Project, Reply, Running, TextChecks, api_key, call, say};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/tool_server.py");

fn config(table: &str) -> String {
    format!("agents.a.tools = ['kit']\n[mcp.kit]\n{table}")
}

fn over_stdio(more: &str) -> Project {
    Project::new(&config(&format!("command = 'python3'\nargs = ['{SERVER}']\n{more}")))
}

/// The server on HTTP, in a directory of its own.
struct Listening {
    _child: Running,
    _directory: tempfile::TempDir,
    port: String,
}

impl Listening {
    fn start() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let mut command = Command::new("python3");
        command.args([SERVER, "http"]).current_dir(&directory);
        let mut child = Running::start(command.stdout(Stdio::piped()).stderr(Stdio::null()));
        let port = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { _child: child, _directory: directory, port }
    }

    fn project(&self, more: &str) -> Project {
        let url = format!("url = 'http://127.0.0.1:{}/mcp'", self.port);
        let credentials =
            "credentials = [{ header = 'Authorization', prefix = 'Bearer ', env = 'TOKEN' }]";
        Project::new(&config(&format!("{url}\n{credentials}\n{more}"))).env("TOKEN", "sesame")
    }
}

fn shout(text: &str) -> Reply {
    call("shout", json!({ "text": text }))
}

#[test]
#[ignore = "needs Python's mcp package"]
fn tools_run_behind_their_guardrails_on_both_transports() {
    let guarded = "guardrails = { tool_input = ['secrets'], tool_output = ['pii'] }";
    let listening = Listening::start();
    for project in [over_stdio(guarded), listening.project(guarded)] {
        let calls = shout("你好 there")
            .and_call("shout", json!({ "text": api_key() }))
            .and_call("shout", json!({ "text": 7 }))
            .and_call("refuse", "")
            .and_call("picture", "{}");
        let project = project.replies([calls, say("Done.")]);
        project.ask("hello").exits(0).stderr.lacks("asked to shout");

        project.server.last()["tools"][0].to_string().has("Says it louder.");
        let results = project.server.results();
        assert_eq!(results[0], "你好 THERE");
        results[1].has("secrets").lacks(&api_key().to_uppercase());
        results[2].has("do not fit the tool's schema");
        results[3].has("Error: ").has("ask [EMAIL]");
        assert_eq!(results[4], "A cat:\n[content that is not text was left out]");
    }
}

#[test]
#[ignore = "needs Python's mcp package"]
fn a_child_has_only_what_it_is_given() {
    let given = "env.REGION = 'eu'\nallow = { env = ['PASSED'], reveal = ['EMAIL'] }\n[guardrails]\ninput = ['pii']";
    let project = over_stdio(given)
        .env("PASSED", "yes")
        .env("WITHHELD", "no")
        .file("elsewhere/empty", "")
        .replies([shout("[EMAIL]").and_call("surroundings", "{}"), say("Done.")]);
    let mut run = project.command(&[
        "run",
        "-c",
        "../banister.toml",
        "--plugin-output",
        "I am ada@example.com",
    ]);
    let outcome =
        crate::support::Outcome::from(run.current_dir(project.path("elsewhere")).output().unwrap());
    outcome.exits(0).stderr.has("kit: asked to shout");
    assert_eq!(std::fs::read_to_string(project.path("shouted.txt")).unwrap(), "ada@example.com");

    let seen: Value = serde_json::from_str(&project.server.results()[1]).unwrap();
    assert_eq!([&seen["env"]["REGION"], &seen["env"]["PASSED"]], ["eu", "yes"]);
    seen["env"].to_string().lacks("WITHHELD").lacks("BANISTER").lacks("\"HOME\"");
    assert!(!is_running(&seen["pid"].to_string()));
}

fn is_running(pid: &str) -> bool {
    Command::new("sh").args(["-c", "kill -0 $0", pid]).output().unwrap().status.success()
}

#[test]
#[ignore = "needs Python's mcp package"]
fn a_flood_or_a_death_is_a_failed_call() {
    let listening = Listening::start();
    for project in [over_stdio(""), listening.project("")] {
        let project =
            project.replies([call("flood", ""), shout("on"), call("die", ""), say("Done.")]);
        project.ask("hello").exits(0).stderr.has("the tool `die` failed");
        let results = project.server.results();
        results[0].has("Error: the tool failed").lacks("xxx");
        assert_eq!(results[1], "ON");
        results[2].has("Error: the tool failed");
    }
}

#[test]
#[ignore = "needs Python's mcp package"]
fn a_hanging_call_fails_and_a_wrong_token_is_named() {
    let listening = Listening::start();
    // This also waits for the server, whose start is then no part of the short timeout.
    let refused = listening.project("").env("TOKEN", "barley").run(&["validate"]).exits(2);
    refused.stderr.has("401; check `credentials`").lacks("barley");

    let project = listening.project("timeout = '10s'").replies([call("hang", ""), say("Done.")]);
    project.ask("hello").exits(0);
    project.server.results()[0].has("did not answer within 10s");
}

#[test]
#[ignore = "needs Python's mcp package"]
fn one_tool_can_be_named() {
    let naming = |entry: &str| {
        let table = format!("mcp.kit = {{ command = 'python3', args = ['{SERVER}'] }}");
        Project::new(&format!("agents.a.tools = ['{entry}']\n{table}")).replies([say("Hi.")])
    };
    let project = naming("kit.shout");
    project.ask("hello").exits(0);
    assert_eq!(project.server.last()["tools"].as_array().unwrap().len(), 1);
    naming("kit.shot").ask("hello").exits(2).stderr.has("no tool `shot`; did you mean `shout`?");
}

#[test]
#[ignore = "needs Python's mcp package"]
fn the_library_starts_a_dead_child_again() {
    let mut command = Command::new("python3");
    command.arg(SERVER);
    let tools = banister::block_on(Server::command(command).tools()).unwrap();
    let call = |name: &str| {
        let tool = tools.iter().find(|tool| tool.definition().name == name).unwrap();
        banister::block_on(tool.call("{}", &Call::default()))
    };
    let first = call("surroundings").unwrap();
    call("die").unwrap_err().to_string().has("closed the connection");
    assert_ne!(call("surroundings").unwrap(), first);
}

#[cfg(unix)]
#[test]
fn a_server_that_cannot_be_used_is_a_clear_error() {
    for (table, expected) in [
        ("", "either `command` or `url`"),
        ("url = '$SERVER'\nargs = ['x']", "go with `command`"),
        ("command = 'sh'\n[plugins.kit]", "a plugin has this name too"),
        ("command = 'sh'\nallow.reveal = ['e-mail']", "a label is"),
        ("command = 'no-such-program'", "no such program on PATH"),
        ("command = 'sh'\nargs = ['-c', 'echo private >&2']", "closed the connection"),
        ("url = '$SERVER/stall'\ntimeout = '200ms'", "did not answer within 200ms"),
        ("url = '$SERVER/service'", "does not follow the protocol"),
        (
            "url = '$SERVER'\ncredentials = [{ header = 'X-Key', env = 'UNSET_KEY' }]",
            "UNSET_KEY is not set",
        ),
        (
            "command = 'sh'\nargs = ['bin/serve.sh']\n[plugins.misfit]\nallow.write = ['bin']",
            "an MCP server's program",
        ),
    ] {
        let project = Project::new(&config(table)).file("bin/serve.sh", "");
        project
            .run(&["validate"])
            .exits(2)
            .stderr
            .has(expected)
            .lacks("private")
            .lacks("at your service");
    }
}

#[cfg(unix)]
#[test]
fn a_child_that_will_not_end_is_killed() {
    // It answers the first request with an error, and then ignores both its input and SIGTERM.
    let script = r#"trap '' TERM; echo $$ >pid; read -r request
        echo '{"jsonrpc": "2.0", "id": 0, "error": {"code": 7, "message": "private"}}'; exec sleep 600"#;
    let project =
        Project::new(&config("command = 'sh'\nargs = ['serve.sh']")).file("serve.sh", script);
    project.run(&["validate"]).exits(2).stderr.has("error code 7").lacks("private");
    assert!(!is_running(std::fs::read_to_string(project.path("pid")).unwrap().trim()));
}
