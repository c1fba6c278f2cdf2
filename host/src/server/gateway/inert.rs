//! Which fields hold no text, and which repeat it in a form that no guardrail can read.

use serde_json::Value;

/// Fields whose value is one of the API's own words.
const KEYWORDS: [&str; 16] = [
    "role",
    "type",
    "object",
    "status",
    "finish_reason",
    "native_finish_reason",
    "reason",
    "phase",
    "tool_choice",
    "truncation",
    "effort",
    "reasoning_effort",
    "verbosity",
    "service_tier",
    "payer",
    "severity",
];

/// Fields whose numbers are long, but nobody's.
const LONG_NUMBERS: [&str; 4] = ["created", "created_at", "completed_at", "seed"];

/// Fields that a model's server fills with ciphertext, and wants back unchanged.
const SEALED: [&str; 3] = ["encrypted_content", "signature", "thought_signature"];

/// Fields of a reply that give its text again: token by token, cut into quotes, or as media.
const ECHOES: [&str; 14] = [
    "logprobs",
    "top_logprobs",
    "prompt_logprobs",
    "completion_probabilities",
    "tokens",
    "token_ids",
    "prompt_token_ids",
    "annotations",
    "obfuscation",
    "stop_reason",
    "matched_stop",
    "__verbose",
    "audio",
    "images",
];

/// Whether a field has only the API's own words and small numbers, so that no check is spent on it.
pub fn is_inert(name: &str, value: &Value, is_reply: bool) -> bool {
    const SHORTEST_PERSONAL_NUMBER: f64 = 1e6;
    is_word(name)
        && match value {
            Value::Null | Value::Bool(_) => true,
            Value::Number(number) => {
                number.as_f64().is_some_and(|number| number.abs() < SHORTEST_PERSONAL_NUMBER)
                    || LONG_NUMBERS.contains(&name)
            }
            Value::String(text) => {
                text.is_empty()
                    || (KEYWORDS.contains(&name) && is_word(text))
                    || (is_reply && SEALED.contains(&name) && !text.contains(' '))
            }
            // In a request they join a check that is made anyway.
            Value::Array(_) | Value::Object(_) if !is_reply => false,
            Value::Array(items) => items.iter().all(|item| is_inert(name, item, is_reply)),
            Value::Object(fields) => {
                fields.iter().all(|(name, value)| is_inert(name, value, is_reply))
            }
        }
}

fn is_word(text: &str) -> bool {
    text.len() <= 48 && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_' | b'.'))
}

/// Whether a field of a reply is a name that the model's server made up.
pub fn is_identifier(name: &str, value: &Value) -> bool {
    matches!(name, "id" | "item_id" | "call_id" | "system_fingerprint")
        && value.as_str().is_some_and(is_name)
}

pub fn is_name(text: &str) -> bool {
    text.len() <= 128
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte))
}

/// Empties the echoes in a reply's field, at any depth.
pub fn drop_echoes(name: &str, value: &mut Value) {
    match value {
        Value::Array(items) if ECHOES.contains(&name) => items.clear(),
        Value::Object(_) | Value::String(_) if ECHOES.contains(&name) => *value = Value::Null,
        Value::Array(items) => items.iter_mut().for_each(|item| drop_echoes(name, item)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, value)| drop_echoes(name, value))
        }
        _ => {}
    }
}
