//! Output schemas in the form that OpenAI's strict mode demands.

use serde_json::{Map, Value};

/// Keywords that strict mode refuses, and that cannot be dropped without changing the meaning.
const UNSUPPORTED: [&str; 9] = [
    "allOf",
    "not",
    "if",
    "patternProperties",
    "dependentRequired",
    "dependentSchemas",
    "prefixItems",
    "propertyNames",
    "unevaluatedProperties",
];

/// `schema` with closed objects and every property required, so that whatever fits it fits
/// `schema` too. `None` where no such form would leave the model every answer it needs.
pub fn strict(schema: &Value) -> Option<Value> {
    let mut strict = schema.clone();
    (schema["type"] == "object" && schema.get("anyOf").is_none() && schema.get("oneOf").is_none())
        .then_some(())?;
    tighten(strict.as_object_mut()?)?;
    Some(strict)
}

fn tighten(schema: &mut Map<String, Value>) -> Option<()> {
    if let Some(choices) = schema.shift_remove("oneOf") {
        schema.insert("anyOf".into(), choices);
    }
    schema.shift_remove("default");
    let is_typed =
        ["type", "anyOf", "$ref", "enum", "const"].iter().any(|key| schema.contains_key(*key));
    let has_siblings_of_ref = schema.contains_key("$ref") && schema.len() > 1;
    if !is_typed || has_siblings_of_ref || UNSUPPORTED.iter().any(|key| schema.contains_key(*key)) {
        return None;
    }
    if schema.get("type").is_some_and(|types| has_type(types, "object")) {
        close(schema)?;
    }
    for (keyword, value) in schema {
        let inner: Vec<_> = match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().collect()
            }
            ("anyOf", Value::Array(choices)) => choices.iter_mut().collect(),
            ("items", item) => vec![item],
            _ => continue,
        };
        inner.into_iter().try_for_each(|inner| tighten(inner.as_object_mut()?))?;
    }
    Some(())
}

/// An optional property can be required only if `null` lets the model leave it out.
fn close(object: &mut Map<String, Value>) -> Option<()> {
    let properties = object.get("properties")?.as_object()?;
    let required = object.get("required").and_then(Value::as_array);
    let may_be_required = |(name, property): (&String, &Value)| {
        required.is_some_and(|names| names.iter().any(|listed| listed == name))
            || has_type(&property["type"], "null")
    };
    let is_closed = object.get("additionalProperties").is_none_or(|others| others == false);
    (is_closed && properties.iter().all(may_be_required)).then_some(())?;
    object.insert("required".into(), properties.keys().cloned().collect());
    object.insert("additionalProperties".into(), false.into());
    Some(())
}

fn has_type(types: &Value, wanted: &str) -> bool {
    types == wanted
        || types.as_array().is_some_and(|types| types.iter().any(|listed| listed == wanted))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_is_closed_in_its_own_key_order() {
        let schema = json!({"type": "object", "required": ["z"], "properties": {
            "z": {"oneOf": [{"type": "string"}, {"type": "integer"}]}, "a": {"type": ["string", "null"]}}});
        let expected = json!({"type": "object", "required": ["z", "a"], "properties": {
            "z": {"anyOf": [{"type": "string"}, {"type": "integer"}]}, "a": {"type": ["string", "null"]}},
            "additionalProperties": false});
        assert_eq!(strict(&schema).unwrap().to_string(), expected.to_string());
    }

    #[test]
    fn a_schema_that_would_change_its_meaning_is_left() {
        assert_eq!(strict(&json!({"type": "array", "items": {"type": "string"}})), None);
        assert_eq!(strict(&json!({"type": "object"})), None);
        assert_eq!(
            strict(&json!({"type": "object", "properties": {"maybe": {"type": "string"}}})),
            None
        );
    }
}
