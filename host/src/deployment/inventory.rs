//! Every plugin that a configuration can name: where it comes from, and where it is used.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::Serialize;

use super::bundled;
use super::catalog::Catalog;
use crate::config::{Config, ConfigError, StageLists};
use crate::guard::Stage;

/// One plugin of an [`inventory`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Listed {
    /// The name that the configuration knows it by.
    pub name: String,
    /// A file, a reference into a registry, or `bundled`.
    pub source: String,
    /// Whether its table has a `sha256`.
    pub pinned: bool,
    /// The keys of the lists that name it, such as `agents.support.tools`.
    pub used_in: Vec<String>,
}

/// The plugins with a table, then those in the plugin directories, then the bundled ones.
/// Nothing is compiled or fetched.
pub fn inventory(config: &Config) -> Result<Vec<Listed>, ConfigError> {
    let catalog = Catalog::scan(config)?;
    let in_directories = catalog.expand("*").unwrap_or_default();
    let names = config.file.plugins.keys().cloned().chain(in_directories);
    let mut uses: IndexMap<String, Vec<String>> =
        names.chain(bundled::names().map(String::from)).map(|name| (name, Vec::new())).collect();
    for (keys, entry) in mentions(config) {
        let fault = |fault| config.source.error(&[&keys[..], &[entry]].concat(), fault);
        let is_tools = keys.len() == 3 && keys[2] == "tools";
        if is_tools && config.split_mcp_tool(entry).is_some() {
            continue;
        }
        let plugins = if is_tools { catalog.split_tool(entry).0 } else { entry };
        for name in catalog.expand(plugins).map_err(fault)? {
            uses.entry(name).or_default().push(keys.join("."));
        }
    }
    let list = |(name, mut used_in): (String, Vec<String>)| {
        used_in.dedup();
        let source = catalog.locate(&name).map_err(ConfigError::new)?.to_string();
        let pinned = config.file.plugins.get(&name).is_some_and(|table| table.sha256.is_some());
        Ok(Listed { name, source, pinned, used_in })
    };
    uses.into_iter().map(list).collect()
}

/// The component that the plugin `name` stands for, and where that is from.
pub async fn component(
    config: &Config,
    name: &str,
) -> Result<(Cow<'static, [u8]>, String), ConfigError> {
    let location = Catalog::scan(config)?.locate(name).map_err(ConfigError::new)?;
    let fault = |cause| ConfigError::new(format!("cannot read {location}: {cause}"));
    Ok((location.read().await.map_err(fault)?, location.to_string()))
}

/// Each entry of each list of plugins, with the keys of its list.
fn mentions(config: &Config) -> Vec<(Vec<&str>, &str)> {
    fn staged<'a>(owner: &[&'a str], lists: &'a StageLists) -> Vec<(Vec<&'a str>, &'a str)> {
        let keyed =
            |(stage, entry): (Stage, _)| ([owner, &["guardrails", stage.as_str()]].concat(), entry);
        lists.iter().map(keyed).collect()
    }
    let file = &config.file;
    let mut found = staged(&[], &file.guardrails);
    for (name, agent) in &file.agents {
        found.extend(staged(&["agents", name], &agent.guardrails));
        for (key, entries) in [("tools", &agent.tools), ("hooks", &agent.hooks)] {
            found.extend(entries.iter().map(|entry| (vec!["agents", name, key], entry.as_str())));
        }
    }
    for (name, plugin) in &file.plugins {
        found.extend(staged(&["plugins", name], &plugin.guardrails));
    }
    for (name, server) in &file.mcp {
        found.extend(staged(&["mcp", name], &server.guardrails));
    }
    for (name, tool) in &file.tools {
        found.extend(staged(&["tools", name], &tool.guardrails));
    }
    found
}
