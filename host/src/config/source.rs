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
#[error("{message}")]
pub struct ConfigError {
    message: String,
    file: Option<PathBuf>,
}

impl ConfigError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), file: None }
    }

    pub(crate) fn in_file<'a>(self, file: impl Into<Option<&'a Path>>) -> Self {
        Self { file: file.into().map(Into::into).or(self.file), ..self }
    }

    /// The file or directory that is wrong, where that is known.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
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

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The key of every value, with where its statement stands, in the file's order. An inline table
    /// is one statement, and a value too.
    pub fn keys(&self) -> Vec<(usize, Vec<String>)> {
        let Ok(document) = DeTable::parse(&self.text) else { return Vec::new() };
        let fields = document.get_ref().iter();
        let mut open = Vec::from_iter(
            fields.map(|(name, value)| (vec![name.get_ref().to_string()], value, None)),
        );
        let mut keys = Vec::new();
        while let Some((key, value, statement)) = open.pop() {
            let start = value.span().start;
            let is_inline = |value: &Spanned<DeValue>| {
                !value.get_ref().is_table() || self.text[value.span().start..].starts_with('{')
            };
            let inner: Vec<(String, _)> = match value.get_ref() {
                DeValue::Table(fields) => {
                    fields.iter().map(|(name, field)| (name.get_ref().to_string(), field)).collect()
                }
                DeValue::Array(tables) if !tables.iter().any(is_inline) => {
                    tables.iter().enumerate().map(|(at, table)| (at.to_string(), table)).collect()
                }
                _ => Vec::new(),
            };
            let statement = statement.or(is_inline(value).then_some(start));
            if inner.is_empty() || statement.is_some() {
                keys.push((statement.unwrap_or(start), key.clone()));
            }
            open.extend(
                inner
                    .into_iter()
                    .map(|(name, field)| ([&key[..], &[name]].concat(), field, statement)),
            );
        }
        keys.sort();
        keys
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
        let error = |message| ConfigError { message, file: Some(self.path.clone()) };
        let Some(span) = span else { return error(format!("{path}: {message}")) };
        let snippet =
            Snippet::source(&*self.text).path(&path).annotation(AnnotationKind::Primary.span(span));
        let report =
            Group::with_title(Level::ERROR.no_name().primary_title(message)).element(snippet);
        error(Renderer::plain().render(&[report]))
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

/// serde's messages in a TOML author's words, with the nearest name in place of all that would do.
fn reworded(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let kinds = [("unknown field", "key"), ("unknown variant", "value")];
    match (kinds.iter().find(|(start, _)| message.starts_with(start)), quoted.next()) {
        (Some((_, kind)), Some(name)) => {
            let is_plugins = message.contains("`config`");
            let aside =
                if is_plugins { " (a plugin's own settings go under `config`)" } else { "" };
            format!("unknown {kind} `{name}`; {}{aside}", suggest(name, quoted))
        }
        // serde also reads a list as a table's values in order, so this is its word for both faults.
        _ if message.ends_with("expected a sequence") => {
            let advice = "a list, under a key of its own, as in `guardrails.input = [\"pii\"]`";
            message.replace("a sequence", advice)
        }
        _ => message
            .replace("missing field", "missing key")
            .replace("a nonzero u32", "a whole number from 1"),
    }
}
