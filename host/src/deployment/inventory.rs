//! Every plugin that a configuration can name: where it comes from, and where it is used.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::Serialize;

use super::bundled;
use super::catalog::Catalog;
use crate::config::{Config, ConfigError, Entry, StagedEntries, ToolsConfig, ToolsEntry};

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
    let names = config.plugins.keys().cloned().chain(in_directories);
    let mut uses: IndexMap<String, Vec<String>> =
        names.chain(bundled::names().map(String::from)).map(|name| (name, Vec::new())).collect();
    for (entry, names) in mentions(&catalog)? {
        for name in names {
            uses.entry(name).or_default().push(entry.list.join("."));
        }
    }
    let list = |(name, mut used_in): (String, Vec<String>)| {
        used_in.dedup();
        let source = catalog.locate(&name).map_err(ConfigError::new)?.to_string();
        let pinned = config.plugins.get(&name).is_some_and(|table| table.sha256.is_some());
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

/// Each entry of each list of plugins, with the plugins that it names.
fn mentions<'a>(catalog: &Catalog<'a>) -> Result<Vec<(&'a Entry, Vec<String>)>, ConfigError> {
    let config = catalog.config;
    let named = |entry| Ok((entry, catalog.names(entry)?));
    let staged = |entries: &'a StagedEntries| entries.iter().map(|(_, entry)| named(entry));
    let mut found = Vec::from_iter(staged(&config.guardrails));
    for ToolsConfig { tools, hooks, guardrails } in config.agents.values().map(|agent| &agent.tools)
    {
        found.extend(staged(guardrails));
        for entry in tools {
            if let ToolsEntry::Plugin(entry) = entry {
                found.push(catalog.tool_plugins(entry).map(|(names, _)| (entry, names)));
            }
        }
        found.extend(hooks.iter().map(named));
    }
    let of_plugins = config.plugins.values().map(|plugin| &plugin.guardrails);
    let of_servers = config.mcp.values().map(|server| &server.guardrails);
    found.extend(
        of_plugins.chain(of_servers).chain(config.tool_guardrails.values()).flat_map(staged),
    );
    found.into_iter().collect()
}
