//! Which fields hold no text, and which repeat it in a form that no guardrail can read.

use std::collections::HashSet;
use std::sync::LazyLock;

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

/// What those values and a request's usual settings are made of, between `_` and `.`.
const API_WORDS: &str = "\
    added assistant auto background call calls chat choice chunk completed completion content \
    created custom default delta detail developer disabled done effort filter flex format \
    frequency function high id image in include incomplete index input item json length logprobs \
    low max medium message minimal n name none object options output p parallel part penalty \
    presence priority progress queued reasoning refusal required response role schema service \
    status stop store stream summary system temperature text tier tokens tool tools top \
    truncation type url usage user verbosity";

/// Fields of a reply whose numbers are long, but nobody's.
const LONG_NUMBERS: [&str; 4] = ["created", "created_at", "completed_at", "seed"];

/// Fields of a reply that hold a name which the model's server made up.
const IDS: [&str; 4] = ["id", "item_id", "call_id", "system_fingerprint"];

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

/// Whether a field has only the API's own words, small numbers and, in a reply, opaque strings.
/// Most guardrails would take these for prose, and a judge would spend a model's call on them.
pub fn is_inert(name: &str, value: &Value, is_reply: bool) -> bool {
    const SHORTEST_PERSONAL_NUMBER: f64 = 1e6;
    // A reply's keys are its server's, while a client can write anything in one.
    let is_plain = if is_reply { is_word(name) } else { is_api_word(name) };
    is_plain
        && match value {
            Value::Null | Value::Bool(_) => true,
            Value::Number(number) => {
                number.as_f64().is_some_and(|number| number.abs() < SHORTEST_PERSONAL_NUMBER)
                    || (is_reply && LONG_NUMBERS.contains(&name))
            }
            Value::String(text) => {
                text.is_empty()
                    || (KEYWORDS.contains(&name) && is_api_word(text))
                    || (is_reply && is_opaque(name, text))
            }
            Value::Array(items) => items.iter().all(|item| is_inert(name, item, is_reply)),
            Value::Object(fields) => {
                fields.iter().all(|(name, value)| is_inert(name, value, is_reply))
            }
        }
}

fn is_word(text: &str) -> bool {
    text.len() <= 48 && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_' | b'.'))
}

fn is_api_word(text: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| API_WORDS.split(' ').collect());
    is_word(text) && text.split(['_', '.']).all(|word| WORDS.contains(word))
}

/// Whether a field at the top of a reply is its server's serial number or fingerprint, as long as
/// OpenAI's, llama.cpp's or vLLM's. Like `created`, these are written by neither model nor client.
pub fn is_servers_own(name: &str, value: &Value) -> bool {
    let (prefix, lengths): (_, &[usize]) = match name {
        "id" => ("chatcmpl-", &[29, 32]),
        "system_fingerprint" => ("fp_", &[10]),
        _ => return false,
    };
    value.as_str().and_then(|text| text.strip_prefix(prefix)).is_some_and(|serial| {
        lengths.contains(&serial.len()) && serial.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

/// Whether a string of a reply is an id or ciphertext: no prose, though it could hold a secret.
fn is_opaque(name: &str, text: &str) -> bool {
    (IDS.contains(&name) && is_name(text))
        || (SEALED.contains(&name) && !text.contains(char::is_whitespace))
}

/// Adds the opaque strings in a reply's field to `found`, at any depth.
pub fn find_opaque<'a>(name: &str, value: &'a mut Value, found: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => found.extend(is_opaque(name, text).then_some(text)),
        Value::Array(items) => items.iter_mut().for_each(|item| find_opaque(name, item, found)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, value)| find_opaque(name, value, found))
        }
        _ => {}
    }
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
