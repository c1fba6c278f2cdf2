//! OpenAI's trace ingest. It is sent only the types and fields that OpenAI's own SDK sends.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::trace::{Recording, SpanData, SpanRecord, TraceRecord};

/// The server's limit for an `input` or an `output`, as compact JSON.
const MAX_FIELD_BYTES: usize = 100_000;
const CUT: &str = "... [truncated]";

pub fn body(batch: &[Arc<Recording>]) -> Value {
    let items = batch.iter().flat_map(|recording| {
        let opening = recording.is_first.then(|| trace(&recording.trace));
        opening.into_iter().chain(recording.spans.iter().map(span))
    });
    json!({ "data": Vec::from_iter(items) })
}

fn trace(trace: &TraceRecord) -> Value {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let metadata = trace.metadata.iter().map(|(key, value)| (key.clone(), as_text(value).into()));
    let mut object = trace.to_json();
    object["metadata"] = Map::from_iter(metadata).into();
    object
}

fn span(span: &SpanRecord) -> Value {
    let mut object = span.to_json();
    let data = &mut object["span_data"];
    match &span.data {
        SpanData::Guardrail { name, triggered, .. } => {
            *data = json!({ "type": "guardrail", "name": name, "triggered": triggered });
        }
        SpanData::Denial { name, grant } => {
            let details = json!({ "plugin": name, "grant": grant });
            *data = json!({ "type": "custom", "name": "denial", "data": details });
        }
        SpanData::Custom { .. } => {
            data["data"] = match data["data"].take() {
                Value::Null => json!({}),
                fields @ Value::Object(_) => fields,
                value => json!({ "value": value }),
            };
        }
        SpanData::Generation { .. } | SpanData::Function { .. } => {
            shorten(&mut data["input"]);
            shorten(&mut data["output"]);
        }
        SpanData::Agent { .. } | SpanData::Handoff { .. } => {}
    }
    object
}

/// Cuts a text, or a list of messages, to the limit.
fn shorten(field: &mut Value) {
    let json = field.to_string();
    if json.len() <= MAX_FIELD_BYTES {
        return;
    }
    let text = field.as_str().unwrap_or(&json);
    let mut kept = text.len().min(MAX_FIELD_BYTES - 100);
    // Escapes make a text longer as JSON, up to six times.
    *field = loop {
        let start = format!("{}{CUT}", &text[..text.floor_char_boundary(kept)]);
        let short = match field.is_string() {
            true => start.into(),
            false => json!([{ "role": "system", "content": start }]),
        };
        if Value::to_string(&short).len() <= MAX_FIELD_BYTES {
            break short;
        }
        kept = kept * 3 / 4;
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_field_is_cut_to_the_limit_and_keeps_its_type() {
        for text in ["x".repeat(200_000), "\u{1}".repeat(50_000), "好".repeat(50_000)] {
            for mut field in [json!(text), json!([{ "role": "user", "content": text }])] {
                let was_string = field.is_string();
                shorten(&mut field);
                assert!((50_000..=MAX_FIELD_BYTES).contains(&field.to_string().len()));
                assert!(field.to_string().contains(CUT));
                assert_eq!(field.is_string(), was_string);
            }
        }
    }
}
