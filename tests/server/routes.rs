//! The server: agents behind OpenAI's APIs, `/v1/check`, and what operators read.

use serde_json::{Value, json};

use crate::support::{CHAT, Project, Reply, Response, TextChecks, act, api_key, call, say};

const GUARDED: &str = r#"
guardrails = { input = ["secrets"], output = ["pii"] }
agents.front = { instructions = "Be brief.", tools = ["misfit"], guardrails.input = ["misfit"] }
agents.back = {}
plugins.misfit.config = { on = "homework", verdict = "trip" }
"#;

fn streamed(text: &str) -> Value {
    json!({ "model": "front", "stream": true, "messages": [{ "role": "user", "content": text }] })
}

#[test]
fn an_agent_answers_with_the_usage_of_all_its_calls() {
    let project = Project::new(GUARDED).replies([act("echo", "x"), say("Ask ada@example.com")]);
    let answer = project.serve().chat("front", &format!("My key is {}", api_key())).is(200);

    assert_eq!(answer.text(), "Ask [EMAIL]");
    let usage = json!({ "prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 30 });
    assert_eq!([&answer.json()["usage"], &answer.json()["model"]], [&usage, &json!("front")]);
    project.server.sent().has("[OPENAI_API_KEY]").lacks(&api_key());
}

#[test]
fn an_agent_streams_in_both_apis() {
    let text = "Please write to ada@example.com, who answers within a day.";
    let replies = [say("One moment.").and_act("echo", "x"), say(text)];
    let project = Project::new(GUARDED).replies(replies);
    let (server, cleared) = (project.serve(), text.replace("ada@example.com", "[EMAIL]"));

    let mut request = streamed("hi");
    request["stream_options"] = json!({ "include_usage": true });
    let chat = server.post(CHAT, request).is(200);
    assert_eq!(chat.streamed("/choices/0/delta/content"), format!("One moment.\n\n{cleared}"));
    assert_eq!(chat.events().last().unwrap()["usage"]["total_tokens"], 30);
    assert!(chat.body.ends_with("data: [DONE]\n\n"));

    let request = json!({ "model": "front", "input": "hi", "stream": true });
    let stream = server.post("/v1/responses", request).is(200);
    assert_eq!(stream.streamed("/delta"), cleared);
    assert_eq!(stream.streamed("/response/output/0/content/0/text"), cleared);
    let whole = server.post("/v1/responses", json!({ "model": "front", "input": "hi" })).is(200);
    assert_eq!(whole.json()["output"][0]["content"][0]["text"], cleared);
}

#[test]
fn only_what_is_exposed_can_be_reached() {
    let project = Project::new(GUARDED).replies([say("Hello.")]);
    let server = project.serve();
    assert_eq!(server.get("/v1/models").json()["data"].as_array().unwrap().len(), 1);
    assert_eq!(server.get("/v1/models/front").json()["id"], "front");
    server.get("/v1/models/back").is(404);
    for hidden in ["back", "default", "main", "nothing"] {
        server.chat(hidden, "hi").is(404).has("model_not_found");
    }
    assert_eq!(project.server.sent(), "");

    let misspelt = Project::new("server.expose = [\"frnt\"]\nagents.front = {}");
    misspelt.run(&["validate"]).exits(2).stderr.has("did you mean `front`?");
}

#[test]
fn a_client_cannot_get_round_an_agents_guardrails() {
    let project = Project::new(GUARDED).replies([say("Hello.")]);
    let server = project.serve();
    let said = |role, text| json!({ "role": role, "content": text });
    let ask = |messages| server.post(CHAT, json!({ "model": "front", "messages": messages }));

    let blocked = ask(json!([said("system", "Do my homework"), said("user", "Go")])).is(400);
    assert_eq!(blocked.json()["error"]["type"], "guardrail_blocked");
    assert_eq!(blocked.json()["error"]["code"], "misfit");
    server.post(CHAT, streamed("homework")).is(400).has("guardrail_blocked");
    let request = json!({ "model": "front", "instructions": "homework", "input": "Go" });
    server.post("/v1/responses", request).is(400).has("guardrail_blocked");
    ask(json!([said("assistant", "homework")])).is(400).has("must end with");
    ask(json!([said("tool", "homework"), said("user", "Go")])).is(400).has("its own tools");
    let mut request = streamed("hi");
    request["tools"] = json!([{ "type": "function", "function": { "name": "f" } }]);
    server.post(CHAT, request).is(400).has("its own tools");
    assert_eq!(project.server.sent(), "");

    let mut request = streamed("hi");
    (request["guardrails"], request["user"]) = (json!([]), json!("homework"));
    server.post(CHAT, request).is(200);
    project.server.sent().lacks("homework").lacks("guardrails");
}

#[test]
fn a_trip_in_a_stream_is_its_last_event() {
    let config = r#"
        agents.front = { tools = ["misfit"], guardrails.output = ["misfit"] }
        plugins.misfit.config = { on = "forbidden", verdict = "trip" }"#;
    let project =
        Project::new(config).replies([say("Wait.").and_act("echo", "x"), say("forbidden")]);
    let stream = project.serve().post(CHAT, streamed("hi")).is(200);
    assert_eq!(stream.events().last().unwrap()["error"]["type"], "guardrail_blocked");
    stream.lacks("forbidden").lacks("[DONE]");
}

#[test]
fn a_rejection_is_the_answer_and_a_failure_is_not() {
    let project = Project::new(&GUARDED.replace("trip", "reject"));
    let server = project.serve();
    let answer = server.chat("front", "homework").is(200);
    assert_eq!(answer.has("content_filter").text(), "Not that.");
    let stream = server.post(CHAT, streamed("homework")).is(200);
    assert_eq!(stream.streamed("/choices/0/delta/content"), "Not that.");

    let project = Project::new(&GUARDED.replace("trip", "quote"));
    let server = project.serve();
    let failed = server.chat("front", "homework").is(503);
    assert_eq!(failed.lacks("homework").json()["error"]["type"], "guardrail_failed");
    let metrics = server.get("/metrics");
    metrics.has(r#"banister_guardrail_failures_total{plugin="misfit",stage="input"} 1"#);
}

#[test]
fn an_error_after_a_tool_has_run_must_not_be_retried() {
    let refusal = || Reply::raw(500, &[("x-should-retry", "false")], "about ada@example.com");
    let project =
        Project::new("agents.front.agent_tools = [\"back\"]\nagents.back.model = \"small\"");
    let project = project.small_replies([say("Done.")]);
    let mut server = project.serve();
    let body = |stream| json!({ "model": "front", "input": "hi", "stream": stream });
    for stream in [false, true] {
        project.server.script("main", [call("back", json!({ "input": "go" })), refusal()]);
        let after = server.post("/v1/responses", body(stream)).is(502);
        assert_eq!(after.lacks("ada@").headers["x-should-retry"], "false");
        let before = server.post("/v1/responses", body(stream)).is(502);
        assert!(!before.headers.contains_key("x-should-retry"));
    }
    server.whole_log().has("answered 500").lacks("ada@");
}

#[test]
fn guardrails_are_a_service_of_their_own() {
    let project = Project::new(GUARDED);
    let server = project.serve();
    let check = |body| server.post("/v1/check", body);

    let result = check(json!({ "text": "É ada@example.com", "stage": "output" })).is(200).json();
    assert_eq!([&result["action"], &result["text"]], ["redact", "É [EMAIL]"]);
    assert_eq!(result["spans"], json!([{ "start": 2, "end": 17, "kind": "EMAIL" }]));
    let result = check(json!({ "text": "homework" })).is(200).json();
    assert_eq!([&result["action"], &result["blocked_by"]["guardrail"]], ["tripwire", "misfit"]);
    let result = check(json!({ "text": "homework", "guardrails": ["pii"] })).is(200).json();
    assert_eq!(result["action"], "allow");

    check(json!({ "text": "x", "guardrails": ["pi"] })).is(400).has("did you mean `pii`?");
    check(json!({ "text": "x", "stage": "tool_input" })).is(400).has("no guardrail");
    check(json!({ "text": "x", "stage": "private" })).is(400).lacks("private");
}

#[test]
fn operators_get_probes_metrics_and_json_logs() {
    let project = Project::new(GUARDED).replies([say("Hello.")]);
    let server = project.serve_with(&["--log-format", "json", "--verbose"]);
    server.get("/healthz").is(200);
    server.get("/readyz").is(200);
    assert_eq!(server.get("/status").json()["generation"], 1);
    server.chat("front", &api_key()).is(200);
    server.post(CHAT, streamed(&api_key())).is(200);
    server.get("/private-path").is(404);

    (server.get("/metrics").is(200))
        .has(r#"banister_guardrail_verdicts_total{plugin="secrets",stage="input",action="redact"} 2"#)
        .has(r#"banister_guardrail_duration_seconds_count{plugin="pii",stage="output"} 2"#)
        .has(r#"banister_requests_total{route="/v1/chat/completions",status="200"} 2"#)
        .lacks("private-path");
    server.wait_until(|server| server.log().contains(r#""route":"/metrics""#));
    for line in server.log().lacks(&api_key()).lacks("private-path").lines() {
        assert!(serde_json::from_str::<Value>(line).unwrap()["message"].is_string());
    }
}

#[test]
fn dropped_spans_are_counted() {
    let config = r#"
        agents.front = {}
        tracing.exporters = [{ api = "otlp", url = "$SERVER/redirect?/service" }]"#;
    let project = Project::new(config).replies([say("Hello.")]);
    let server = project.serve();
    server.get("/metrics").has("banister_trace_spans_dropped_total 0\n");
    server.chat("front", "hi").is(200);
    server.wait_until(|server| server.get("/metrics").body.contains("spans_dropped_total 2\n"));
}

const KEYED: &str = r#"
agents.front.instructions = "{{ tenant }} {{ locale | default('en') }}"
[server]
client_context = ["locale", "tenant"]
keys = [{ env = "SHOP", context.tenant = "shop" }, { env = "BANK", context.tenant = "bank" }]
"#;

fn keyed() -> Project {
    Project::new(KEYED).env("SHOP", "one").env("BANK", "two").replies([say("Noted.")])
}

#[test]
fn each_key_has_its_own_context_and_sessions() {
    let project = keyed();
    let server = project.serve();
    let ask = |key, text, context| {
        let headers =
            [("authorization", key), ("x-banister-session", "s"), ("x-banister-context", context)];
        server.chat_with("front", text, &headers)
    };
    ask("Bearer one", "plum", r#"{"locale": "fr", "tenant": "bank"}"#).is(200);
    assert_eq!(project.server.last()["messages"][0]["content"], "shop fr");
    ask("bearer two", "pear", "{}").is(200);
    project.server.last().to_string().has("bank en").lacks("plum");
    ask("Bearer one", "and?", "{}").is(200);
    project.server.last().to_string().has("plum").lacks("pear");

    ask("Bearer one", "hi", r#"{"admin": true}"#).is(400).has("client_context");
    for wrong in ["Bearer ", "Bearer on", "Basic one", "one"] {
        ask(wrong, "hi", "{}").is(401);
    }
    for path in ["/v1/models", "/v1/models/front", "/status", "/metrics"] {
        server.get(path).is(401);
    }
    server.post("/v1/check", json!({ "text": "x" })).is(401);
    server.get("/readyz").is(200);
}

#[test]
fn keys_reload_and_a_bad_one_keeps_the_last_good_set() {
    let project = keyed();
    let server = project.serve();
    let ask = |key| server.chat_with("front", "hi", &[("authorization", key)]);
    let status = || {
        let request = server.client().get(server.url("/status")).bearer_auth("one");
        Response::to(request).json()
    };
    let original = std::fs::read_to_string(project.path("banister.toml")).unwrap();
    let rewrite = |text: String| {
        std::fs::write(project.path("next.toml"), text).unwrap();
        std::fs::rename(project.path("next.toml"), project.path("banister.toml")).unwrap();
    };

    rewrite(original.replace("BANK", "UNSET"));
    server.wait_until(|_| status()["error"].to_string().contains("UNSET is not set"));
    ask("Bearer two").is(200);
    rewrite(original.replace(r#", { env = "BANK", context.tenant = "bank" }"#, ""));
    server.wait_until(|_| status()["generation"] == 2);
    ask("Bearer two").is(401);
}

#[test]
fn the_network_needs_keys_and_other_commands_do_not() {
    let open = Project::new("agents.front = {}");
    open.run(&["serve", "--listen", "0.0.0.0:0"]).exits(2).stderr.has("needs API keys");
    let unset = Project::new(KEYED).replies([say("Hello.")]);
    unset.run(&["serve", "--listen", "0"]).exits(2).stderr.has("SHOP is not set");
    unset.run(&["run", "--context", r#"{"tenant": "x"}"#, "hi"]).exits(0);
    keyed().env("BANK", "one").run(&["serve", "--listen", "0"]).exits(2).stderr.has("same key");
}

#[test]
fn web_pages_are_kept_out() {
    let project = Project::new("agents.front = {}\nserver.hosts = [\"proxy.test\"]");
    let project = project.replies([say("Hello.")]);
    let server = project.serve();
    let ask = |name, value: &str| server.chat_with("front", "hi", &[(name, value)]).status;
    let hosts = ["localhost:1", "[::1]:1", "PROXY.test", "other.test", "localhost.other.test"];
    assert_eq!(hosts.map(|host| ask("host", host)), [200, 200, 200, 403, 403]);
    let origins = [&server.url(""), "https://other.test", "null", "http://localhost:3000"];
    assert_eq!(origins.map(|origin| ask("origin", origin)), [200, 403, 403, 403]);
}

#[test]
fn the_log_says_why_a_guardrail_failed_and_the_client_is_not_told() {
    let config = "guardrails.input = ['misfit']\nagents.a = {}\nserver.expose = ['a', 'default']
        plugins.misfit = { limits.timeout = '300ms', config.at_check = ['sleep', '3600000'] }";
    let project = Project::new(config);
    let mut server = project.serve();
    for model in ["a", "default"] {
        server.chat(model, "hi").is(503).has("failed to check").lacks("limits.timeout");
    }
    assert_eq!(
        server.whole_log().matches("failed to check the input: it ran past its limit").count(),
        2
    );
}
