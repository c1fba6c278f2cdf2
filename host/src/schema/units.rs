//! The schemas of quantities that are written with their unit.

use schemars::{Schema, SchemaGenerator, json_schema};

pub fn time(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "string",
        "pattern": "^ *([0-9.]+ *[A-Za-zµ]+ *)+$",
        "examples": ["500ms", "10s", "14d"],
    })
}

pub fn size(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "string",
        "pattern": "^[0-9.]+ *[A-Za-z]+$",
        "examples": ["256KiB", "64MiB"],
    })
}
