//! How an operator's own value breaks a schema. These messages quote the value.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use crate::text::suggest;

/// The keys that lead to `error`, and what is wrong there.
pub fn locate(schema: &Value, error: &ValidationError) -> (Vec<String>, String) {
    if let [meant] = meant_branches(error)[..] {
        return locate(schema, meant);
    }
    let mut path =
        Vec::from_iter(error.instance_path().as_str().split('/').skip(1).map(String::from));
    if let Kind::AdditionalProperties { unexpected } = error.kind()
        && let Some(key) = unexpected.first()
    {
        let properties =
            error.schema_path().as_str().replace("/additionalProperties", "/properties");
        let known = schema.pointer(&properties).and_then(Value::as_object);
        let advice =
            suggest(key, known.into_iter().flat_map(|known| known.keys().map(String::as_str)));
        path.push(key.clone());
        return (path, format!("unknown key `{key}`; {advice}"));
    }
    let choices = choices(error);
    let Some(value) = error.instance().as_str().filter(|_| !choices.is_empty()) else {
        return (path, describe(error));
    };
    let in_its_case = choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(value));
    (path, format!("unknown value `{value}`; {}", suggest(in_its_case.unwrap_or(value), choices)))
}

pub fn describe(error: &ValidationError) -> String {
    match error.instance_path().as_str() {
        "" => error.to_string(),
        path => format!("{error} (at {path})"),
    }
}

/// The first fault in each alternative of `error`, except those for another type, such as null.
fn meant_branches<'e>(error: &'e ValidationError) -> Vec<&'e ValidationError<'static>> {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else {
        return Vec::new();
    };
    let is_other_type = |fault: &ValidationError| {
        matches!(fault.kind(), Kind::Type { .. }) && fault.instance_path() == error.instance_path()
    };
    let meant = context.iter().filter(|faults| !faults.iter().any(is_other_type));
    meant.filter_map(|faults| faults.first()).collect()
}

/// The strings that the schema allows at the position of `error`.
fn choices<'e>(error: &'e ValidationError) -> Vec<&'e str> {
    match error.kind() {
        Kind::Enum { options } => {
            options.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
        }
        Kind::Constant { expected_value } => Vec::from_iter(expected_value.as_str()),
        _ => meant_branches(error).into_iter().flat_map(choices).collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::Schema;

    #[test]
    fn a_wrong_word_gets_its_candidates_however_the_schema_lists_them() {
        let listed = json!({ "enum": ["ALPHA", "BETA", "GAMMA", "DELTA"] });
        let described = json!({ "oneOf": [
            { "const": "ALPHA" },
            { "enum": ["BETA", "GAMMA"] },
            { "type": "string", "const": "DELTA" },
        ]});
        let optional = json!({ "anyOf": [described, { "type": "null" }] });
        for items in [listed, described, optional] {
            let list =
                json!({ "anyOf": [{ "type": "array", "items": items }, { "type": "null" }] });
            let schema = Schema::new(json!({ "properties": { "kinds": list } })).unwrap();
            for (word, advice) in [
                ("x", "choose from `ALPHA`, `BETA`, `GAMMA`, `DELTA`"),
                ("GAMA", "did you mean `GAMMA`?"),
                ("delta", "did you mean `DELTA`?"),
            ] {
                let (path, fault) =
                    schema.locate_fault(&json!({ "kinds": ["BETA", word] })).unwrap();
                assert_eq!(path, ["kinds", "1"]);
                assert_eq!(fault, format!("unknown value `{word}`; {advice}"));
            }
        }
    }
}
