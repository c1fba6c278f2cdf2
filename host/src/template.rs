//! The template language of instructions and scripted replies.

use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

const NAME: &str = "template";

/// Text with `{{ … }}` places. What fills them stays text: it is never expanded again.
#[derive(Clone, Debug)]
pub struct Template(Arc<Environment<'static>>);

/// A template that cannot be parsed, or that names a missing value.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct TemplateError(String);

impl Template {
    /// Parses `source`, in Jinja syntax.
    pub fn new(source: impl Into<String>) -> Result<Self, TemplateError> {
        let mut environment = Environment::new();
        environment.set_debug(true);
        // Printing a missing value is an error, but `{% if %}` may ask about one.
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment.add_template_owned(NAME, source.into())?;
        Ok(Self(Arc::new(environment)))
    }

    /// Fills the places from the fields of `values`.
    pub fn render(&self, values: impl Serialize) -> Result<String, TemplateError> {
        Ok(self.0.get_template(NAME)?.render(Serde(values))?)
    }
}

impl From<minijinja::Error> for TemplateError {
    fn from(error: minijinja::Error) -> Self {
        let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
        Self(format!(
            "{}{detail} (line {} of the template)",
            error.kind(),
            error.line().unwrap_or(1)
        ))
    }
}

impl<'de> serde::Deserialize<'de> for Template {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
