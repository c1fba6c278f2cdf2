//! Detects a reload that loads without error but has lost a guardrail by accident.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::config::{ConfigError, PluginLocation};
use crate::deployment::Deployment;
use crate::sandbox::Plugin;

/// An optional last line that marks a configuration file as complete.
const END: &str = "# end";

/// Refuses `next` in place of `served` if a missing or truncated file explains the change.
/// `is_whole` means that the configuration file is known to be complete.
pub fn check(served: &Deployment, next: &Deployment, is_whole: bool) -> Result<(), ConfigError> {
    check_files(served, next)?;
    let last_line = next.config.last_line();
    // An empty file is treated as an accident, even if it was written completely.
    let is_empty = next.config.written_keys().is_empty();
    if is_whole && !is_empty || last_line == Some(END) {
        return Ok(());
    }
    missing_end(served, next).map_or(Ok(()), |key| {
        let signal = if is_empty { "" } else { "send SIGHUP or " };
        let fault = format!(
            "it may be half-written, since it now ends before `{key}`; \
             if that is meant, {signal}add the last line `{END}`"
        );
        Err(next.config.error(&[], fault))
    })
}

/// Refuses a reload where a guardrail's file is gone, and its name now resolves to a later
/// directory or a bundled plugin.
fn check_files(served: &Deployment, next: &Deployment) -> Result<(), ConfigError> {
    let (before, after) = (&served.config, &next.config);
    for name in guardrails(next).map(Plugin::name) {
        let [was, is] = [before, after].map(|config| config.plugins.get(name)?.location.as_ref());
        if let Some(path) = served.files.get(name)
            && next.files.get(name) != Some(path)
            && !path.exists()
            && was == is
            && before.plugin_directories == after.plugin_directories
        {
            let other = match next.files.get(name) {
                Some(file) => file.strip_prefix(next.config.directory()).unwrap_or(file).into(),
                None => {
                    let source =
                        if let Some(PluginLocation::Named(source)) = is { source } else { name };
                    PathBuf::from(format!("builtin:{source}"))
                }
            };
            let fault = format!(
                "{} is gone, and another plugin would stand in as the guardrail `{name}`; \
                 put it back, or set `source = {other:?}` in [plugins.{name}]",
                path.display()
            );
            return Err(ConfigError::new(fault).in_file(&**path));
        }
    }
    Ok(())
}

/// A protective key that is missing along with everything after it, which suggests truncation.
///
/// TOML has no end marker, so a file that is cut between two lines still parses. A missing key that
/// came before a remaining one was removed on purpose.
fn missing_end(served: &Deployment, next: &Deployment) -> Option<String> {
    let [before, after] = [served, next].map(|set| set.config.written_keys());
    let with_tables = after.iter().flat_map(|(_, key)| (1..=key.len()).map(|depth| &key[..depth]));
    let after: HashSet<_> = with_tables.collect();
    let last_kept =
        before.iter().filter(|(_, key)| after.contains(&key[..])).map(|(at, _)| *at).max();
    let mut end = before.iter().filter(|(at, _)| Some(*at) > last_kept).map(|(_, key)| key);
    end.find(|key| after.is_empty() || protects(key, next)).map(|key| key.join("."))
}

fn protects(key: &[String], next: &Deployment) -> bool {
    match Vec::from_iter(key.iter().map(String::as_str))[..] {
        ["guardrails" | "server" | "plugin_dirs", ..] => true,
        ["plugins", name, "guardrails", ..] => next.plugins.contains_key(name),
        [_, _, "guardrails", ..] => true,
        ["plugins", name, ..] => guardrails(next).any(|plugin| plugin.name() == name),
        // With no default agent, a server exposes the models themselves.
        ["agents", name, ..] => {
            let judges = |plugin: &Plugin| plugin.grants().agents.iter().any(|agent| agent == name);
            next.config.default_agent().is_none() || guardrails(next).any(judges)
        }
        _ => false,
    }
}

fn guardrails(deployment: &Deployment) -> impl Iterator<Item = &Plugin> {
    deployment.plugins().filter(|plugin| plugin.kinds().contains(&"guardrail"))
}
