//! A configuration and its plugin files, as one immutable and checked set of agents.

mod assemble;
pub mod bundled;
mod catalog;
mod plan;
mod plugins;

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::Runner;
use crate::config::{Config, ConfigError};
use crate::guard::Guard;
use crate::sandbox::{Plugin, Sandbox};
use catalog::Catalog;
use plan::Plan;
use plugins::Plugins;

/// How much of a configuration to load.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// Every agent, and what they use.
    Agents,
    /// That, and the plugins that have a table but no use.
    Everything,
    /// These guardrails, and only the agents that they may run. Globs are taken.
    Guardrails(&'a [String]),
}

/// Agents that are ready to run, with their plugins.
#[derive(Clone)]
pub struct Deployment {
    runner: Runner,
    plugins: IndexMap<String, Plugin>,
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
        let catalog = Catalog::scan(config)?;
        let plan = Plan::new(&catalog, scope)?;
        let plugins = Plugins::load(&catalog, &plan, sandbox).await?;
        let mut guards = Vec::new();
        if let Scope::Guardrails(names) = scope {
            for name in names {
                guards.extend(plugins.guards(&[], name)?);
            }
        }
        let mut seen = HashSet::new();
        guards.retain(|guard| seen.insert(guard.name().to_owned()));
        let runner = assemble::runner(config, &plan, &plugins)?;
        Ok(Self { runner, plugins: plugins.into_loaded(), guards })
    }

    /// Runs the agents.
    pub fn runner(&self) -> &Runner {
        &self.runner
    }

    /// The plugins that were loaded.
    pub fn plugins(&self) -> impl Iterator<Item = &Plugin> {
        self.plugins.values()
    }

    /// The guards that [`Scope::Guardrails`] named, each with its table's policy.
    pub fn guards(&self) -> &[Guard] {
        &self.guards
    }
}
