//! Output schemas in the forms that servers can enforce. The answer is checked against the original.

use serde_json::{Map, Value, json};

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

/// Keywords that Anthropic refuses, and without which a schema only allows more.
const UNENFORCED: [&str; 15] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "not",
];

/// How OpenAI's two APIs describe an output schema.
pub fn openai_format(schema: &Value) -> Value {
    let strict = strict(schema);
    json!({ "name": "output", "schema": strict.as_ref().unwrap_or(schema), "strict": strict.is_some() })
}

/// `schema` with closed objects and without the limits that Anthropic refuses. `None` where it
/// has open objects or could be recursive.
pub fn anthropic_schema(schema: &Value) -> Option<Value> {
    let mut plain = schema.clone();
    rewrite(&mut plain, &|schema| {
        schema.retain(|keyword, _| !UNENFORCED.contains(&keyword.as_str()));
        let mut definitions =
            ["$defs", "definitions"].into_iter().filter_map(|key| schema.get(key));
        let may_recur = schema.get("$ref").is_some_and(|target| !is_definition(target))
            || definitions.any(|named| named.to_string().contains(r#""$ref""#));
        if is_object(schema) {
            close(schema)?;
        }
        (!may_recur).then_some(())
    })?;
    Some(plain)
}

/// `schema` with closed objects and every property required, so that whatever fits it fits
/// `schema` too. `None` where no such form would leave the model every answer it needs.
fn strict(schema: &Value) -> Option<Value> {
    let mut strict = schema.clone();
    (schema["type"] == "object" && schema.get("anyOf").is_none() && schema.get("oneOf").is_none())
        .then_some(())?;
    rewrite(&mut strict, &|schema| {
        schema.shift_remove("default");
        if is_object(schema) {
            require_all(schema)?;
            close(schema)?;
        }
        let has_siblings_of_ref = schema.contains_key("$ref") && schema.len() > 1;
        (!has_siblings_of_ref).then_some(())
    })?;
    Some(strict)
}

/// Applies `adjust` to `schema` and each subschema. `None` if any is one that neither OpenAI nor
/// Anthropic supports.
fn rewrite(
    schema: &mut Value,
    adjust: &impl Fn(&mut Map<String, Value>) -> Option<()>,
) -> Option<()> {
    let schema = schema.as_object_mut()?;
    if let Some(choices) = schema.shift_remove("oneOf") {
        schema.insert("anyOf".into(), choices);
    }
    adjust(schema)?;
    let is_typed =
        ["type", "anyOf", "$ref", "enum", "const"].iter().any(|key| schema.contains_key(*key));
    if !is_typed || UNSUPPORTED.iter().any(|key| schema.contains_key(*key)) {
        return None;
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
        inner.into_iter().try_for_each(|inner| rewrite(inner, adjust))?;
    }
    Some(())
}

/// An optional property can be required only if `null` lets the model leave it out.
fn require_all(object: &mut Map<String, Value>) -> Option<()> {
    let properties = object.get("properties")?.as_object()?;
    let required = object.get("required").and_then(Value::as_array);
    let may_be_required = |(name, property): (&String, &Value)| {
        required.is_some_and(|names| names.iter().any(|listed| listed == name))
            || has_type(&property["type"], "null")
    };
    properties.iter().all(may_be_required).then_some(())?;
    object.insert("required".into(), properties.keys().cloned().collect());
    Some(())
}

/// Sets `additionalProperties: false`. `None` if the object lists no properties, or explicitly
/// allows others.
fn close(object: &mut Map<String, Value>) -> Option<()> {
    object.get("properties")?;
    (*object.entry("additionalProperties").or_insert(false.into()) == false).then_some(())
}

fn is_object(schema: &Map<String, Value>) -> bool {
    schema.get("type").is_some_and(|types| has_type(types, "object"))
}

fn is_definition(target: &Value) -> bool {
    let target = target.as_str().unwrap_or_default();
    target.starts_with("#/$defs/") || target.starts_with("#/definitions/")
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

    #[test]
    fn anthropic_gets_no_limits_and_no_recursion() {
        let schema = json!({"type": "object", "properties": {
            "minimum": {"oneOf": [{"type": "integer", "minimum": 0}, {"type": "string", "not": {"const": ""}}]}}});
        let expected = json!({"type": "object", "additionalProperties": false, "properties": {
            "minimum": {"anyOf": [{"type": "integer"}, {"type": "string"}]}}});
        assert_eq!(anthropic_schema(&schema), Some(expected));

        let list = |target| json!({"type": "array", "items": {"$ref": target}});
        assert_eq!(anthropic_schema(&list("#")), None);
        assert_eq!(
            anthropic_schema(&json!({"$ref": "#/$defs/a", "$defs": {"a": list("#/$defs/a")}})),
            None
        );
        assert_eq!(anthropic_schema(&json!({"type": "object"})), None);
    }
}
