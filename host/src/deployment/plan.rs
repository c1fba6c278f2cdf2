//! Which agents and plugins a [`Scope`] reaches.

use indexmap::{IndexMap, IndexSet};

use super::Scope;
use super::catalog::Catalog;
use crate::config::{ConfigError, StageLists};

pub struct Plan<'a> {
    catalog: &'a Catalog<'a>,
    pub agents: IndexSet<&'a str>,
    /// Each plugin, with the keys of the first place that names it.
    pub plugins: IndexMap<String, Vec<String>>,
    /// Whether runs start here, and so meet the run-wide guardrails.
    pub has_runs: bool,
}

impl<'a> Plan<'a> {
    pub fn new(catalog: &'a Catalog<'a>, scope: Scope) -> Result<Self, ConfigError> {
        let file = &catalog.config.file;
        let has_runs = !matches!(scope, Scope::Guardrails(_));
        let mut plan =
            Self { catalog, agents: IndexSet::new(), plugins: IndexMap::new(), has_runs };
        if let Scope::Guardrails(names) = scope {
            names.iter().try_for_each(|name| plan.add_plugins(&[], name))?;
        } else {
            plan.add_guardrails(&[], &file.guardrails)?;
            file.agents.keys().try_for_each(|name| plan.add_agent(name))?;
        }
        if has_runs || !plan.agents.is_empty() {
            file.tools.iter().try_for_each(|(name, tool)| {
                plan.add_guardrails(&["tools", name], &tool.guardrails)
            })?;
        }
        if let Scope::Everything = scope {
            file.plugins.keys().try_for_each(|name| plan.add_plugins(&["plugins", name], name))?;
        }
        Ok(plan)
    }

    fn add_agent(&mut self, name: &'a str) -> Result<(), ConfigError> {
        if !self.agents.insert(name) {
            return Ok(());
        }
        let agent = &self.catalog.config.file.agents[name];
        self.add_guardrails(&["agents", name], &agent.guardrails)?;
        for entry in &agent.tools {
            self.add_plugins(&["agents", name, "tools", entry], self.catalog.split_tool(entry).0)?;
        }
        agent
            .hooks
            .iter()
            .try_for_each(|entry| self.add_plugins(&["agents", name, "hooks", entry], entry))?;
        agent.other_agents().try_for_each(|(_, other)| self.add_agent(other))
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
