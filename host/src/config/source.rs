//! A TOML file's text, and errors that show its lines.

use std::fmt::Display;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::text::{self, suggest};

/// A fault in a configuration, or in what it names. It shows the line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

#[derive(Clone)]
pub(crate) struct Source {
    path: PathBuf,
    text: Arc<str>,
}

impl Source {
    pub fn new(path: PathBuf, text: String) -> Self {
        Self { path, text: text.into() }
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        Ok(Self::new(path.into(), text::read_file(path)?))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        toml::from_str(&self.text)
            .map_err(|error| self.error_at(error.span(), &reworded(error.message())))
    }

    /// An error at the key or list item that `keys` lead to, or as near as the file goes.
    pub fn error(&self, keys: &[&str], message: impl Display) -> ConfigError {
        let document =
            DeTable::parse(&self.text).ok().map(|table| DeValue::Table(table.into_inner()));
        let (mut value, mut span) = (document.as_ref(), None);
        for key in keys {
            let Some((found, inner)) = value.and_then(|value| step(value, key)) else { break };
            (value, span) = (Some(inner), Some(found));
        }
        self.error_at(span, &message.to_string())
    }

    fn error_at(&self, span: Option<Range<usize>>, message: &str) -> ConfigError {
        let path = self.path.display().to_string();
        let Some(span) = span else { return ConfigError(format!("{path}: {message}")) };
        let snippet =
            Snippet::source(&*self.text).path(&path).annotation(AnnotationKind::Primary.span(span));
        let report =
            Group::with_title(Level::ERROR.no_name().primary_title(message)).element(snippet);
        ConfigError(Renderer::plain().render(&[report]))
    }
}

/// A table's key, or a list's item by its text, by a text inside it, or by its index.
fn step<'a, 'i>(value: &'a DeValue<'i>, key: &str) -> Option<(Range<usize>, &'a DeValue<'i>)> {
    let is_key = |item: &Spanned<DeValue>| item.get_ref().as_str() == Some(key);
    let holds_key = |item: &&Spanned<DeValue>| match item.get_ref() {
        DeValue::Table(fields) => fields.values().any(is_key),
        _ => is_key(item),
    };
    match value {
        DeValue::Table(fields) => {
            fields.get_key_value(key).map(|(name, field)| (name.span(), field.get_ref()))
        }
        DeValue::Array(items) => {
            let item =
                items.iter().find(holds_key).or_else(|| items.get(key.parse::<usize>().ok()?))?;
            Some((item.span(), item.get_ref()))
        }
        _ => None,
    }
}

/// serde lists all that it would accept, where a person needs the nearest.
fn reworded(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let kinds = [("unknown field", "key"), ("unknown variant", "value")];
    match (kinds.iter().find(|(start, _)| message.starts_with(start)), quoted.next()) {
        (Some((_, kind)), Some(name)) => {
            format!("unknown {kind} `{name}`; {}", suggest(name, quoted))
        }
        _ => message.replace("missing field", "missing key"),
    }
}
