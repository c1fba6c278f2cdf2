//! Loading a plan's plugins, each as its table sets it up.

use std::path::PathBuf;

use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;

use super::Deployment;
use super::catalog::Catalog;
use super::plan::Plan;
use crate::config::{ConfigError, Entry, PluginConfig};
use crate::dirs;
use crate::guard::Guard;
use crate::sandbox::{LoadError, Plugin, PluginSpec, Sandbox};
use crate::text::excerpt;

/// A plugin can ask for any number of grants, and must not flood the log by that.
const MAX_WARNINGS: usize = 8;

pub struct Loaded {
    pub plugin: Plugin,
    /// With its table's policy. There is one, so that naming a guardrail twice runs it once.
    pub guard: Option<Guard>,
}

pub async fn load_all(
    catalog: &Catalog<'_>,
    plan: &Plan<'_>,
    sandbox: &Sandbox,
    earlier: Option<&Deployment>,
) -> Result<IndexMap<String, Loaded>, ConfigError> {
    let protected = protected_paths(catalog, sandbox);
    let loads = Vec::from_iter(plan.plugins.iter().map(|(name, entry)| {
        let earlier = earlier.and_then(|earlier| earlier.plugin(name));
        load_one(catalog, sandbox, &protected, name, entry, earlier)
    }));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    stream::iter(loads).buffered(cores).try_collect().await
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
    named_at: &Entry,
    earlier: Option<&Plugin>,
) -> Result<(String, Loaded), ConfigError> {
    let config = catalog.config;
    let own_table = config.plugins.get(name);
    let table = own_table.cloned().unwrap_or_default();
    let error = |inner: &[&str], fault: String| match own_table {
        Some(_) => config.error(&[&["plugins", name], inner].concat(), fault),
        None => config.error_at(named_at, fault),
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
    if let Some((keys, fault)) = unfit_setting(&table, &plugin, guard.as_ref()) {
        return Err(error(keys, fault));
    }
    for need in plugin
        .manifest()
        .needs
        .iter()
        .filter(|need| !plugin.grants().meets(need))
        .take(MAX_WARNINGS)
    {
        let need = excerpt(need, 120);
        tracing::warn!(
            "the plugin `{name}` asks for `{need}`, which [plugins.{name}] does not grant in `allow`"
        );
    }
    Ok((name.into(), Loaded { plugin, guard }))
}

/// A setting that would silently do nothing, or cannot be kept.
fn unfit_setting(
    table: &PluginConfig,
    plugin: &Plugin,
    guard: Option<&Guard>,
) -> Option<(&'static [&'static str], String)> {
    let has_tools = plugin.kinds().contains(&"tools");
    let settings: [(&[&str], bool, &str); 5] = [
        (&["action"], guard.is_none() && table.action.is_some(), "a guardrail"),
        (&["parallel"], guard.is_none() && table.parallel.is_some(), "a guardrail"),
        (&["on_error"], guard.is_none() && table.on_error.is_some(), "a guardrail"),
        (&["guardrails"], !has_tools && !table.guardrails.is_empty(), "tools"),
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

pub fn wrong_kind(plugin: &Plugin, wanted: &str) -> String {
    let offered = match plugin.kinds().join(" and ") {
        kinds if kinds.is_empty() => "no guardrail, tools or hooks".into(),
        kinds => format!("only {kinds}"),
    };
    format!("this needs {wanted}, and the plugin `{}` exports {offered}", plugin.name())
}
