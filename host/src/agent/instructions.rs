//! An agent's system prompt, and which parts of it come from the context.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use crate::guard::Prompt;
use crate::searcher::searcher;
use crate::{Context, Template};

type Function = Arc<dyn Fn(&Context) -> anyhow::Result<String> + Send + Sync>;

#[derive(Clone)]
pub enum Instructions {
    Literal(String),
    /// With its source.
    Template(Template, Arc<str>),
    Function(Function),
}

impl Instructions {
    pub fn fill(&self, context: &Context) -> anyhow::Result<Prompt> {
        Ok(match self {
            Self::Literal(text) => Prompt { text: text.clone(), ..Prompt::default() },
            Self::Template(template, source) => {
                let (text, printed) = template.render_with_places(context)?;
                Prompt { text, printed, source: source.clone() }
            }
            Self::Function(write) => {
                let text = write(context)?;
                Prompt {
                    printed: places_of(&serde_json::to_value(context)?, &text),
                    text,
                    source: Arc::default(),
                }
            }
        })
    }
}

/// Where the strings, numbers and keys of `context` stand in `text`, other than inside a longer word.
fn places_of(context: &Value, text: &str) -> Vec<Range<usize>> {
    fn collect(value: &Value, values: &mut Vec<String>) {
        match value {
            Value::String(text) => {
                // A function may print a value's lines apart, or escape what stands between them.
                let pieces =
                    text.split(['\n', '"', '\\']).map(str::trim).filter(|it| !it.is_empty());
                values.extend(pieces.map(String::from));
            }
            Value::Number(number) => values.push(number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| collect(item, values)),
            Value::Object(fields) => {
                // A key can be data too, unless it is a plain name, which the operator's words may hold.
                let is_data = |key: &&String| key.contains(|c: char| !matches!(c, 'a'..='z' | '_'));
                values.extend(fields.keys().filter(is_data).cloned());
                fields.values().for_each(|field| collect(field, values));
            }
            Value::Null | Value::Bool(_) => {}
        }
    }
    /// A shorter value can be part of the operator's own word by chance.
    const DISTINCT_BYTES: usize = 6;

    let mut values = Vec::new();
    collect(context, &mut values);
    if values.is_empty() {
        return Vec::new();
    }
    let Some(searcher) = searcher(values) else { return Vec::from_iter(Some(0..text.len())) };
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    let is_apart = |place: &Range<usize>| {
        place.len() >= DISTINCT_BYTES
            || !(text[..place.start].ends_with(is_letter)
                || text[place.end..].starts_with(is_letter))
    };
    searcher.find_iter(text).map(|found| found.range()).filter(is_apart).collect()
}
