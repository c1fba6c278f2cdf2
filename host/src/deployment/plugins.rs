//! The guards, tools and hooks that the entries of a configuration's lists stand for.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Deployment;
use super::catalog::Catalog;
use super::loading::{self, Loaded, wrong_kind};
use super::mcp::{self, Servers};
use super::plan::Plan;
use crate::Hooks;
use crate::config::{ConfigError, StageLists};
use crate::guard::{Guard, GuardedTool, Stage};
use crate::sandbox::{Plugin, Sandbox};
use crate::text::suggest;
use crate::tool::Tool;

pub struct Plugins<'a> {
    catalog: &'a Catalog<'a>,
    loaded: IndexMap<String, Loaded>,
    servers: Servers,
}

impl<'a> Plugins<'a> {
    pub async fn load(
        catalog: &'a Catalog<'a>,
        plan: &Plan<'_>,
        sandbox: &Sandbox,
        earlier: Option<&Deployment>,
    ) -> Result<Self, ConfigError> {
        let loaded = loading::load_all(catalog, plan, sandbox, earlier).await?;
        let servers = mcp::connect(catalog.config, plan, sandbox, earlier).await?;
        Ok(Self { catalog, loaded, servers })
    }

    pub fn into_loaded(self) -> (IndexMap<String, Plugin>, Servers) {
        (
            self.loaded.into_iter().map(|(name, loaded)| (name, loaded.plugin)).collect(),
            self.servers,
        )
    }

    pub fn has_tools(&self, name: &str) -> bool {
        self.loaded[name].plugin.kinds().contains(&"tools")
    }

    /// The guards that a list's `entry`, at `keys`, stands for.
    pub fn guards(&self, keys: &[&str], entry: &str) -> Result<Vec<Guard>, ConfigError> {
        self.each(keys, entry, "a guardrail", |_, guard| guard.cloned())
    }

    /// The guards of the `guardrails` table in the one at `owner`.
    pub fn staged(
        &self,
        owner: &[&str],
        lists: &StageLists,
    ) -> Result<Vec<(Stage, Guard)>, ConfigError> {
        let mut staged = Vec::new();
        for (stage, entry) in lists.iter() {
            let guards =
                self.guards(&[owner, &["guardrails", stage.as_str(), entry]].concat(), entry)?;
            staged.extend(guards.into_iter().map(|guard| (stage, guard)));
        }
        Ok(staged)
    }

    pub fn hooks(&self, keys: &[&str], entry: &str) -> Result<Vec<Arc<dyn Hooks>>, ConfigError> {
        self.each(keys, entry, "hooks", |plugin, _| plugin.hooks())
    }

    /// The tools of the plugins or the MCP server that `entry` names.
    pub fn tools(&self, keys: &[&str], entry: &str) -> Result<Vec<GuardedTool>, ConfigError> {
        let config = self.catalog.config;
        if let Some((name, only)) = config.split_mcp_tool(entry) {
            let table = &config.file.mcp[name];
            let tools = self.chosen(
                keys,
                &format!("the MCP server `{name}`"),
                self.servers[name].clone(),
                only,
            )?;
            return self.guarded(&["mcp", name], tools, &table.guardrails, &table.allow.reveal);
        }
        let (plugins, only) = self.catalog.split_tool(entry);
        let mut guarded = Vec::new();
        for (name, tools) in self.each(keys, plugins, "tools", |plugin, _| {
            Some((plugin.name().to_owned(), plugin.tools()?))
        })? {
            let table = config.file.plugins.get(&name).cloned().unwrap_or_default();
            let tools = self.chosen(keys, &format!("the plugin `{name}`"), tools, only)?;
            guarded.extend(self.guarded(
                &["plugins", &name],
                tools,
                &table.guardrails,
                &table.allow.reveal,
            )?);
        }
        Ok(guarded)
    }

    /// All of `owner`'s tools, or `only` one.
    fn chosen(
        &self,
        keys: &[&str],
        owner: &str,
        mut tools: Vec<Arc<dyn Tool>>,
        only: Option<&str>,
    ) -> Result<Vec<Arc<dyn Tool>>, ConfigError> {
        let Some(only) = only else { return Ok(tools) };
        let advice = suggest(only, tools.iter().map(|tool| &*tool.definition().name));
        tools.retain(|tool| tool.definition().name == only);
        if tools.is_empty() {
            let fault = format!("{owner} has no tool `{only}`; {advice}");
            return Err(self.catalog.config.source.error(keys, fault));
        }
        Ok(tools)
    }

    /// `tools` under the `guardrails` and `allow.reveal` of the table at `owner`.
    fn guarded(
        &self,
        owner: &[&str],
        tools: Vec<Arc<dyn Tool>>,
        guardrails: &StageLists,
        reveal: &[String],
    ) -> Result<Vec<GuardedTool>, ConfigError> {
        let guards = self.staged(owner, guardrails)?;
        let guarded = tools.into_iter().map(|tool| {
            let mut tool = GuardedTool::new(tool).reveal(reveal);
            guards.iter().for_each(|(stage, guard)| tool.guardrails.add(*stage, guard.clone()));
            tool
        });
        Ok(guarded.collect())
    }

    fn each<T>(
        &self,
        keys: &[&str],
        entry: &str,
        wanted: &str,
        take: impl Fn(&Plugin, Option<&Guard>) -> Option<T>,
    ) -> Result<Vec<T>, ConfigError> {
        let error = |fault| self.catalog.config.error_or_plain(keys, fault);
        let take = |name: &String| {
            let Loaded { plugin, guard } = &self.loaded[name];
            take(plugin, guard.as_ref()).ok_or_else(|| error(wrong_kind(plugin, wanted)))
        };
        self.catalog.expand(entry).map_err(error)?.iter().map(take).collect()
    }
}
