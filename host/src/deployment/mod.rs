//! A configuration and its plugin files, as one immutable and checked set of agents.

mod assemble;
pub mod bundled;
mod catalog;
mod inventory;
mod loading;
mod mcp;
mod models;
mod plan;
mod plugins;
mod reload;
mod served_targets;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use indexmap::IndexMap;

use crate::Runner;
use crate::agent::Toolset;
use crate::config::{Config, ConfigError, Entry};
use crate::guard::Guard;
use crate::sandbox::{Plugin, Sandbox};
use catalog::Catalog;
pub(crate) use catalog::read_component;
pub(crate) use inventory::component;
pub use inventory::{Listed, inventory};
use mcp::Servers;
use models::Models;
use plan::Plan;
use plugins::Plugins;
pub use reload::{Live, LiveOptions, ReloadError, Status};
pub(crate) use served_targets::{ServedTargets, Target};

/// How much of a configuration to load.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// Every agent, and what they use.
    Agents,
    /// That, and the plugins that have a table but no use.
    Everything,
    /// These guardrails, and only the agents that they may run. Globs are taken.
    Guardrails(&'a [String]),
    /// These plugins, of any kind, and only the agents that they may run.
    Plugins(&'a [String]),
    /// The default agent's sandboxed tools, or with no agent those of the plugins that have a table,
    /// as a [`Toolset`]. Only the agents that plugins may run are loaded.
    Tools,
}

/// Agents that are ready to run, with their plugins.
#[derive(Clone)]
pub struct Deployment {
    config: Config,
    runner: Runner,
    toolset: Option<Toolset>,
    models: Models,
    servers: Servers,
    served_targets: ServedTargets,
    plugins: IndexMap<String, Plugin>,
    /// The file of each plugin that came from one.
    files: HashMap<String, PathBuf>,
    guards: Vec<Guard>,
}

impl Deployment {
    /// Loads every agent of `config`, and the plugins that they use.
    pub async fn load(config: &Config, sandbox: &Sandbox) -> Result<Self, ConfigError> {
        Self::load_scope(config, sandbox, Scope::Agents).await
    }

    /// Loads a part of `config`, or more than its agents use.
    pub async fn load_scope(
        config: &Config,
        sandbox: &Sandbox,
        scope: Scope<'_>,
    ) -> Result<Self, ConfigError> {
        Self::load_after(None, config, sandbox, scope).await
    }

    /// Takes over from `earlier` what has not changed, and keeps no hold on the rest.
    async fn load_after(
        earlier: Option<&Self>,
        config: &Config,
        sandbox: &Sandbox,
        scope: Scope<'_>,
    ) -> Result<Self, ConfigError> {
        if matches!(scope, Scope::Agents | Scope::Everything) {
            config.check_scripts()?;
        }
        let catalog = Catalog::scan(config)?;
        let plan = Plan::new(&catalog, scope)?;
        let plugins = Plugins::load(&catalog, &plan, sandbox, earlier).await?;
        let mut guards = Vec::new();
        if let Scope::Guardrails(names) = scope {
            for name in names {
                guards.extend(plugins.guards(&Entry::new(&[], name))?);
            }
        }
        let mut seen = HashSet::new();
        guards.retain(|guard| seen.insert(guard.name().to_owned()));
        let mut models = Models::kept(earlier, config);
        let (runner, toolset) = assemble::runner(config, &plan, &plugins, &mut models)?;
        let served_targets = ServedTargets::resolve(config, &mut models, earlier)?;
        let file = |name: &String| Some((name.clone(), catalog.locate(name).ok()?.path()?.into()));
        let files = plan.plugins.keys().filter_map(file).collect();
        let (plugins, servers) = plugins.into_loaded();
        Ok(Self {
            config: config.clone(),
            runner,
            toolset,
            models,
            servers,
            served_targets,
            plugins,
            files,
            guards,
        })
    }

    /// The configuration that it was loaded from.
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn served_targets(&self) -> &ServedTargets {
        &self.served_targets
    }

    /// Runs the agents.
    pub fn runner(&self) -> &Runner {
        &self.runner
    }

    /// The tools that [`Scope::Tools`] loaded.
    pub fn toolset(&self) -> Option<&Toolset> {
        self.toolset.as_ref()
    }

    /// The plugins that were loaded.
    pub fn plugins(&self) -> impl Iterator<Item = &Plugin> {
        self.plugins.values()
    }

    /// The one of them with this name.
    pub fn plugin(&self, name: &str) -> Option<&Plugin> {
        self.plugins.get(name)
    }

    /// The guards that [`Scope::Guardrails`] named, each with its table's policy.
    pub fn guards(&self) -> &[Guard] {
        &self.guards
    }
}
