use std::sync::LazyLock;

use extism_pdk::{FnResult, plugin_fn};
use regex::bytes::Regex;

static PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(include_str!("../../pattern.txt")).unwrap());

/// Returns some text for a match, and none otherwise.
#[plugin_fn]
pub fn check(text: String) -> FnResult<&'static str> {
    Ok(if PATTERN.is_match(text.as_bytes()) { "tripwire" } else { "" })
}
