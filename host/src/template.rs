//! The template language of instructions and scripted replies.

use std::ops::Range;
use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{Environment, OutputSpanKind, UndefinedBehavior};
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

    /// Like [`render`](Self::render), with the ranges of the text that `{{ … }}` printed.
    pub(crate) fn render_with_places(
        &self,
        values: impl Serialize,
    ) -> Result<(String, Vec<Range<usize>>), TemplateError> {
        let (text, spans) = self.0.get_template(NAME)?.render_with_spans(Serde(values))?;
        let printed = spans.iter().filter(|span| span.kind() == OutputSpanKind::Expression);
        Ok((text, printed.map(|span| span.output_range()).collect()))
    }

    /// The text of a template that has no places, statements or comments.
    pub(crate) fn constant(&self) -> Option<String> {
        if self.source().contains('{') { None } else { self.render(()).ok() }
    }

    pub(crate) fn source(&self) -> Arc<str> {
        self.0.get_template(NAME).map(|template| template.source().into()).unwrap_or_default()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_template_without_syntax_is_constant() {
        let constant = |source| Template::new(source).unwrap().constant();
        assert_eq!(constant("Be <brief>.\n").as_deref(), Some("Be <brief>."));
        assert_eq!(constant("Be brief{% if vip %} and kind{% endif %}."), None);
        assert_eq!(constant("Hello {{ name | default('you') }}"), None);
    }
}
