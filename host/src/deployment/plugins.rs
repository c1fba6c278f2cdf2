//! Loading a plan's plugins, and taking guards, tools and hooks from them.

use std::path::PathBuf;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;

use super::Deployment;
use super::catalog::Catalog;
use super::plan::Plan;
use super::servers::{self, Servers};
use crate::config::{ConfigError, PluginTable, StageLists};
use crate::guard::{Guard, GuardedTool, Stage};
use crate::sandbox::{LoadError, Plugin, PluginSpec, Sandbox};
use crate::text::suggest;
use crate::tool::Tool;
use crate::{Hooks, dirs};

pub struct Plugins<'a> {
    catalog: &'a Catalog<'a>,
    /// One guard for each guardrail, so that naming it twice runs it once.
    loaded: IndexMap<String, (Plugin, Option<Guard>)>,
    servers: Servers,
}

impl<'a> Plugins<'a> {
    pub async fn load(
        catalog: &'a Catalog<'a>,
        plan: &Plan<'_>,
        sandbox: &Sandbox,
        earlier: Option<&Deployment>,
    ) -> Result<Self, ConfigError> {
        let protected = protected_paths(catalog, sandbox);
        let loads = Vec::from_iter(plan.plugins.iter().map(|(name, keys)| {
            let earlier = earlier.and_then(|earlier| earlier.plugins.get(name));
            load_one(catalog, sandbox, &protected, name, keys, earlier)
        }));
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let loaded = stream::iter(loads).buffered(cores).try_collect().await?;
        Ok(Self {
            catalog,
            loaded,
            servers: servers::connect(catalog.config, plan, sandbox, earlier).await?,
        })
    }

    pub fn into_loaded(self) -> (IndexMap<String, Plugin>, Servers) {
        (self.loaded.into_iter().map(|(name, (plugin, _))| (name, plugin)).collect(), self.servers)
    }

    pub fn has_tools(&self, name: &str) -> bool {
        self.loaded[name].0.kinds().contains(&"tools")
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
            let (plugin, guard) = &self.loaded[name];
            take(plugin, guard.as_ref()).ok_or_else(|| error(wrong_kind(plugin, wanted)))
        };
        self.catalog.expand(entry).map_err(error)?.iter().map(take).collect()
    }
}

fn wrong_kind(plugin: &Plugin, wanted: &str) -> String {
    let offered = match plugin.kinds().join(" and ") {
        kinds if kinds.is_empty() => "no guardrail, tools or hooks".into(),
        kinds => format!("only {kinds}"),
    };
    format!("this needs {wanted}, and the plugin `{}` exports {offered}", plugin.name())
}

/// What a plugin could use to run its own code, or to change its own grants.
fn protected_paths(catalog: &Catalog, sandbox: &Sandbox) -> Vec<(&'static str, PathBuf)> {
    let config = catalog.config;
    let plugins = catalog.directories.iter().cloned().chain(catalog.plugin_files());
    let configuration = config.scripts().chain([config.path().into()]);
    (plugins.map(|path| ("where plugins are loaded from", path)))
        .chain(configuration.map(|path| ("the configuration", path)))
        .chain(config.mcp_programs().map(|path| ("an MCP server's program", path)))
        .chain(sandbox.cache_dir().map(|path| ("the cache of compiled code", path.into())))
        .chain(config.session_file().map(|path| ("the stored sessions", path)))
        .chain(dirs::data().map(|path| ("the stored traces and sessions", path)))
        .collect()
}

async fn load_one(
    catalog: &Catalog<'_>,
    sandbox: &Sandbox,
    protected: &[(&str, PathBuf)],
    name: &str,
    named_at: &[String],
    earlier: Option<&Plugin>,
) -> Result<(String, (Plugin, Option<Guard>)), ConfigError> {
    let config = catalog.config;
    let own_table = config.file.plugins.get(name);
    let table = own_table.cloned().unwrap_or_default();
    let error = |inner: &[&str], fault: String| match own_table {
        Some(_) => config.source.error(&[&["plugins", name], inner].concat(), fault),
        None => config.error_or_plain(&Vec::from_iter(named_at.iter().map(String::as_str)), fault),
    };

    let location = catalog.locate(name).map_err(|fault| error(&["source"], fault))?;
    let wasm = location.read().await.map_err(|cause| {
        error(&["source"], format!("cannot read {location}: {cause}")).in_file(location.path())
    })?;
    let spec = PluginSpec {
        sha256: table.sha256.clone(),
        config: table.config.clone().into(),
        grants: config.grants(name, &table, protected)?,
        limits: table.limits.clone(),
        ..PluginSpec::new(name, wasm)
    };
    let plugin = sandbox.reload(spec, earlier.cloned()).await.map_err(|cause| {
        let keys = match &cause {
            LoadError::Digest { .. } => vec!["sha256"],
            LoadError::Config { path, .. } => {
                ["config"].into_iter().chain(path.iter().map(String::as_str)).collect()
            }
            _ => vec!["source"],
        };
        let file = location.path().filter(|_| keys[0] != "config");
        error(&keys, format!("cannot load the plugin `{name}` ({location}): {cause}")).in_file(file)
    })?;

    let guard = plugin.guard().map(|guard| {
        guard
            .action(table.action)
            .parallel(table.parallel)
            .on_error(table.on_error.unwrap_or_default())
    });
    if let Some((keys, fault)) = misfit(&table, &plugin, guard.as_ref()) {
        return Err(error(keys, fault));
    }
    for need in plugin.manifest().needs.iter().filter(|need| !plugin.grants().meets(need)).take(8) {
        let need = crate::text::excerpt(need, 120);
        tracing::warn!(
            "the plugin `{name}` asks for `{need}`, which [plugins.{name}] does not grant in `allow`"
        );
    }
    Ok((name.into(), (plugin, guard)))
}

/// A setting that would silently do nothing, or cannot be kept.
fn misfit(
    table: &PluginTable,
    plugin: &Plugin,
    guard: Option<&Guard>,
) -> Option<(&'static [&'static str], String)> {
    let has_tools = plugin.kinds().contains(&"tools");
    let settings: [(&[&str], bool, &str); 5] = [
        (&["action"], guard.is_none() && table.action.is_some(), "a guardrail"),
        (&["parallel"], guard.is_none() && table.parallel.is_some(), "a guardrail"),
        (&["on_error"], guard.is_none() && table.on_error.is_some(), "a guardrail"),
        (&["guardrails"], !has_tools && table.guardrails.iter().next().is_some(), "tools"),
        (&["allow", "reveal"], !has_tools && !table.allow.reveal.is_empty(), "tools"),
    ];
    if let Some((keys, _, wanted)) = settings.into_iter().find(|(_, is_idle, _)| *is_idle) {
        return Some((keys, wrong_kind(plugin, wanted)));
    }
    let races_in_confidence =
        table.parallel == Some(true) && guard.is_some_and(Guard::is_confidential);
    let fault = "a confidential guardrail cannot race the model, which would get the text before the verdict";
    races_in_confidence.then(|| (&["parallel"][..], fault.into()))
}
