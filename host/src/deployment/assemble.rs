//! From a configuration's tables and its loaded plugins to a [`Runner`].

use std::sync::Arc;

use super::models::Models;
use super::plan::Plan;
use super::plugins::Plugins;
use crate::agent::{BuildError, Toolset};
use crate::config::{AgentTable, Config, ConfigError};
use crate::model::{Model, Script, ScriptedModel};
use crate::{Agent, Handoff, Runner};

pub fn runner(
    config: &Config,
    plan: &Plan,
    plugins: &Plugins,
    models: &mut Models,
) -> Result<(Runner, Option<Toolset>), ConfigError> {
    let file = &config.file;
    let mut builder = Runner::builder();
    for (name, table) in file.agents.iter().filter(|(name, _)| plan.agents.contains(name.as_str()))
    {
        let model = models.get(config, config.model_of(table))?;
        builder = builder.agent(agent(name, table, model, plugins)?);
    }
    if plan.has_runs {
        builder = builder.tracer(config.tracer()?);
        builder = builder.default_agent(file.default_agent.clone().filter(|_| !plan.offers_tools));
        for (stage, guard) in plugins.staged(&[], &plan.run_wide)? {
            builder = builder.guardrail(stage, guard);
        }
    } else {
        builder = builder.partial();
    }
    for (name, table) in file.tools.iter().filter(|_| plan.calls_tools()) {
        for (stage, guard) in plugins.staged(&["tools", name], &table.guardrails)? {
            builder = builder.tool_guardrail(name, stage, guard);
        }
    }
    let built = if plan.offers_tools {
        // A `[tools.NAME]` table may be about a tool that is not offered.
        if file.agents.len() > 1 || !file.mcp.is_empty() {
            builder = builder.partial();
        }
        let toolset = builder.build_toolset(tool_holder(config, plugins)?);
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
        config.source.error(keys, &error)
    })
}

/// The agent whose tools are offered. It never runs, so its own model is not needed.
fn tool_holder(config: &Config, plugins: &Plugins) -> Result<Agent, ConfigError> {
    let model = Arc::new(ScriptedModel::new(Script::default()));
    if let Some(name) = config.default_agent() {
        return agent(name, &config.file.agents[name].tools_alone(config), model, plugins);
    }
    let mut table = AgentTable::default();
    table.tools.extend(config.file.plugins.keys().filter(|name| plugins.has_tools(name)).cloned());
    agent("mcp", &table, model, plugins)
}

fn agent(
    name: &str,
    table: &AgentTable,
    model: Arc<dyn Model>,
    plugins: &Plugins,
) -> Result<Agent, ConfigError> {
    let mut agent = Agent::new(name, model)
        .description(&table.description)
        .settings(table.settings())
        .max_turns(table.max_turns.map(u32::from))
        .output_schema(table.output_schema.clone())
        .recheck_on_handoff(table.recheck_on_handoff);
    agent = table.instructions.clone().into_iter().fold(agent, Agent::instructions_template);
    agent = table
        .examples
        .iter()
        .fold(agent, |agent, example| agent.example(&example.user, &example.assistant));
    agent = table.agent_tools.iter().fold(agent, Agent::agent_tool);
    for entry in table.handoffs.iter().map(|entry| entry.0.clone()) {
        let handoff =
            Handoff::to(entry.agent).description(entry.description).parameters(entry.parameters);
        agent = agent.handoff(handoff.drop_tool_traffic(entry.input_filter.is_some()));
    }
    for entry in &table.tools {
        agent = plugins
            .tools(&["agents", name, "tools", entry], entry)?
            .into_iter()
            .fold(agent, Agent::tool);
    }
    for entry in &table.hooks {
        agent = plugins
            .hooks(&["agents", name, "hooks", entry], entry)?
            .into_iter()
            .fold(agent, Agent::hooks);
    }
    let guards = plugins.staged(&["agents", name], &table.guardrails)?;
    Ok(guards.into_iter().fold(agent, |agent, (stage, guard)| agent.guardrail(stage, guard)))
}
