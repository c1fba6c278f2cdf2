//! `trace view`: who it answers, and the page in a browser.

use std::io::{BufRead, BufReader};

use crate::support::{Outcome, Project, Running, TextChecks, say};

const MARKUP: &str = "<img src=x onerror=document.title=1><script>document.title=2</script>";

struct Viewer {
    project: Project,
    url: String,
    _process: Running,
}

impl Viewer {
    /// Of a run with markup in all its text, and then one that was blocked.
    fn start() -> Self {
        let config = r#"
            tracing.include_sensitive_data = true
            plugins.g = { source = "misfit", config = { on = "stop", verdict = "trip" } }
            agents.a.guardrails.input = ["g"]
        "#;
        let project = Project::new(config).replies([say(MARKUP)]);
        project.run(&["run", "--workflow", MARKUP, "--group", MARKUP, MARKUP]).exits(0);
        project.run(&["run", "stop"]).exits(3);
        let mut process = Running::start(&mut project.command(&["trace", "view"]));
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { project, url, _process: process }
    }

    /// The status, the headers and the body, as one text.
    fn get(&self, path: &str, host: &str) -> String {
        banister::block_on(async {
            let client = reqwest::Client::builder().no_proxy().build().unwrap();
            let request = client.get(format!("{}{path}", self.url)).header("host", host);
            let response = request.send().await.unwrap();
            let head = format!("{} {:?}", response.status(), response.headers());
            head + &response.text().await.unwrap()
        })
    }
}

#[test]
fn the_page_is_served_to_this_machine_alone() {
    let viewer = Viewer::start();
    for host in ["localhost:9", "127.0.0.1", "[::1]:9"] {
        viewer.get("", host).has("200 OK").has("default-src 'none'").has("<title>Banister");
    }
    for host in ["example.com", "localhost.example.com", "127.0.0.1.example.com:9"] {
        viewer.get("api/traces", host).has("403 Forbidden").lacks("trace_");
    }
    viewer
        .get("api/traces?blocked=true", "localhost")
        .has(r#""blocks":{"g":1}"#)
        .has(r#""matching":1"#);
    viewer.get(&format!("api/traces/trace_{:032}", 0), "localhost").has("404 Not Found");
    viewer.project.run(&["trace", "view", "--listen=0.0.0.0:0"]).exits(2).stderr.has("loopback");
}

#[test]
#[ignore = "needs Chromium, and Python with playwright"]
fn the_page_shows_why_a_run_was_blocked_and_keeps_markup_as_text() {
    let viewer = Viewer::start();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tracing/browse.py");
    let browsed = viewer.project.program("python3").args([script, &viewer.url, MARKUP]).output();
    Outcome::from(browsed.unwrap()).exits(0);
}
