//! OTLP, with OpenTelemetry's conventions for generative AI.

use std::sync::Arc;
use std::time::SystemTime;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{
    AnyValue, ArrayValue, InstrumentationScope, KeyValue, any_value,
};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{self as proto, ResourceSpans, ScopeSpans};
use prost::Message;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::trace::{Recording, SpanData, SpanId, SpanRecord, Status, TraceId, openai_json};

pub fn encode(resource: &[(String, String)], batch: &[Arc<Recording>]) -> Vec<u8> {
    let resource = resource.iter().map(|(key, value)| (key.clone(), Value::from(&**value)));
    let scope = InstrumentationScope {
        name: "banister".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        ..Default::default()
    };
    let spans = batch.iter().flat_map(|recording| spans(recording)).collect();
    let resource_spans = vec![ResourceSpans {
        resource: Some(Resource {
            attributes: attributes(resource.collect()),
            ..Default::default()
        }),
        scope_spans: vec![ScopeSpans { scope: Some(scope), spans, ..Default::default() }],
        ..Default::default()
    }];
    ExportTraceServiceRequest { resource_spans }.encode_to_vec()
}

/// OTLP has no object for the trace itself, so a span for the workflow stands above the others.
fn spans(recording: &Recording) -> Vec<proto::Span> {
    let trace = &recording.trace;
    let trace_id = trace_id(&trace.id);
    let top = recording.spans.iter().find(|span| span.parent_id.is_none());
    let workflow_id = top.map(|span| SpanId(!span.id.0));
    let build = |id, name, (start, end), mut fields: Value| {
        fields["gen_ai.conversation.id"] = json!(trace.group_id);
        proto::Span {
            trace_id: trace_id.clone(),
            span_id: span_id(id),
            name,
            kind: SpanKind::Internal.into(),
            start_time_unix_nano: nanos(start),
            end_time_unix_nano: nanos(end),
            attributes: attributes(fields),
            ..Default::default()
        }
    };

    let workflow = workflow_id.map(|id| {
        let mut fields = json!({
            "gen_ai.operation.name": "invoke_workflow",
            "gen_ai.workflow.name": trace.workflow_name,
            "banister.trace_id": trace.id,
            "banister.status": recording.status,
        });
        for (key, value) in &trace.metadata {
            fields[format!("banister.metadata.{key}")] = value.clone();
        }
        let name = format!("invoke_workflow {}", trace.workflow_name);
        let status = (recording.status == Status::Failed).then(|| failure("the run failed"));
        proto::Span { status, ..build(id, name, recording.period(), fields) }
    });
    let steps = recording.spans.iter().map(|span| {
        let (operation, mut fields) = describe(span);
        fields["error.type"] = json!(span.error.as_ref().map(|_| "_OTHER"));
        let name = format!("{operation} {}", span.name());
        let is_call = matches!(span.data, SpanData::Generation { .. });
        proto::Span {
            parent_span_id: span.parent_id.or(workflow_id).map(span_id).unwrap_or_default(),
            kind: if is_call { SpanKind::Client } else { SpanKind::Internal }.into(),
            status: span.error.as_deref().map(failure),
            ..build(span.id, name, (span.started_at, span.ended_at), fields)
        }
    });
    workflow.into_iter().chain(steps).collect()
}

