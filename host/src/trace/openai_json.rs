//! Traces and spans as JSON, in the shape of the OpenAI Agents SDK.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::{SpanData, SpanRecord, TraceRecord};

/// A time as the SDK writes it: `2027-01-02T10:25:15.368063+00:00`.
pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_micros(time).to_string().replace('Z', "+00:00")
}

impl TraceRecord {
    /// The SDK's `trace` object.
    pub fn to_json(&self) -> Value {
        json!({
            "object": "trace",
            "id": self.id,
            "workflow_name": self.workflow_name,
            "group_id": self.group_id,
            "metadata": self.metadata,
        })
    }
}

impl SpanRecord {
    /// The SDK's `trace.span` object, with more fields for a guardrail and a generation.
    pub fn to_json(&self) -> Value {
        json!({
            "object": "trace.span",
            "id": self.id.to_string(),
            "trace_id": self.trace_id,
            "parent_id": self.parent_id.map(|id| id.to_string()),
            "started_at": timestamp(self.started_at),
            "ended_at": timestamp(self.ended_at),
            "span_data": self.span_data(),
            "error": self.error.as_ref().map(|message| json!({ "message": message, "data": null })),
        })
    }

    /// The span's name, which for a plugin's span is its own choice where text is included.
    pub fn name(&self) -> &str {
        self.text.get("name").and_then(Value::as_str).unwrap_or(self.data.title().1)
    }

    fn span_data(&self) -> Value {
        let text = |key| self.text.get(key);
        match &self.data {
            SpanData::Agent { name, handoffs, tools, output_type } => json!({
                "type": "agent", "name": name, "handoffs": handoffs, "tools": tools,
                "output_type": output_type,
            }),
            SpanData::Generation { model, api, usage } => json!({
                "type": "generation", "model": model, "model_config": { "api": api },
                "input": text("input").map(messages),
                "output": text("output").map(|text| json!([{ "role": "assistant", "content": text }])),
                "usage": { "input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens },
            }),
            SpanData::Function { name } => json!({
                "type": "function", "name": name, "input": text("input"), "output": text("output"),
            }),
            SpanData::Guardrail { name, stage, verdict, triggered, labels, digest } => json!({
                "type": "guardrail", "name": name, "triggered": triggered, "stage": stage,
                "verdict": verdict, "labels": labels, "digest": digest, "info": text("info"),
            }),
            SpanData::Handoff { from_agent, to_agent } => {
                json!({ "type": "handoff", "from_agent": from_agent, "to_agent": to_agent })
            }
            SpanData::Denial { name, grant } => {
                json!({ "type": "denial", "name": name, "grant": grant })
            }
            SpanData::Custom { .. } => {
                json!({ "type": "custom", "name": self.name(), "data": text("data") })
            }
        }
    }
}

/// A generation's input as one list, with the instructions first.
pub(super) fn messages(input: &Value) -> Vec<Value> {
    let instructions = input["instructions"].as_str().filter(|text| !text.is_empty());
    let system = instructions.map(|text| json!({ "role": "system", "content": text }));
    system.into_iter().chain(input["messages"].as_array().into_iter().flatten().cloned()).collect()
}
