//! A TOML file's text, and where its keys stand in it.

use std::fmt::Display;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::ConfigError;
use crate::text::{self, suggest};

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

    pub fn directory(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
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
        toml::from_str(&self.text).map_err(|error: toml::de::Error| {
            let aside = error.span().and_then(|span| self.unseen_near(span.start));
            self.error_at(error.span(), &(reworded(error.message()) + &aside.unwrap_or_default()))
        })
    }

    /// Names a space that TOML does not take for one, on a line whose syntax is at fault.
    fn unseen_near(&self, offset: usize) -> Option<String> {
        DeTable::parse(&self.text).err()?;
        let start = self.text.get(..offset)?.rfind('\n').map_or(0, |at| at + 1);
        let is_unseen = |c: &char| !c.is_ascii() && (c.is_whitespace() || *c == '\u{200b}');
        let unseen = self.text[start..].lines().next()?.chars().find(is_unseen)?;
        Some(format!("; the line holds U+{:04X}, which is no ordinary space", u32::from(unseen)))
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
        let error = match span {
            Some(span) => ConfigError::at_line(message, &self.path, &self.text, span),
            None => ConfigError::new(format!("{}: {message}", self.path.display())),
        };
        error.in_file(&*self.path)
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
