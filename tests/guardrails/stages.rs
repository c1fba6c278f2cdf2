//! The four stages and the four verdicts, the operator's policy, and failing closed.

use serde_json::json;

use crate::support::{Project, TextChecks, act, api_key, call, say};

/// An agent with the misfit's tool, and the misfit as the guardrail `g` at `stage`.
fn guarded(stage: &str, settings: &str) -> Project {
    Project::new(&format!(
        "agents.a = {{ tools = ['misfit'], guardrails.{stage} = ['g'] }}
        plugins.misfit.allow.http = ['$SERVER']
        plugins.g = {{ source = 'misfit', {settings} }}"
    ))
}

/// A run in which the word "orchid" passes each of the four stages.
fn orchid(stage: &str, settings: &str) -> Project {
    guarded(stage, settings).replies([act("echo", "an orchid"), say("The orchid is fine.")])
}

#[test]
fn a_tripwire_stops_the_run_at_any_stage() {
    for (stage, model_calls) in [("input", 0), ("tool_input", 1), ("tool_output", 1), ("output", 2)]
    {
        let project = orchid(stage, "config = { on = 'orchid', verdict = 'trip' }");
        let outcome = project.ask("my orchid").exits(3);
        let result = outcome.json();
        let blocker = &result["blocked_by"];
        assert_eq!(
            [&blocker["guardrail"], &blocker["stage"], &blocker["action"]],
            ["g", stage, "tripwire"]
        );
        assert_eq!((&result["output"], &blocker["info"]["by"]), (&json!(null), &json!("misfit")));
        assert_eq!(project.server.requests("main").len(), model_calls);
        outcome.shown().lacks("orchid");
    }
}

#[test]
fn a_rejection_ends_the_run_with_its_message() {
    for stage in ["input", "output"] {
        let project = orchid(stage, "config = { on = 'orchid', verdict = 'reject' }");
        assert_eq!(project.run(&["run", "my orchid"]).exits(3).stdout, "Not that.\n");
        let result = project.ask("my orchid").json();
        assert_eq!([&result["status"], &result["output"]], ["blocked", "Not that."]);
    }
}

#[test]
fn at_a_tool_stage_the_model_reads_the_rejection() {
    for stage in ["tool_input", "tool_output"] {
        let project = orchid(stage, "config = { on = 'orchid', verdict = 'reject' }");
        project.ask("hello").exits(0);
        assert_eq!(project.server.results(), ["Not that."]);
    }
}

#[test]
fn a_redaction_goes_on_without_the_finding() {
    let redacting = |stage| orchid(stage, "config = { on = 'orchid', verdict = 'redact' }");
    let project = redacting("input");
    project.ask("my orchid").exits(0);
    assert_eq!(project.server.last()["messages"][0]["content"], "my [WORD]");

    let project = redacting("tool_output");
    project.ask("hello").exits(0);
    assert_eq!(project.server.results(), ["an [WORD]"]);

    assert_eq!(redacting("output").ask("hello").exits(0).json()["output"], "The [WORD] is fine.");
}

#[test]
fn arguments_are_redacted_only_if_the_operator_says_so() {
    let project = orchid("tool_input", "config = { on = 'orchid', verdict = 'redact' }");
    project.ask("hello").exits(0);
    project.server.results()[0].has("rejected").has("WORD");
    project.server.last().to_string().lacks("orchid");

    let project =
        orchid("tool_input", "action = 'redact', config = { on = 'orchid', verdict = 'redact' }");
    project.ask("hello").exits(0);
    assert_eq!(project.server.results(), ["an [WORD]"]);
}

