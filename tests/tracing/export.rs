//! Exporters: what they send, with which key, and what a dead one costs.

use std::sync::mpsc;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use banister::config::Config;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::support::{Outcome, Project, TextChecks, act, say};

const AGENT: &str = "guardrails.input = ['pii']\nagents.a.tools = ['misfit']";

struct Collector {
    origin: String,
    requests: mpsc::Receiver<(String, HeaderMap, Bytes)>,
    _task: AbortOnDropHandle<()>,
}

impl Collector {
    fn answering(status: u16) -> Self {
        let (sender, requests) = mpsc::channel();
        let app = axum::Router::new().fallback(move |uri: Uri, headers, body: Bytes| async move {
            sender.send((uri.to_string(), headers, body)).unwrap();
            (StatusCode::from_u16(status).unwrap(), "the collector's own words")
        });
        banister::block_on(async {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let origin = format!("http://{}", listener.local_addr().unwrap());
            let task = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
            Self { origin, requests, _task: AbortOnDropHandle::new(task) }
        })
    }
}

/// A project with one exporter, which is given all the time that a loaded machine needs.
fn exporting(keys: &str) -> Project {
    let exporter = format!("tracing.exporters = [{{ flush_timeout = '2m', {keys} }}]");
    Project::new(&format!("tracing.include_sensitive_data = true\n{exporter}\n{AGENT}"))
        .replies([act("span", "x"), say("Hi.")])
        .env("OPENAI_API_KEY", "for-models")
        .env("TRACE_KEY", "for-traces")
}

#[test]
fn openai_gets_the_sdks_shape_and_its_own_key() {
    let collector = Collector::answering(204);
    let keys =
        format!("api = 'openai', url = '{}/in', api_key_env = 'TRACE_KEY'", collector.origin);
    let result = exporting(&keys).ask("I am ada@example.com").exits(0).json();

    let (path, headers, body) = collector.requests.try_recv().unwrap();
    assert_eq!(path, "/in");
    assert_eq!(
        [&headers["authorization"], &headers["openai-beta"]],
        ["Bearer for-traces", "traces=v1"]
    );
    let body: Value = serde_json::from_slice(&body).unwrap();
    let (id, items) = (&result["trace_id"], &body["data"]);
    assert_eq!(
        items[0],
        json!({ "object": "trace", "id": id, "workflow_name": "Agent workflow", "group_id": null, "metadata": {} })
    );
    assert_eq!((&items[1]["object"], &items[1]["trace_id"]), (&json!("trace.span"), id));
    assert_eq!(
        items[1]["span_data"],
        json!({ "type": "guardrail", "name": "pii", "triggered": false })
    );
    assert_eq!(
        items[2]["span_data"]["input"],
        json!([{ "role": "user", "content": "I am [EMAIL]" }])
    );
}

#[test]
fn no_key_is_implied() {
    exporting("api = 'openai'").ask("hi").exits(2).stderr.has("missing key `api_key_env`");
    exporting("api = 'otlp', api_key_env = 'UNSET_KEY'")
        .ask("hi")
        .exits(2)
        .stderr
        .has("UNSET_KEY is not set");
    for key in ["header", "prefix"] {
        let keys = format!("api = 'otlp', {key} = 'x'");
        exporting(&keys).run(&["validate"]).exits(2).stderr.has("missing key `api_key_env`");
    }
    exporting("api = 'otpl'").ask("hi").exits(2).stderr.has("did you mean `otlp`");

    let collector = Collector::answering(200);
    let project = exporting(&format!("api = 'otlp', url = '{}/own'", collector.origin));
    project.env("OTEL_EXPORTER_OTLP_HEADERS", "x-key=for-another").ask("hi").exits(0);
    let (_, headers, _) = collector.requests.try_recv().unwrap();
    format!("{headers:?}").has("application/x-protobuf").lacks("for-");
}

#[test]
fn the_standard_variables_say_where_otlp_goes() {
    let collector = Collector::answering(200);
    let project = exporting("api = 'otlp', api_key_env = 'TRACE_KEY', header = 'x-key'")
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("{}/otel/", collector.origin))
        .env("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Basic%20YQ==, x-team = a");
    project.ask("hi").exits(0);
    let (path, headers, _) = collector.requests.try_recv().unwrap();
    assert_eq!(path, "/otel/v1/traces");
    let sent = ["authorization", "x-team", "x-key"].map(|name| &headers[name]);
    assert_eq!(sent, ["Basic YQ==", "a", "for-traces"]);

    let project =
        project.env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("{}/exact", collector.origin));
    project.ask("hi").exits(0);
    assert_eq!(collector.requests.try_recv().unwrap().0, "/exact");

    let project = project.env("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "a b=c");
    project.ask("hi").exits(2).stderr.has("in OTEL_EXPORTER_OTLP_TRACES_HEADERS");

    let project = project.env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
    project.ask("hi").exits(2).stderr.has("asks for gRPC");
    project.env("OTEL_SDK_DISABLED", "true").ask("hi").exits(0);
    assert!(collector.requests.try_recv().is_err());
}

