//! Handoffs, agents as tools, context, hooks and structured output.

use serde_json::json;

use crate::support::{Project, TextChecks, act, call, guests, say};

fn tool_names(project: &Project) -> Vec<String> {
    let request = project.server.requests("main").remove(0).body;
    request["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["function"]["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn the_first_handoff_of_a_reply_moves_the_conversation() {
    let config = "agents.triage = { instructions = 'Route.', handoffs = ['billing', 'sales'], tools = ['misfit'] }
        agents.billing = {}
        agents.sales = { instructions = 'Sell.', description = 'For new orders.' }";
    let calls =
        call("transfer_to_sales", "").and_call("transfer_to_billing", "{}").and_act("echo", "kept");
    let project = Project::new(config).replies([calls, say("Sold.")]);

    assert_eq!(project.ask("hello").exits(0).json()["agent"], "sales");
    project.server.sent().has("For new orders.");
    project.server.last().to_string().has("Sell.").has("hello").has("kept").lacks("Route.");
}

#[test]
fn any_agent_names_give_distinct_legal_tools() {
    let config =
        "agents.a = { handoffs = ['账单', '退款', 'Billing Agent'], agent_tools = ['退款'] }
        agents.'账单' = {}
        agents.'退款' = {}
        agents.'Billing Agent' = {}";
    let project = Project::new(config).replies([say("Hi.")]);
    project.ask("hello").exits(0);
    let names = tool_names(&project);
    assert!(names.iter().all(|name| name.is_ascii()) && names[1] != names[2], "{names:?}");
    assert_eq!(names[3], "transfer_to_billing_agent");

    let project = project.replies([call(&names[2], "{}"), say("好")]);
    assert_eq!(project.ask("hello").exits(0).json()["agent"], "退款");
}

#[test]
fn a_handoffs_arguments_are_checked_and_its_filter_drops_tool_traffic() {
    let config = "guardrails.tool_input = ['pii']
        default_agent = 'a'
        agents.b = {}
        [agents.a]
        tools = ['misfit']
        handoffs = [{ agent = 'b', input_filter = 'drop_tools', parameters = { type = 'object', required = ['why'] } }]";
    let replies = [
        say("Looking.").and_act("echo", "traffic"),
        call("transfer_to_b", "{}"),
        call("transfer_to_b", json!({ "why": "ada@example.com" })),
        call("transfer_to_b", json!({ "why": "refund" })),
        say("Done."),
    ];
    let project = Project::new(config).replies(replies);
    assert_eq!(project.ask("hello").exits(0).json()["agent"], "b");

    project.server.requests("main")[3].body.to_string().has("schema").has("rejected").lacks("ada@");
    let expected = json!([{ "role": "user", "content": "hello" }, { "role": "assistant", "content": "Looking." }]);
    let mut messages = project.server.last()["messages"].as_array().unwrap().clone();
    json!(messages.split_off(2)).to_string().has("refund").lacks("traffic").lacks("rejected");
    assert_eq!(json!(messages), expected);
}

#[test]
fn a_target_runs_its_confidential_input_guardrails_and_the_rest_on_request() {
    for (recheck, code) in [(false, 0), (true, 3)] {
        let config = format!(
            "agents.a = {{ handoffs = ['b'], guardrails.output = ['never'] }}
            agents.b = {{ model = 'small', guardrails.input = ['pii', 'never'], recheck_on_handoff = {recheck} }}
            plugins.never = {{ source = 'misfit', config.verdict = 'trip' }}"
        );
        let project = Project::new(&config)
            .replies([call("transfer_to_b", "{}")])
            .small_replies([say("Sent.")]);
        project.ask("Write to ada@example.com").exits(code);
        let sent = project.server.requests("small");
        assert_eq!(sent.is_empty(), recheck);
        assert!(
            sent.iter().all(|request| request.body["messages"][0]["content"] == "Write to [EMAIL]")
        );
    }
}

#[test]
fn an_agent_as_a_tool_gets_only_its_input() {
    let config = "agents.a.agent_tools = ['translator']\nagents.translator.model = 'small'";
    let project = Project::new(config).small_replies([say("Bonjour")]);
    let project =
        project.replies([call("translator", json!({ "input": "Good day" })), say("Done.")]);

    assert_eq!(project.ask("hello").exits(0).json()["usage"]["requests"], 3);
    assert_eq!(project.server.results(), ["Bonjour"]);
    assert_eq!(
        project.server.requests("small")[0].body["messages"],
        json!([{ "role": "user", "content": "Good day" }])
    );
}

#[test]
fn a_trip_in_a_nested_agent_stops_the_run_whatever_the_tool_returns() {
    let config = "agents.a.tools = ['misfit']
        agents.b = { model = 'small', guardrails.output = ['never'] }
        plugins.misfit.allow.agents = ['b']
        plugins.never = { source = 'misfit', config.verdict = 'trip' }";
    let project = Project::new(config)
        .small_replies([say("No.")])
        .replies([act("run-agent-quietly", "b"), say("Done.")]);
    let result = project.ask("hello").exits(3).json();
    assert_eq!(
        [&result["blocked_by"]["guardrail"], &result["blocked_by"]["agent"]],
        ["never", "b"]
    );
    assert_eq!(project.server.requests("main").len(), 1);
}

#[test]
fn agents_nest_four_deep() {
    let project = Project::new("agents.a = { agent_tools = ['a'], max_turns = 1 }")
        .replies([call("a", json!({ "input": "x" }))]);
    project.ask("hello").exits(1);
    assert_eq!(project.server.requests("main").len(), 5);
}

#[test]
fn instructions_are_filled_each_turn_and_context_stays_local_text() {
    let config = "agents.a = { instructions = 'Help {{ name }} on {{ plan }}.{% if vip %}!{% endif %}', tools = ['misfit'] }
        plugins.misfit.allow.set_context = ['plan']";
    let project = Project::new(config).replies([act("set-context", "plan"), say("Done.")]);
    let context = json!({ "name": "<{{ uid }}>", "plan": "gold", "uid": "u-55871" }).to_string();
    project.run(&["run", "--context", &context, "hello"]).exits(0);

    let prompts = Vec::from_iter(
        project
            .server
            .requests("main")
            .iter()
            .map(|sent| sent.body["messages"][0]["content"].clone()),
    );
    assert_eq!(prompts, ["Help <{{ uid }}> on gold.", "Help <{{ uid }}> on changed."]);
    project.server.sent().lacks("u-55871");
    project.ask("hello").exits(1).stderr.has("instructions of `a`").has("name");
}

#[test]
fn hooks_hear_of_every_step() {
    let config = "agents.a = { hooks = ['tally'], tools = ['misfit'], handoffs = ['b'] }
        agents.b.hooks = ['tally']
        plugins.tally.allow = { context = ['steps'], set_context = ['steps'] }";
    let replies = [act("fail", "x"), call("transfer_to_b", json!({ "why": 1 })), say("Done.")];
    let project =
        Project::new(config).bytes("plugins/tally.wasm", guests::wasm("tally")).replies(replies);
    let steps = json!([
        "start a",
        "call act",
        "called act false",
        r#"a to b {"why":1}"#,
        "start b",
        "end b"
    ]);
    assert_eq!(project.ask("hello").exits(0).json()["context"]["steps"], steps);
}

#[test]
fn a_hook_that_fails_fails_the_run() {
    let project = Project::new("agents.a.hooks = ['tally']")
        .bytes("plugins/tally.wasm", guests::wasm("tally"));
    let outcome = project.ask("hello").exits(1);
    assert_eq!(outcome.json()["error"]["kind"], "hook");
    outcome.stderr.has("asks for `context:steps`");
}

const SCHEMA: &str =
    "output_schema = { type = 'object', required = ['note'], properties.note.type = 'string' }";

#[test]
fn structured_output_is_validated_parsed_and_redacted() {
    let project = Project::new(&format!("agents.a = {{ guardrails.output = ['pii'], {SCHEMA} }}"));
    let project = project.replies([say("```json\n{\"note\": \"Mail:\\nada@example.com\"}\n```")]);
    assert_eq!(project.ask("hello").exits(0).json()["output"], json!({ "note": "Mail:\n[EMAIL]" }));

    for answer in
        ["ada@example.com", r#"{"ada@example.com": 1}"#, r#"{"note": ["ada@example.com"]}"#]
    {
        project.server.script("main", [say(answer)]);
        project.run(&["run", "hello"]).exits(1).shown().lacks("ada@");
        assert_eq!(project.ask("hello").json()["error"]["kind"], "invalid_output");
    }
}

#[test]
fn a_schema_is_never_sent_beside_tools() {
    let replies = [act("echo", "x"), say("In prose."), say(r#"{"note": "x"}"#)];
    let project =
        Project::new(&format!("agents.a = {{ tools = ['misfit'], {SCHEMA} }}")).replies(replies);
    assert_eq!(project.run(&["run", "hello"]).exits(0).stdout, "{\"note\": \"x\"}\n");

    let has = |field: &str| {
        Vec::from_iter(
            project.server.requests("main").iter().map(|sent| sent.body.get(field).is_some()),
        )
    };
    assert_eq!(
        (has("tools"), has("response_format")),
        (vec![true, true, false], vec![false, false, true])
    );
}

#[test]
fn agents_that_call_each_other_are_bounded_in_all() {
    let again = || json!({ "input": "x" });
    let reply = call("a", again()).and_call("a", again()).and_call("a", again());
    let project =
        Project::new("agents.a = { agent_tools = ['a'], max_turns = 2 }").replies([reply]);
    project.ask("hello").exits(1);
    assert_eq!(project.server.requests("main").len(), 2 * 101);
}

#[test]
fn a_number_in_an_earlier_result_is_redacted_for_the_target() {
    let config =
        "agents.a = { tools = ['misfit'], handoffs = ['b'] }\nagents.b.guardrails.input = ['pii']";
    let replies =
        [act("echo", r#"{"phone": 13800138000}"#), call("transfer_to_b", "{}"), say("Hi.")];
    let project = Project::new(config).replies(replies);
    project.ask("hello").exits(0);
    assert_eq!(project.server.results()[0], r#"{"phone": "[PHONE]"}"#);
}

#[test]
fn a_forced_tool_choice_ends_with_its_call() {
    let project = Project::new("agents.a.handoffs = ['b']\nagents.b = {}")
        .replies([call("transfer_to_b", "{}"), say("Hi.")]);
    project.run(&["run", "--tool-choice", "transfer_to_b", "hello"]).exits(0);
    project
        .run(&["run", "--tool-choice", "transfer_b", "hello"])
        .exits(2)
        .stderr
        .has("did you mean `transfer_to_b`?");
}
