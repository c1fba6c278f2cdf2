//! The file's JSON Schema, for editors.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, RestrictFormats};
use serde_json::Value;

use super::file::File;

/// A JSON Schema of `banister.toml`, derived from the types that read the file. It knows the keys
/// and the forms of their values, but not whether a name resolves.
pub fn schema() -> Value {
    // Taplo ignores a description that stands beside a reference.
    let settings = SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(as_toml))
        .with_transform(RestrictFormats::default());
    settings.into_generator().into_root_schema_for::<File>().to_value()
}

/// Takes out what an editor would offer and TOML cannot say: null, and defaults in their parsed
/// form, such as a size in bytes.
fn as_toml(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.shift_remove("default");
    if let Some(Value::Array(types)) = keywords.get("type")
        && types.len() == 2
        && types[1] == "null"
    {
        keywords["type"] = types[0].clone();
    }
    if let Some(Value::Array(choices)) = keywords.get("anyOf")
        && let [Value::Object(value), null] = &choices[..]
        && null["type"] == "null"
    {
        for (keyword, setting) in value.clone() {
            keywords.entry(keyword).or_insert(setting);
        }
        keywords.shift_remove("anyOf");
    }
}
