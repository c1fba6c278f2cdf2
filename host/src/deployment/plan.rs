//! Which agents and plugins a [`Scope`] reaches.

use indexmap::{IndexMap, IndexSet};

use super::Scope;
use super::catalog::Catalog;
use crate::config::{AgentTable, ConfigError, StageLists};

pub struct Plan<'a> {
    catalog: &'a Catalog<'a>,
    pub agents: IndexSet<&'a str>,
    /// Each plugin, with the keys of the first place that names it.
    pub plugins: IndexMap<String, Vec<String>>,
    /// The MCP servers.
    pub servers: IndexSet<String>,
    /// Whether runs start here, and so meet the run-wide guardrails.
    pub has_runs: bool,
    /// The run-wide guardrails that can come into play.
    pub run_wide: StageLists,
    /// Whether tools are called from outside, with no agent running.
    pub offers_tools: bool,
}

impl<'a> Plan<'a> {
    pub fn new(catalog: &'a Catalog<'a>, scope: Scope) -> Result<Self, ConfigError> {
        let file = &catalog.config.file;
        let has_runs = !matches!(scope, Scope::Guardrails(_) | Scope::Plugins(_));
        // In a file with no agent, a `[tools.NAME]` table can only be meant for that.
        let offers_tools = matches!(scope, Scope::Tools)
            || matches!(scope, Scope::Everything)
                && file.agents.is_empty()
                && !file.tools.is_empty();
        let mut plan = Self {
            catalog,
            agents: IndexSet::new(),
            plugins: IndexMap::new(),
            servers: IndexSet::new(),
            has_runs,
            run_wide: file.guardrails.clone(),
            offers_tools,
        };
        if let Scope::Guardrails(names) | Scope::Plugins(names) = scope {
            names.iter().try_for_each(|name| plan.add_plugins(&[], name))?;
        } else if let Scope::Tools = scope {
            plan.add_guardrails(&[], &file.guardrails.around_tools())?;
            match catalog.config.default_agent() {
                Some(name) => {
                    plan.add_uses(name, &file.agents[name].tools_alone(catalog.config))?
                }
                None => plan.add_tables()?,
            }
        } else {
            plan.add_guardrails(&[], &file.guardrails)?;
            file.agents.keys().try_for_each(|name| plan.add_agent(name))?;
        }
        if plan.calls_tools() {
            file.tools.iter().try_for_each(|(name, tool)| {
                plan.add_guardrails(&["tools", name], &tool.guardrails)
            })?;
        }
        if plan.has_runs && !plan.offers_tools {
            plan.warn_of_unused_tables();
        }
        match scope {
            Scope::Everything => {
                plan.add_tables()?;
                file.mcp.keys().try_for_each(|name| plan.add_server(name))?
            }
            Scope::Tools if plan.agents.is_empty() => {
                plan.run_wide = file.guardrails.around_tools()
            }
            Scope::Tools => plan.add_guardrails(&[], &file.guardrails)?,
            Scope::Agents | Scope::Guardrails(_) | Scope::Plugins(_) => {}
        }
        Ok(plan)
    }

    /// An operator who configures a guardrail and names it in no list believes it to be on.
    fn warn_of_unused_tables(&self) {
        let file = &self.catalog.config.file;
        // A file with no model can only be for `check` or `mcp`, which name plugins themselves.
        let unused = file.plugins.keys().filter(|name| !self.plugins.contains_key(*name));
        for name in unused.filter(|_| !file.models.is_empty()) {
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
        let mut names = self.catalog.config.file.plugins.keys();
        names.try_for_each(|name| self.add_plugins(&["plugins", name], name))
    }

    fn add_agent(&mut self, name: &'a str) -> Result<(), ConfigError> {
        if !self.agents.insert(name) {
            return Ok(());
        }
        let agent = &self.catalog.config.file.agents[name];
        self.add_uses(name, agent)?;
        agent.other_agents().try_for_each(|(_, other)| self.add_agent(other))
    }

    fn add_uses(&mut self, name: &str, agent: &AgentTable) -> Result<(), ConfigError> {
        self.add_guardrails(&["agents", name], &agent.guardrails)?;
        for entry in &agent.tools {
            match self.catalog.config.split_mcp_tool(entry) {
                Some((server, _)) => self.add_server(server)?,
                None => self.add_plugins(
                    &["agents", name, "tools", entry],
                    self.catalog.split_tool(entry).0,
                )?,
            }
        }
        agent
            .hooks
            .iter()
            .try_for_each(|entry| self.add_plugins(&["agents", name, "hooks", entry], entry))
    }

    fn add_server(&mut self, name: &str) -> Result<(), ConfigError> {
        self.servers.insert(name.into());
        self.add_guardrails(&["mcp", name], &self.catalog.config.file.mcp[name].guardrails)
    }

    fn add_guardrails(&mut self, owner: &[&str], lists: &StageLists) -> Result<(), ConfigError> {
        lists.iter().try_for_each(|(stage, entry)| {
            self.add_plugins(&[owner, &["guardrails", stage.as_str(), entry]].concat(), entry)
        })
    }

    fn add_plugins(&mut self, keys: &[&str], entry: &str) -> Result<(), ConfigError> {
        let config = self.catalog.config;
        for name in
            self.catalog.expand(entry).map_err(|fault| config.error_or_plain(keys, fault))?
        {
            if self.plugins.contains_key(&name) {
                continue;
            }
            self.plugins.insert(name.clone(), keys.iter().map(|&key| key.into()).collect());
            if let Some(table) = config.file.plugins.get(&name) {
                self.add_guardrails(&["plugins", &name], &table.guardrails)?;
                table.allow.agents.iter().try_for_each(|agent| self.add_agent(agent))?;
            }
        }
        Ok(())
    }
}
