//! The guards, tools and hooks that the entries of a configuration's lists stand for.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Deployment;
use super::catalog::Catalog;
use super::loading::{self, Loaded, wrong_kind};
use super::mcp::{self, Servers};
use super::plan::Plan;
use crate::agent::AgentTools;
use crate::config::{ConfigError, Entry, McpConfig, StagedEntries, ToolsConfig, ToolsEntry};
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

    /// The guards that `entry` stands for.
    pub fn guards(&self, entry: &Entry) -> Result<Vec<Guard>, ConfigError> {
        self.each(entry, &self.catalog.names(entry)?, "a guardrail", |loaded| loaded.guard.clone())
    }

    pub fn staged(&self, entries: &StagedEntries) -> Result<Vec<(Stage, Guard)>, ConfigError> {
        let mut staged = Vec::new();
        for (stage, entry) in entries {
            staged.extend(self.guards(entry)?.into_iter().map(|guard| (*stage, guard)));
        }
        Ok(staged)
    }

    /// The tools, hooks and guardrails that `uses` names.
    pub fn agent_tools(&self, uses: &ToolsConfig) -> Result<AgentTools, ConfigError> {
        let mut all = AgentTools::default();
        for entry in &uses.tools {
            all.tools.extend(self.tools(entry)?);
        }
        for entry in &uses.hooks {
            let names = self.catalog.names(entry)?;
            all.hooks.extend(self.each(entry, &names, "hooks", |loaded| loaded.plugin.hooks())?);
        }
        for (stage, guard) in self.staged(&uses.guardrails)? {
            all.guardrails.add(stage, guard);
        }
        Ok(all)
    }

    /// The tools of the plugins or the MCP server that `entry` names.
    fn tools(&self, entry: &ToolsEntry) -> Result<Vec<GuardedTool>, ConfigError> {
        let config = self.catalog.config;
        let entry = match entry {
            ToolsEntry::Plugin(entry) => entry,
            ToolsEntry::Mcp { entry, server, only } => {
                let owner = format!("the MCP server `{server}`");
                let tools =
                    self.chosen(entry, &owner, self.servers[server].clone(), only.as_deref())?;
                let McpConfig { guardrails, reveal, .. } = &config.mcp[server];
                return self.guarded(tools, guardrails, reveal);
            }
        };
        let (names, only) = self.catalog.tool_plugins(entry)?;
        let mut guarded = Vec::new();
        for (name, tools) in
            names.iter().zip(self.each(entry, &names, "tools", |loaded| loaded.plugin.tools())?)
        {
            let plugin = config.plugins.get(name).cloned().unwrap_or_default();
            let tools = self.chosen(entry, &format!("the plugin `{name}`"), tools, only)?;
            guarded.extend(self.guarded(tools, &plugin.guardrails, &plugin.allow.reveal)?);
        }
        Ok(guarded)
    }

    /// All of `owner`'s tools, or `only` one.
    fn chosen(
        &self,
        entry: &Entry,
        owner: &str,
        mut tools: Vec<Arc<dyn Tool>>,
        only: Option<&str>,
    ) -> Result<Vec<Arc<dyn Tool>>, ConfigError> {
        let Some(only) = only else { return Ok(tools) };
        let advice = suggest(only, tools.iter().map(|tool| &*tool.definition().name));
        tools.retain(|tool| tool.definition().name == only);
        if tools.is_empty() {
            return Err(self
                .catalog
                .config
                .error_at(entry, format!("{owner} has no tool `{only}`; {advice}")));
        }
        Ok(tools)
    }

    fn guarded(
        &self,
        tools: Vec<Arc<dyn Tool>>,
        guardrails: &StagedEntries,
        reveal: &[String],
    ) -> Result<Vec<GuardedTool>, ConfigError> {
        let guards = self.staged(guardrails)?;
        let guarded = tools.into_iter().map(|tool| {
            let mut tool = GuardedTool::new(tool).reveal(reveal);
            guards.iter().for_each(|(stage, guard)| tool.guardrails.add(*stage, guard.clone()));
            tool
        });
        Ok(guarded.collect())
    }

    /// What `take` gets of each of the plugins `names`, which must all be of the `wanted` kind.
    fn each<T>(
        &self,
        entry: &Entry,
        names: &[String],
        wanted: &str,
        take: impl Fn(&Loaded) -> Option<T>,
    ) -> Result<Vec<T>, ConfigError> {
        let take = |name: &String| {
            let loaded = &self.loaded[name];
            take(loaded).ok_or_else(|| {
                self.catalog.config.error_at(entry, wrong_kind(&loaded.plugin, wanted))
            })
        };
        names.iter().map(take).collect()
    }
}
