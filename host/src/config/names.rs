//! Advice on a name that the file does not define.

use crate::agent::BuildError;
use crate::text::suggest;

/// Why `name` is none of `agents`, if it is not.
pub fn unknown_agent<'a>(name: &str, agents: impl Iterator<Item = &'a String>) -> Option<String> {
    let advice = advice(name, agents)?;
    Some(BuildError::UnknownAgent { name: name.into(), advice }.to_string())
}

/// Why `name` is none of `models`, if it is not.
pub fn unknown_model<'a>(name: &str, models: impl Iterator<Item = &'a String>) -> Option<String> {
    Some(format!("there is no [models.{name}]; {}", advice(name, models)?))
}

fn advice<'a>(name: &str, known: impl Iterator<Item = &'a String>) -> Option<String> {
    let known = Vec::from_iter(known.map(String::as_str));
    (!known.contains(&name)).then(|| suggest(name, known))
}
