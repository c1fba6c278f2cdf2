//! From a configuration and its loaded plugins to a [`Runner`].

use std::sync::Arc;

use super::models::Models;
use super::plan::Plan;
use super::plugins::Plugins;
use crate::agent::{BuildError, Toolset};
use crate::config::{AgentConfig, Config, ConfigError, Entry, ToolsConfig, ToolsEntry};
use crate::model::Model;
use crate::{Agent, Runner};

pub fn runner(
    config: &Config,
    plan: &Plan,
    plugins: &Plugins,
    models: &mut Models,
) -> Result<(Runner, Option<Toolset>), ConfigError> {
    let mut builder = Runner::builder().without_default_agent();
    for (name, settings) in
        config.agents.iter().filter(|(name, _)| plan.agents.contains(name.as_str()))
    {
        let model = models.get(config, config.model_of(settings))?;
        builder = builder.agent(agent(name, settings, model, plugins)?);
    }
    if plan.has_runs {
        builder = builder.tracer(config.tracer()?);
        builder = builder
            .default_agent(config.default_agent().filter(|_| !plan.offers_tools).map(String::from));
        for (stage, guard) in plugins.staged(&plan.run_wide)? {
            builder = builder.guardrail(stage, guard);
        }
    } else {
        builder = builder.partial();
    }
    for (name, entries) in config.tool_guardrails.iter().filter(|_| plan.calls_tools()) {
        for (stage, guard) in plugins.staged(entries)? {
            builder = builder.tool_guardrail(name, stage, guard);
        }
    }
    let built = if plan.offers_tools {
        // A `[tools.NAME]` table may be about a tool that is not offered.
        if config.agents.len() > usize::from(config.default_agent().is_some())
            || !config.mcp.is_empty()
        {
            builder = builder.partial();
        }
        let (owner, offered) = offered_tools(config, plugins);
        let toolset = builder.build_toolset(owner, &plugins.agent_tools(&offered)?);
        toolset.map(|toolset| (toolset.runner().clone(), Some(toolset)))
    } else {
        builder.build().map(|runner| (runner, None))
    };
    built.map_err(|error| {
        let keys: &[&str] = match &error {
            BuildError::RepeatedTool { agent, .. } => &["agents", agent, "tools"],
            BuildError::UnknownToolChoice { agent, .. } => &["agents", agent, "tool_choice"],
            BuildError::UnknownTool { name, .. } => &["tools", name],
            BuildError::RepeatedAgent(_) | BuildError::UnknownAgent { .. } => &["agents"],
        };
        config.error(keys, &error)
    })
}

/// The default agent's sandboxed tools, or else those of every plugin with a table, and the name that
/// guardrails and hooks know their owner by.
fn offered_tools<'a>(config: &'a Config, plugins: &Plugins) -> (&'a str, ToolsConfig) {
    if let Some(name) = config.default_agent() {
        return (name, config.agents[name].tools.sandboxed());
    }
    let names = config.plugins.keys().filter(|name| plugins.has_tools(name));
    let tools = names.map(|name| ToolsEntry::Plugin(Entry::new(&["plugins"], name))).collect();
    ("mcp", ToolsConfig { tools, ..ToolsConfig::default() })
}

fn agent(
    name: &str,
    config: &AgentConfig,
    model: Arc<dyn Model>,
    plugins: &Plugins,
) -> Result<Agent, ConfigError> {
    let mut agent = Agent::new(name, model)
        .description(&config.description)
        .settings(config.settings.clone())
        .max_turns(config.max_turns)
        .output_schema(config.output_schema.clone())
        .recheck_on_handoff(config.recheck_on_handoff);
    agent.tools = plugins.agent_tools(&config.tools)?;
    agent = config.instructions.clone().into_iter().fold(agent, Agent::instructions_template);
    agent = config.examples.iter().fold(agent, |agent, (user, answer)| agent.example(user, answer));
    agent = config.agent_tools.iter().fold(agent, Agent::agent_tool);
    Ok(config.handoffs.iter().cloned().fold(agent, Agent::handoff))
}
