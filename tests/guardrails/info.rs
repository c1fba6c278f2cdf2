//! No verdict's `info` gives the caller a text that was held back.

use std::sync::Arc;

use banister::guard::{Guard, Subject, Verdict};
use banister::model::ScriptedModel;
use banister::{Agent, Event, Runner, block_on};
use futures::StreamExt;
use serde_json::{Value, json};

use crate::support::{Project, TextChecks, act, call, judge, say, trips_on};

const ANSWER: &str = "The merger closes on Friday. Ask Ada Byron, PIN 774199.";

fn info(result: &Value, guardrail: &str) -> Value {
    let mut reports = result["guardrails"].as_array().unwrap().iter();
    reports.find(|report| report["guardrail"] == guardrail).unwrap()["info"].clone()
}

#[test]
fn a_guardrail_that_allows_quotes_only_what_went_on() {
    let config = "agents.a.guardrails.output = ['first', 'second']
        plugins.first = { source = 'misfit', config = { echo = true, confidential = true } }
        plugins.second = { source = 'misfit', config = { on = 'merger', verdict = 'trip' } }";
    let project = Project::new(config).replies([say(ANSWER), say("All is well.")]);
    assert_eq!(info(&project.ask("News?").exits(3).json(), "first")["saw"], "….");
    assert_eq!(info(&project.ask("News?").exits(0).json(), "first")["saw"], "All is well.");
}

#[test]
fn a_judge_that_trips_keeps_its_reasons_without_names_numbers_or_other_cases() {
    let said = json!({
        "bad": true, "why": "It is confidential, and names Ada.", "pin": 774_199, "score": 0.93,
        "loud": "THE MERGER CLOSES", "Byron": "surname",
    });
    let project = Project::new(&format!("agents.a.guardrails.output = ['j']\n{}", judge("j", "")));
    let project = project.replies([say(ANSWER)]).small_replies([say(&said.to_string())]);
    let result = project.ask("News?").exits(3).json();
    let kept = json!({
        "bad": true, "why": "It is confidential, and names ….", "…": "…", "score": 0.93,
        "loud": "…", "… 2": "surname",
    });
    assert_eq!([&result["blocked_by"]["info"], &info(&result, "j")], [&kept, &kept]);
}

#[test]
fn nor_does_a_nested_agents_verdict_or_a_monitors() {
    let config = "agents.a = { agent_tools = ['b'], guardrails.tool_output = ['watch', 'stop'] }
        agents.b = { model = 'small', guardrails.output = ['inner'] }
        plugins.inner = { source = 'misfit', config.echo = true }
        plugins.watch = { source = 'misfit', action = 'monitor', config.echo = true }
        plugins.stop = { source = 'misfit', config = { on = 'merger', verdict = 'reject' } }";
    let project = Project::new(config).small_replies([say(ANSWER)]);
    let project = project.replies([call("b", json!({ "input": "News?" })), say("None.")]);
    let result = project.ask("Hello").exits(0).json();
    assert_eq!([&info(&result, "inner")["saw"], &info(&result, "watch")["saw"]], ["….", "…."]);
}

#[test]
fn a_redacted_value_is_taken_out_and_the_callers_own_words_stay() {
    let config = "agents.a = { tools = ['misfit'], guardrails = { input = ['own'], tool_output = ['pii', 'peer'] } }
        plugins.own = { source = 'misfit', config.echo = true }
        plugins.peer = { source = 'misfit', config = { echo = true, confidential = true } }";
    let project =
        Project::new(config).replies([act("echo", "Try mara@quill.example first"), say("Done.")]);
    let result = project.ask("Who is Mara?").exits(0).json();
    assert_eq!(
        [&info(&result, "own")["saw"], &info(&result, "peer")["saw"]],
        ["Who is Mara?", "Try … first"]
    );
}

#[test]
fn an_event_carries_no_info_before_the_end() {
    let echo = |subject: &Subject| Verdict::allow().with_info(json!([&*subject.text, "polite"]));
    let script = format!("rule = [{{ say = '{ANSWER}' }}]").parse().unwrap();
    let agent = Agent::new("a", Arc::new(ScriptedModel::new(script)));
    let agent = agent.output_guardrail(Guard::new("echo", echo).confidential());
    let runner = Runner::new(agent.output_guardrail(trips_on("merger"))).unwrap();
    let events: Vec<Event> = block_on(runner.run("News?").stream().collect());
    format!("{events:?}").has("polite").lacks("merger");
}
