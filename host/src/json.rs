//! Small helpers for JSON of unknown shape.

use serde_json::Value;

/// A list's items, and none of anything else. Servers leave out what is empty, or send null.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// `text` as it stands between the quotes of a JSON string.
pub fn escape(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}
