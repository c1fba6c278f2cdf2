//! JSON Schemas of tools' arguments and agents' outputs.

mod cost;
mod fault;

use std::fmt;
use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

/// A JSON Schema that is ready to check values. It keeps its author's key order.
#[derive(Clone)]
pub struct Schema(Arc<(Value, jsonschema::Validator)>);

/// A document that is not a JSON Schema.
#[derive(Clone, Debug, thiserror::Error)]
#[error("not a valid JSON Schema: {0}")]
pub struct InvalidSchema(String);

impl Schema {
    /// Compiles `document`. References to other documents are refused, never fetched.
    pub fn new(document: Value) -> Result<Self, InvalidSchema> {
        cost::check(&document).map_err(|fault| InvalidSchema(fault.into()))?;
        Self::compile(document)
    }

    fn compile(document: Value) -> Result<Self, InvalidSchema> {
        let validator = jsonschema::validator_for(&document);
        let validator = validator.map_err(|error| InvalidSchema(fault::describe(&error)))?;
        Ok(Self(Arc::new((document, validator))))
    }

    /// The schema of a Rust type, doc comments included.
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::default().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<T>();
        schema.remove("title");
        Self::compile(schema.to_value()).expect("a derived schema is valid")
    }

    /// The schema as it was written.
    pub fn document(&self) -> &Value {
        &self.0.0
    }

    /// Says how `value` breaks the schema, quoting nothing of it: no guardrail has read it yet.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        self.0.1.validate(value).map_err(|error| {
            let fault = match error.kind() {
                ValidationErrorKind::AdditionalProperties { .. }
                | ValidationErrorKind::UnevaluatedProperties { .. }
                | ValidationErrorKind::PropertyNames { .. } => "a key is not allowed".into(),
                _ => error.masked().to_string(),
            };
            format!("{fault} (by the rule at {})", error.schema_path())
        })
    }

    /// The path at which `value` breaks the schema, and a message that says how.
    pub(crate) fn locate_fault(&self, value: &Value) -> Option<(Vec<String>, String)> {
        Some(fault::locate(self.document(), &self.0.1.validate(value).err()?))
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schema({})", self.document())
    }
}

impl<'de> serde::Deserialize<'de> for Schema {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