/// The start of a span's name, and its attributes.
fn describe(span: &SpanRecord) -> (&'static str, Value) {
    let text = |key| span.text.get(key);
    let as_json = |key| text(key).map(Value::to_string);
    let (operation, mut fields) = match &span.data {
        SpanData::Agent { name, output_type, .. } => {
            let output = if output_type == "str" { "text" } else { "json" };
            ("invoke_agent", json!({ "gen_ai.agent.name": name, "gen_ai.output.type": output }))
        }
        SpanData::Generation { model, api, usage } => {
            let input = text("input")
                .map(|input| openai_json::messages(input).iter().map(message).collect());
            let output = text("output").map(|text| {
                let parts = json!([{ "type": "text", "content": text }]);
                json!([{ "role": "assistant", "parts": parts, "finish_reason": "stop" }])
            });
            let fields = json!({
                "gen_ai.provider.name": api.split('-').next(),
                "gen_ai.request.model": model,
                "gen_ai.usage.input_tokens": usage.input_tokens,
                "gen_ai.usage.output_tokens": usage.output_tokens,
                "gen_ai.input.messages": input.as_ref().map(Value::to_string),
                "gen_ai.output.messages": output.as_ref().map(Value::to_string),
            });
            ("chat", fields)
        }
        SpanData::Function { name } => {
            let fields = json!({
                "gen_ai.tool.name": name,
                "gen_ai.tool.type": "function",
                "gen_ai.tool.call.arguments": text("input"),
                "gen_ai.tool.call.result": text("output"),
            });
            ("execute_tool", fields)
        }
        // The GenAI conventions have no names for the remaining span types.
        SpanData::Guardrail { name, stage, verdict, triggered, labels, digest } => {
            let fields = json!({
                "banister.guardrail.name": name,
                "banister.guardrail.stage": stage,
                "banister.guardrail.verdict": verdict,
                "banister.guardrail.triggered": triggered,
                "banister.guardrail.labels": labels,
                "banister.guardrail.digest": digest,
                "banister.guardrail.info": as_json("info"),
            });
            return ("guardrail", fields);
        }
        SpanData::Handoff { from_agent: from, to_agent: to } => {
            return (
                "handoff",
                json!({ "banister.handoff.from": from, "banister.handoff.to": to }),
            );
        }
        SpanData::Denial { name, grant } => {
            return ("denial", json!({ "banister.plugin": name, "banister.grant": grant }));
        }
        SpanData::Custom { .. } => return ("custom", json!({ "banister.data": as_json("data") })),
    };
    fields["gen_ai.operation.name"] = operation.into();
    (operation, fields)
}

/// A Chat Completions message in the conventions' form.
fn message(message: &Value) -> Value {
    let content = &message["content"];
    let said = match &message["tool_call_id"] {
        Value::Null => (content != "").then(|| json!({ "type": "text", "content": content })),
        id => Some(json!({ "type": "tool_call_response", "id": id, "response": content })),
    };
    let calls = message["tool_calls"].as_array().into_iter().flatten().map(|call| {
        let (name, arguments) = (&call["function"]["name"], &call["function"]["arguments"]);
        json!({ "type": "tool_call", "id": call["id"], "name": name, "arguments": arguments })
    });
    json!({ "role": message["role"], "parts": Vec::from_iter(said.into_iter().chain(calls)) })
}

/// An object's non-null fields as attributes.
fn attributes(fields: Value) -> Vec<KeyValue> {
    let Value::Object(fields) = fields else { return Vec::new() };
    let present = fields.into_iter().filter(|(_, value)| !value.is_null());
    let attribute = |(key, value)| KeyValue { key, value: Some(any(value)), ..Default::default() };
    present.map(attribute).collect()
}

fn any(value: Value) -> AnyValue {
    use any_value::Value as Any;
    let value = match value {
        Value::Null => None,
        Value::Bool(flag) => Some(Any::BoolValue(flag)),
        Value::Number(number) => {
            number.as_i64().map(Any::IntValue).or(number.as_f64().map(Any::DoubleValue))
        }
        Value::String(text) => Some(Any::StringValue(text)),
        Value::Array(items) => {
            Some(Any::ArrayValue(ArrayValue { values: items.into_iter().map(any).collect() }))
        }
        Value::Object(_) => Some(Any::StringValue(value.to_string())),
    };
    AnyValue { value }
}

fn failure(message: &str) -> proto::Status {
    proto::Status { message: message.into(), code: StatusCode::Error.into() }
}

/// The OTLP trace id: our id's own digits if they are valid, so that one id finds the trace in both
/// places, or else a hash.
fn trace_id(id: &TraceId) -> Vec<u8> {
    let digits = hex::decode(id.as_str().trim_start_matches("trace_")).ok();
    let valid = digits.filter(|bytes| bytes.iter().any(|&byte| byte != 0));
    valid.unwrap_or_else(|| Sha256::digest(id.as_str())[..16].into())
}

fn span_id(id: SpanId) -> Vec<u8> {
    id.0.to_be_bytes()[8..].into()
}

fn nanos(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}
