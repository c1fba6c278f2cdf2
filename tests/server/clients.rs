//! Other people's programs against the server.

use std::io::Write;
use std::process::Stdio;

use crate::support::gateway::{EVERYWHERE, MODEL, function_call, message, response, streaming};
use crate::support::wire::whole;
use crate::support::{Outcome, Project, TextChecks, api_key, call, say};

const FRONT: &str = r#"
agents.front = { model = "small", guardrails.input = ["misfit"] }
plugins.misfit.config = { on = "homework", verdict = "trip" }
server = { expose = ["front", "default", "modern"], keys = [{ env = "OPENAI_API_KEY" }] }
"#;

fn project() -> Project {
    Project::new(&format!("{FRONT}{EVERYWHERE}{MODEL}"))
        .env("OPENAI_API_KEY", "for-the-gateway")
        .env("SECRET", api_key())
        .small_replies([say(&answer())])
}

fn answer() -> String {
    format!("The key that you asked me for is {} and that is all.", api_key())
}

fn run_python(project: &Project, script: &str) {
    let server = project.serve();
    let mut python = project.program("python3");
    python.arg(format!("{}/tests/server/{script}", env!("CARGO_MANIFEST_DIR")));
    python.env("OPENAI_BASE_URL", server.url("/v1")).env("NO_PROXY", "127.0.0.1");
    python.env("OPENAI_AGENTS_DISABLE_TRACING", "1");
    Outcome::from(python.output().unwrap()).exits(0);
    project.server.sent().has("[OPENAI_API_KEY]").lacks(&api_key());
}

#[test]
#[ignore = "needs the openai package"]
fn the_openai_client_works() {
    let leak = serde_json::json!({ "with": api_key() }).to_string();
    let project = project().replies([say(&answer()), say(&answer()), call("look_up", &leak)]);
    let output = [message(&answer())];
    let replies =
        [whole(response(&output)), streaming(&output), streaming(&[function_call(&leak)])];
    project.server.script("modern", replies);
    run_python(&project, "gateway_openai.py");
}

#[test]
#[ignore = "needs the openai-agents package"]
fn the_agents_sdk_works() {
    let arguments = r#"{"city": "Paris"}"#;
    let turns = [call("look_up", arguments), say(&answer())];
    let project = project().replies([turns.clone(), turns].concat());
    let turns = [[function_call(arguments)], [message(&answer())]];
    let unstreamed = turns.iter().map(|output| whole(response(output)));
    project.server.script("modern", unstreamed.chain(turns.iter().map(|output| streaming(output))));
    run_python(&project, "gateway_agents.py");
    project.server.sent().has("Ask [EMAIL] about Paris").lacks("ada@");
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics() {
    let project = Project::new(EVERYWHERE).replies([say(&answer())]);
    let server = project.serve();
    server.chat("default", "hi").is(200);
    let metrics = server.get("/metrics").is(200);
    metrics.has("verdicts_total{").has("failures_total{").has("duration_seconds_bucket{");

    let mut promtool = project.program("promtool");
    let mut child = promtool.args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(metrics.body.as_bytes()).unwrap();
    Outcome::from(child.wait_with_output().unwrap()).exits(0);
}
