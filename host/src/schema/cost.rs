//! Refuses a JSON Schema that would cost too much to compile or to check against.
//!
//! Schemas come from plugins and servers, and are used outside any sandbox. References let a small
//! one stand for a huge or an endless one, so it is measured with them expanded.

use serde_json::Value;

/// Far more than a model could be shown.
const MAX_NODES: usize = 50_000;
/// Bounds the recursion depth of compiling and checking.
const MAX_DEPTH: usize = 100;
/// Keywords whose schemas apply to a part of the value, so that a recursion through one ends.
const DESCENDING: [&str; 6] =
    ["properties", "patternProperties", "additionalProperties", "items", "prefixItems", "contains"];

pub fn check(root: &Value) -> Result<(), &'static str> {
    Walk { root, nodes: 0, open: vec![(root, 0)] }.visit(root, 0, 0)
}

struct Walk<'a> {
    root: &'a Value,
    nodes: usize,
    /// The schemas being expanded, each with the depth in the value at which it applies.
    open: Vec<(&'a Value, usize)>,
}

impl<'a> Walk<'a> {
    fn visit(
        &mut self,
        node: &'a Value,
        depth: usize,
        descents: usize,
    ) -> Result<(), &'static str> {
        self.nodes += 1;
        if self.nodes > MAX_NODES || depth > MAX_DEPTH {
            return Err("with its references expanded, it is too large or too deep");
        }
        match node {
            Value::Array(items) => {
                items.iter().try_for_each(|item| self.visit(item, depth + 1, descents))
            }
            Value::Object(fields) => {
                fields.iter().try_for_each(|(key, field)| match (key.as_str(), field) {
                    ("$ref", Value::String(reference)) => self.follow(reference, depth, descents),
                    ("$dynamicRef" | "$recursiveRef", Value::String(_)) => {
                        Err("dynamic references are not supported")
                    }
                    ("$id" | "id", Value::String(_)) if depth > 0 && holds_reference(node) => {
                        Err("references below a nested `$id` are not supported")
                    }
                    // The keys of these objects are names, even if they look like keywords.
                    (
                        "properties" | "patternProperties" | "dependentSchemas" | "$defs"
                        | "definitions",
                        Value::Object(named),
                    ) => {
                        let descents = descents + usize::from(DESCENDING.contains(&key.as_str()));
                        named
                            .values()
                            .try_for_each(|schema| self.visit(schema, depth + 2, descents))
                    }
                    (key, _) => self.visit(
                        field,
                        depth + 1,
                        descents + usize::from(DESCENDING.contains(&key)),
                    ),
                })
            }
            _ => Ok(()),
        }
    }

    fn follow(
        &mut self,
        reference: &str,
        depth: usize,
        descents: usize,
    ) -> Result<(), &'static str> {
        let pointer = reference
            .strip_prefix('#')
            .map(|pointer| percent_encoding::percent_decode_str(pointer).decode_utf8_lossy());
        let target = pointer.and_then(|pointer| self.root.pointer(&pointer));
        let target =
            target.ok_or("a `$ref` must point into the schema itself, as `#/$defs/name` does")?;
        match self.open.iter().find(|(open, _)| std::ptr::eq(*open, target)) {
            Some((_, then)) if *then == descents => Err("a `$ref` leads back to itself"),
            Some(_) => Ok(()),
            None => {
                self.open.push((target, descents));
                let outcome = self.visit(target, depth + 1, descents);
                self.open.pop();
                outcome
            }
        }
    }
}

fn holds_reference(node: &Value) -> bool {
    match node {
        Value::Array(items) => items.iter().any(holds_reference),
        Value::Object(fields) => {
            fields.contains_key("$ref") || fields.values().any(holds_reference)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::*;

    /// `length` definitions, each of which `link`s to the next.
    fn chain(length: usize, link: fn(Value) -> Value) -> Value {
        let define = |level: usize| {
            (level.to_string(), link(json!({ "$ref": format!("#/$defs/{}", level + 1) })))
        };
        let definitions =
            Map::from_iter((0..length).map(define).chain([(length.to_string(), json!({}))]));
        json!({ "$ref": "#/$defs/0", "$defs": definitions })
    }

    #[test]
    fn references_that_end_are_accepted() {
        assert_eq!(check(&chain(10, |next| next)), Ok(()));
        assert_eq!(
            check(
                &json!({ "properties": { "$ref": {}, "children": { "items": { "$ref": "#" } } } })
            ),
            Ok(())
        );
    }

    #[test]
    fn references_that_explode_or_loop_are_refused() {
        assert!(check(&chain(20_000, |next| next)).is_err());
        assert!(check(&chain(18, |next| json!({ "anyOf": [next, next] }))).is_err());
        assert!(check(&json!({ "allOf": [{ "$ref": "#" }] })).is_err());
        assert!(check(&json!({ "$ref": "https://example.com/schema" })).is_err());
    }
}