#[test]
fn a_refusal_is_a_warning_and_only_some_are_retried() {
    for (api, status, attempts) in
        [("otlp", 503, 3), ("otlp", 500, 1), ("openai", 500, 3), ("openai", 401, 1)]
    {
        let collector = Collector::answering(status);
        let project =
            exporting(&format!("api = '{api}', url = '{}/?key=hidden'", collector.origin));
        let warned = project.ask("hi").exits(0).stderr;
        warned.has(&format!("dropped: it answered {status}")).lacks("hidden").lacks("own words");
        assert_eq!(collector.requests.try_iter().count(), attempts);
    }
}

#[test]
fn exit_does_not_wait_for_a_collector_that_never_answers() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::new("agents.a = {}")
        .replies([say("Hi.")])
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", silent.local_addr().unwrap()))
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", "0");
    let warned = project.ask("hi").exits(0).stderr;
    assert_eq!(warned.matches("not waiting for 2 spans").count(), 1, "{warned}");
    project.run(&["trace", "show"]).exits(0).stdout.has("agent a");
}

#[test]
fn the_same_settings_share_one_queue() {
    let collector = Collector::answering(400);
    let exporter =
        format!("{{ api = 'otlp', url = '{}', flush_timeout = '2m' }}", collector.origin);
    let toml = format!("tracing = {{ store.enabled = false, exporters = [{exporter}] }}");
    let load = || Config::parse(&toml, "banister.toml").unwrap().tracer().unwrap();

    let first = load();
    let step = async { drop(banister::trace::Span::custom("step", Value::Null)) };
    banister::block_on(first.start("W".into()).scope(step));
    first.flush();
    assert_eq!(load().dropped_spans(), 1);
    drop(first);
    assert_eq!(load().dropped_spans(), 0);
}

#[test]
#[ignore = "needs Python with opentelemetry-proto"]
fn otlp_decodes_with_the_official_package() {
    let collector = Collector::answering(200);
    let project = exporting("api = 'otlp'")
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.origin)
        .env("OTEL_SERVICE_NAME", "shop")
        .env("OTEL_RESOURCE_ATTRIBUTES", "team=help%20desk");
    let result =
        project.run(&["run", "--json", "--group=t-9", "I am ada@example.com"]).exits(0).json();
    let project = project.bytes("body", collector.requests.try_recv().unwrap().2);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tracing/decode_otlp.py");
    let decoded = project.program("python3").args([script, "body"]).output().unwrap();
    let decoded = Outcome::from(decoded).exits(0).json();

    assert_eq!(decoded["resource"], json!({ "service.name": "shop", "team": "help desk" }));
    let spans = decoded["spans"].as_array().unwrap();
    let named = |name: &str| spans.iter().rfind(|span| span["name"] == name).unwrap();
    for (child, parent) in [
        ("invoke_agent a", "invoke_workflow Agent workflow"),
        ("guardrail pii", "execute_tool act"),
        ("chat main", "invoke_agent a"),
        ("custom step", "execute_tool act"),
    ] {
        assert_eq!(named(child)["parent"], named(parent)["id"]);
        assert_eq!(
            format!("trace_{}", named(child)["trace"].as_str().unwrap()),
            result["trace_id"]
        );
    }
    let chat = &named("chat main")["attributes"];
    assert_eq!([&chat["gen_ai.operation.name"], &chat["gen_ai.conversation.id"]], ["chat", "t-9"]);
    assert_eq!(chat["gen_ai.usage.input_tokens"], 10);
    let messages = chat["gen_ai.input.messages"].as_str().unwrap();
    messages
        .has(r#"{"type":"text","content":"I am [EMAIL]"}"#)
        .has(r#""type":"tool_call_response""#);
    // The first check is of the user's message, and the last of the tool's result.
    let first_check = spans.iter().find(|span| span["name"] == "guardrail pii").unwrap();
    assert_eq!(first_check["parent"], named("invoke_agent a")["id"]);
    assert_eq!(first_check["attributes"]["banister.guardrail.labels"], json!(["EMAIL"]));
}
