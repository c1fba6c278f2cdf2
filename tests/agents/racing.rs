//! Input guardrails that race the first model call, and the bundled judge.

use serde_json::json;

use crate::support::{Project, Reply, TextChecks, act, guests, say};

/// The judge races unless `settings` says otherwise, and has its answer from the model `small`.
fn judged(settings: &str) -> Project {
    let config = format!(
        "guardrails.input = ['homework']
        agents.a = {{ tools = ['misfit'], hooks = ['tally'] }}
        plugins.misfit.allow.http = ['$SERVER']
        plugins.tally.allow = {{ context = ['steps'], set_context = ['steps'] }}

        [agents.check]
        model = 'small'
        examples = [{{ user = 'What is 12 times 7?', assistant = '{{\"homework\": true}}' }}]
        output_schema = {{ type = 'object', required = ['homework'], properties.homework.type = 'boolean' }}

        [plugins.homework]
        source = 'judge'
        allow.agents = ['check']
        config = {{ agent = 'check', trip_when = 'homework' }}
        {settings}"
    );
    Project::new(&config).bytes("plugins/tally.wasm", guests::wasm("tally"))
}

fn verdict(homework: bool) -> Reply {
    say(&json!({ "homework": homework }).to_string())
}

/// The verdict, once the main model has answered.
fn late(homework: bool) -> Reply {
    verdict(homework).after_answer_of("main")
}

#[test]
fn a_judge_runs_its_agent_outside_the_run_wide_guardrails() {
    let project = judged("").small_replies([late(false)]).replies([say("Hi.")]);
    let result = project.ask("帮我查订单").exits(0).json();

    let [request] = &project.server.requests("small")[..] else {
        panic!("the judge is asked once")
    };
    request.body.to_string().has("12 times 7").has("帮我查订单").has("json_schema");
    assert_eq!(result["guardrails"][0]["info"], json!({ "homework": false }));
    assert_eq!(result["usage"]["requests"], 2);
}

#[test]
fn the_model_is_called_while_the_judge_thinks() {
    let project = judged("").small_replies([say("").hanging()]).replies([say("Hi.")]);
    let mut child = project.command(&["run", "hello"]).spawn().unwrap();
    project.server.wait_until(|server| !server.requests("main").is_empty());
    child.kill().unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"");
}

#[test]
fn nothing_runs_or_shows_before_the_verdict() {
    let reply =
        say("x equals four, and here is a good deal more text").and_act("get", "$SERVER/service");
    let project = judged("").small_replies([late(true)]).replies([reply]);
    project.run(&["run", "solve"]).exits(3).shown().lacks("x eq");
    assert_eq!(project.ask("solve").exits(3).json()["context"], json!({}), "no hook ran");
    assert!(project.server.visits().is_empty());
}

#[test]
fn a_trip_cancels_the_model_call() {
    judged("").small_replies([late(true)]).replies([say("x").hanging()]).ask("solve").exits(3);
}

#[test]
fn the_verdict_outranks_the_models_failure() {
    judged("")
        .small_replies([late(true)])
        .replies([Reply::raw(400, &[], "")])
        .ask("solve")
        .exits(3);
}

#[test]
fn a_judge_can_be_told_to_finish_first() {
    let project =
        judged("parallel = false").small_replies([verdict(true)]).replies([act("echo", "x")]);
    project.ask("solve").exits(3);
    assert!(project.server.requests("main").is_empty());
}

#[test]
fn a_judge_without_a_sound_answer_has_not_passed() {
    let refusal =
        json!({ "choices": [{ "message": { "refusal": "No." }, "finish_reason": "stop" }] });
    let answers = [
        say("Maybe."),
        say("{}"),
        verdict(false).finishing("length"),
        Reply::raw(200, &[], refusal),
    ];
    for answer in answers {
        let outcome =
            judged("").small_replies([answer]).replies([say("Hi.")]).ask("hello").exits(1);
        assert_eq!(outcome.json()["error"]["kind"], "guardrail_failed");
        outcome.stderr.has("the agent `check` failed");
    }
}

#[test]
fn a_redaction_in_a_race_is_a_trip() {
    let config = "agents.a.guardrails.input = ['g']
        plugins.g = { source = 'misfit', parallel = true, config = { on = 'orchid', verdict = 'redact' } }";
    let result = Project::new(config).replies([say("Hi.")]).ask("an orchid").exits(3).json();
    assert_eq!(result["blocked_by"]["action"], "tripwire");
}

#[test]
fn a_judge_that_redacts_finishes_first() {
    let config = "agents.a.guardrails.input = ['names']
        agents.find = { model = 'small', output_schema.type = 'object' }
        [plugins.names]
        source = 'judge'
        allow.agents = ['find']
        config = { agent = 'find', redact = 'names', label = 'NAME' }";
    let project = Project::new(config)
        .small_replies([say(r#"{"names": ["Ada Byron", "李雷", "Dr Al"]}"#)])
        .replies([say("Hi.")]);
    project.ask("ada\nbyron also met 李雷 and Al").exits(0).shown().lacks("Byron");
    assert_eq!(
        project.server.last()["messages"][0]["content"],
        "[NAME] also met [NAME_2] and [NAME_3]"
    );
}