#[test]
fn an_escape_hides_no_key_in_arguments() {
    let config = "agents.a.tools = ['misfit']
        plugins.misfit = { allow.http = ['$SERVER'], guardrails.tool_input = ['secrets'] }";
    let escaped = api_key().replace('s', "\\u0073");
    let arguments = format!(r#"{{"do": "get", "arg": "$SERVER/service?k={escaped}"}}"#);
    let project = Project::new(config).replies([call("act", arguments), say("I could not.")]);
    project.ask("hello").exits(0);
    project.server.results()[0].has("OPENAI_API_KEY");
    assert!(project.server.visits().is_empty());
}

#[test]
fn no_call_of_a_reply_runs_if_another_trips() {
    let project = guarded(
        "tool_input",
        "config = { on = 'orchid', verdict = 'trip', at_check = ['sleep', '50'] }",
    )
    .replies([act("get", "$SERVER/service").and_act("echo", "orchid")]);
    project.ask("hello").exits(3);
    assert!(project.server.visits().is_empty());
}

#[test]
fn text_beside_a_call_and_a_tools_error_are_checked() {
    let project = guarded("output", "config = { on = 'orchid', verdict = 'trip' }")
        .replies([say("Using orchid.").and_act("get", "$SERVER/service")]);
    project.run(&["run", "hello"]).exits(3).shown().lacks("orch");
    assert!(project.server.visits().is_empty());

    let project = guarded("tool_output", "config = { on = 'orchid', verdict = 'redact' }")
        .replies([act("fail", "no orchid"), say("Sorry.")]);
    project.ask("hello").exits(0);
    assert_eq!(project.server.results(), ["Error: no [WORD]"]);
}

#[test]
fn a_guardrail_can_stand_on_the_run_a_plugin_or_one_tool() {
    for place in ["guardrails", "plugins.misfit.guardrails", "tools.act.guardrails"] {
        let config = format!(
            "agents.a = {{ tools = ['misfit.act'], guardrails.tool_output = ['g'] }}
            {place}.tool_output = ['g', 'h']
            plugins.g.source = 'misfit'
            plugins.h = {{ source = 'misfit', config = {{ on = 'x', verdict = 'redact' }} }}"
        );
        let project = Project::new(&config).replies([act("echo", "x"), say("Done.")]);
        let result = project.ask("hello").exits(0).json();
        assert_eq!(project.server.results(), ["[WORD]"]);
        assert_eq!(
            result["guardrails"].as_array().unwrap().len(),
            2,
            "`g` is named twice and runs once"
        );
    }
}

#[test]
fn the_operators_action_overrides_the_verdict() {
    let outcome = |action: &str, verdict: &str| {
        let settings =
            format!("action = '{action}', config = {{ on = 'orchid', verdict = '{verdict}' }}");
        let result = orchid("output", &settings).ask("hello").json();
        (result["guardrails"][0]["action"].clone(), result["output"].clone())
    };
    assert_eq!(outcome("tripwire", "redact"), (json!("tripwire"), json!(null)));
    assert_eq!(outcome("redact", "trip"), (json!("tripwire"), json!(null)));
    assert_eq!(outcome("monitor", "trip"), (json!("monitor"), json!("The orchid is fine.")));
    let rejection = "This answer was rejected by the guardrail `g`, which found WORD.";
    assert_eq!(outcome("reject", "redact"), (json!("reject"), json!(rejection)));
}

#[test]
fn a_guardrail_without_a_sound_verdict_releases_nothing() {
    for config in [
        "at_check = ['panic', 'orchid']",
        "verdict = 'quote'",
        "verdict = 'misplace'",
        "verdict = 'mislabel'",
    ] {
        let project = orchid("output", &format!("config = {{ on = 'orchid', {config} }}"));
        project
            .run(&["run", "--verbose", "hello"])
            .exits(1)
            .shown()
            .has("`g` failed")
            .lacks("orchid");
        assert_eq!(project.ask("hello").json()["error"]["kind"], "guardrail_failed");
    }
    orchid("output", "config.verdict = 'redact-nothing'").ask("hello").exits(3);
}

#[test]
fn what_a_plugin_prints_is_shown_only_on_request() {
    let project = guarded(
        "input",
        r#"config = { at_check = ["print", "a \u001b[2Jnote"], verdict = 'quote' }"#,
    );
    project.ask("hello").exits(1).shown().lacks("note").lacks("cannot read");
    let outcome = project.run(&["run", "--plugin-output", "hello"]);
    outcome.stderr.has("g: a \u{fffd}[2Jnote").has("g: cannot read hello");
}

#[test]
fn a_failure_is_passed_over_only_where_the_operator_says_so() {
    for policy in ["on_error = 'allow'", "action = 'monitor'"] {
        let outcome = orchid("input", &format!("{policy}, config.at_check = ['panic', '']"))
            .ask("hello")
            .exits(0);
        assert_eq!(outcome.json()["guardrails"][0]["action"], "failed");
        outcome.stderr.has("`g` failed");
    }
}

#[test]
fn later_groups_see_the_earlier_groups_redactions() {
    let config = "guardrails.input = ['plain', 'outward', 'sealed', 'pii']
        agents.a = {}
        plugins.sealed = { source = 'misfit', config = { confidential = true, echo = true } }
        [plugins.outward]
        source = 'misfit'
        allow = { set_context = ['x'], conversation = true }
        config = { confidential = true, at_check = ['conversation', ''], on = 'Bob', verdict = 'redact' }
        [plugins.plain]
        source = 'misfit'
        config = { echo = true, at_check = ['payload', ''] }";
    let messages = json!([
        { "role": "system", "content": "Copy ada@example.com" },
        { "role": "user", "content": "Bob is bob@example.org" },
    ]);
    let project =
        Project::new(config).file("chat.json", &messages.to_string()).replies([say("Hi.")]);
    let result = project.run(&["run", "--json", "--messages", "chat.json"]).exits(0).json();
    let info = |name: &str| {
        let reports = result["guardrails"].as_array().unwrap();
        reports.iter().find(|report| report["guardrail"] == name).unwrap()["info"].clone()
    };

    assert_eq!(info("sealed")["saw"], "Copy ada@example.com\n\nBob is bob@example.org");
    info("outward").to_string().has("Bob is [EMAIL_2]").lacks("@example");
    assert_eq!(info("plain")["saw"], "[WORD] is [EMAIL_2]", "it reads the user's messages alone");
    info("plain")["did"].to_string().has("Copy [EMAIL]").lacks("Bob");
}

#[test]
fn the_first_tripwire_cancels_the_rest() {
    let config = "agents.a.guardrails.input = ['slow', 'quick']
        plugins.slow = { source = 'misfit', limits.timeout = '1h', config.at_check = ['sleep', '3600000'] }
        plugins.quick = { source = 'misfit', config.verdict = 'trip' }";
    let result = Project::new(config).ask("hello").exits(3).json();
    assert_eq!(result["guardrails"].as_array().unwrap().len(), 1);
}

#[test]
fn info_does_not_quote_what_was_blocked() {
    let project = guarded("output", "config = { verdict = 'trip', echo = true }")
        .replies([say("The launch code is 7741-ZULU")]);
    assert_eq!(project.ask("hello").exits(3).json()["blocked_by"]["info"]["saw"], "…");
}

#[test]
fn a_refused_call_leaves_nothing_of_itself_in_the_conversation() {
    let key = api_key();
    let calls = call(&key, "{}").and_call("act", json!({ "do": "", "arg": "", &key: 1 }));
    let project = guarded("input", "").replies([calls, say("Sorry.")]);
    project.ask("hello").exits(0);
    project.server.sent().has("no such tool").has("a key is not allowed").lacks(&key[3..]);
}
