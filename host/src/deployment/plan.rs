//! Which agents and plugins a [`Scope`] reaches.

use indexmap::{IndexMap, IndexSet};

use super::Scope;
use super::catalog::Catalog;
use crate::config::{ConfigError, Entry, StagedEntries, ToolsConfig, ToolsEntry, around_tools};

pub struct Plan<'a> {
    catalog: &'a Catalog<'a>,
    pub agents: IndexSet<&'a str>,
    /// Each plugin, with the first entry that names it.
    pub plugins: IndexMap<String, Entry>,
    /// The MCP servers.
    pub servers: IndexSet<String>,
    /// Whether runs start here, and so meet the run-wide guardrails.
    pub has_runs: bool,
    /// The run-wide guardrails that can come into play.
    pub run_wide: StagedEntries,
    /// Whether tools are called from outside, with no agent running.
    pub offers_tools: bool,
}

impl<'a> Plan<'a> {
    pub fn new(catalog: &'a Catalog<'a>, scope: Scope) -> Result<Self, ConfigError> {
        let config = catalog.config;
        let has_runs = !matches!(scope, Scope::Guardrails(_) | Scope::Plugins(_));
        // In a file with no agent, a `[tools.NAME]` table can only be meant for `banister mcp`.
        let offers_tools = matches!(scope, Scope::Tools)
            || matches!(scope, Scope::Everything)
                && config.default_agent().is_none()
                && !config.tool_guardrails.is_empty();
        let mut plan = Self {
            catalog,
            agents: IndexSet::new(),
            plugins: IndexMap::new(),
            servers: IndexSet::new(),
            has_runs,
            run_wide: config.guardrails.clone(),
            offers_tools,
        };
        if let Scope::Guardrails(names) | Scope::Plugins(names) = scope {
            names.iter().try_for_each(|name| plan.add_entry(&Entry::new(&[], name)))?;
        } else if let Scope::Tools = scope {
            plan.add_guardrails(&around_tools(&config.guardrails))?;
            match config.default_agent() {
                Some(name) => plan.add_uses(&config.agents[name].tools.sandboxed())?,
                None => plan.add_tables()?,
            }
        } else {
            plan.add_guardrails(&config.guardrails)?;
            config.agents.keys().try_for_each(|name| plan.add_agent(name))?;
        }
        if plan.calls_tools() {
            config.tool_guardrails.values().try_for_each(|entries| plan.add_guardrails(entries))?;
        }
        if plan.has_runs && !plan.offers_tools {
            plan.warn_of_unused_tables();
        }
        match scope {
            Scope::Everything => {
                plan.add_tables()?;
                config.mcp.keys().try_for_each(|name| plan.add_server(name))?
            }
            Scope::Tools if plan.agents.is_empty() => {
                plan.run_wide = around_tools(&config.guardrails)
            }
            Scope::Tools => plan.add_guardrails(&config.guardrails)?,
            Scope::Agents | Scope::Guardrails(_) | Scope::Plugins(_) => {}
        }
        Ok(plan)
    }

    /// An operator who configures a guardrail and names it in no list believes it to be on.
    fn warn_of_unused_tables(&self) {
        let config = self.catalog.config;
        // A file with no model can only be for `check` or `mcp`, which name plugins themselves.
        let unused = config.plugins.keys().filter(|name| !self.plugins.contains_key(*name));
        for name in unused.filter(|_| config.has_models()) {
            tracing::warn!(
                "[plugins.{name}] has no effect on runs: no list of guardrails, tools or hooks names it"
            );
        }
    }

    /// Whether a tool can be called, and so meet the guardrails of its `[tools.NAME]` table.
    pub fn calls_tools(&self) -> bool {
        self.has_runs || !self.agents.is_empty()
    }

    fn add_tables(&mut self) -> Result<(), ConfigError> {
        let mut names = self.catalog.config.plugins.keys();
        names.try_for_each(|name| self.add_entry(&Entry::new(&["plugins"], name)))
    }

    fn add_agent(&mut self, name: &'a str) -> Result<(), ConfigError> {
        if !self.agents.insert(name) {
            return Ok(());
        }
        let agent = &self.catalog.config.agents[name];
        self.add_uses(&agent.tools)?;
        agent.other_agents().try_for_each(|other| self.add_agent(other))
    }

    fn add_uses(&mut self, uses: &ToolsConfig) -> Result<(), ConfigError> {
        self.add_guardrails(&uses.guardrails)?;
        for entry in &uses.tools {
            match entry {
                ToolsEntry::Mcp { server, .. } => self.add_server(server)?,
                ToolsEntry::Plugin(entry) => {
                    self.add_plugins(entry, self.catalog.tool_plugins(entry)?.0)?
                }
            }
        }
        uses.hooks.iter().try_for_each(|entry| self.add_entry(entry))
    }

    fn add_server(&mut self, name: &str) -> Result<(), ConfigError> {
        self.servers.insert(name.into());
        self.add_guardrails(&self.catalog.config.mcp[name].guardrails)
    }

    fn add_guardrails(&mut self, entries: &StagedEntries) -> Result<(), ConfigError> {
        entries.iter().try_for_each(|(_, entry)| self.add_entry(entry))
    }

    fn add_entry(&mut self, entry: &Entry) -> Result<(), ConfigError> {
        self.add_plugins(entry, self.catalog.names(entry)?)
    }

    fn add_plugins(&mut self, entry: &Entry, names: Vec<String>) -> Result<(), ConfigError> {
        for name in names {
            if self.plugins.contains_key(&name) {
                continue;
            }
            self.plugins.insert(name.clone(), entry.clone());
            if let Some(plugin) = self.catalog.config.plugins.get(&name) {
                self.add_guardrails(&plugin.guardrails)?;
                plugin.allow.agents.iter().try_for_each(|agent| self.add_agent(agent))?;
            }
        }
        Ok(())
    }
}
