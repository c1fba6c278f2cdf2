//! Quantities that are written with their unit: reading them, and their schemas.

use std::time::Duration;

use bytesize::ByteSize;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};

/// Parses a duration. As with sizes, a bare number is refused, since its unit would be a guess.
pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let parsed = String::deserialize(deserializer)
        .ok()
        .and_then(|text| humantime::parse_duration(&text).ok());
    let positive = parsed.filter(|duration| !duration.is_zero());
    positive
        .map(Some)
        .ok_or_else(|| de::Error::custom(r#"expected a time such as "500ms" or "10s""#))
}

pub fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let text =
        String::deserialize(deserializer).ok().filter(|text| text.ends_with(char::is_alphabetic));
    let size = text.and_then(|text| text.parse::<ByteSize>().ok());
    size.map(|size| size.as_u64())
        .ok_or_else(|| de::Error::custom(r#"expected a size such as "64MiB""#))
}

pub fn duration_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "string",
        "pattern": "^ *([0-9.]+ *[A-Za-zµ]+ *)+$",
        "examples": ["500ms", "10s", "14d"],
    })
}

pub fn size_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "string",
        "pattern": "^[0-9.]+ *[A-Za-z]+$",
        "examples": ["256KiB", "64MiB"],
    })
}
