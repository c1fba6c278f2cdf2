//! An agent that only guardrails run is neither the default nor exposed.

use banister::config::Config;
use serde_json::json;

use crate::support::gateway::ask;
use crate::support::{Project, TextChecks, judge, judging, say};

#[test]
fn adding_a_judge_does_not_change_what_a_gateway_serves() {
    for settings in ["", "action = 'monitor'"] {
        let project = Project::new("").replies([say("Hi.")]).small_replies([judging("never")]);
        let server = project.serve();
        let before = server.get("/v1/models").body;

        let config = std::fs::read_to_string(project.path("banister.toml")).unwrap();
        let config = format!("guardrails.input = ['topic']\n{}{config}", judge("topic", settings));
        let project = project.file("banister.toml", &config);
        server.wait_until(|server| server.get("/status").json()["generation"] == 2);

        assert_eq!(server.get("/v1/models").body, before);
        assert_eq!(ask(&server, json!({})).is(200).text(), "Hi.");
        server.chat("topic", "hi").is(404);
        project.run(&["run", "hi"]).exits(2).stderr.has("only guardrails run its agents");
    }
}

#[test]
fn the_default_is_the_first_agent_that_is_not_only_a_judge() {
    let default = |more: &str| {
        let config = Config::parse(
            format!("{}{more}\nmodels.small.api = 'scripted'", judge("j", "")),
            "banister.toml",
        );
        config.unwrap().default_agent().map(String::from).unwrap_or_default()
    };
    assert_eq!(default(""), "");
    assert_eq!(default("agents.main = {}"), "main");
    assert_eq!(default("default_agent = 'j'"), "j");
    assert_eq!(default("agents.main.handoffs = ['j']"), "j");
    let helper = "tools.t.guardrails.tool_input = ['g*']\nplugins.g.allow.agents = ['k']\nagents.k.agent_tools = ['helper']\nagents.helper = {}";
    assert_eq!(default(helper), "");
    assert_eq!(default("agents.main = {}\nplugins.unused.allow.agents = ['main']"), "main");
    assert_eq!(default("agents.main.tools = ['*']"), "main");
    assert_eq!(
        default("agents.main.tools = ['t*.run']\nplugins.tool.allow.agents = ['main']"),
        "main"
    );
}
