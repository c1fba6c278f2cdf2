//! All that one agent's model may call: tools, agents as tools, and handoffs.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::definition::AgentTools;
use super::handoff::TOOL_PREFIX;
use super::names::legal_names;
use super::{Agent, BuildError, Handoff};
use crate::guard::{GuardedTool, Guardrails};
use crate::model::ToolChoice;
use crate::text::suggest;
use crate::tool::{Definition, Tool, ToolError};
use crate::{Call, Hooks, Schema};

pub struct Toolbox {
    /// As the model is told of them, under legal names.
    pub definitions: Vec<Definition>,
    entries: Vec<Entry>,
    /// Those of the tools' owner.
    pub guardrails: Guardrails,
    pub hooks: Vec<Arc<dyn Hooks>>,
}

pub struct Entry {
    pub tool: GuardedTool,
    pub handoff: Option<Handoff>,
}

impl Toolbox {
    pub fn of_agent(
        agent: &Agent,
        agents: &IndexMap<Arc<str>, Agent>,
        tool_guardrails: &IndexMap<String, Guardrails>,
    ) -> Result<Self, BuildError> {
        let other = |name: &str| {
            agents.get(name).ok_or_else(|| BuildError::UnknownAgent {
                name: name.into(),
                advice: suggest(name, agents.keys().map(|name| &**name)),
            })
        };
        let mut entries = Vec::new();
        for name in &agent.agent_tools {
            entries.push(Entry { tool: AgentTool::new(other(name)?).into(), handoff: None });
        }
        for handoff in &agent.handoffs {
            let tool = HandoffTool::new(handoff, other(&handoff.target)?).into();
            entries.push(Entry { tool, handoff: Some(handoff.clone()) });
        }
        let toolbox = Self::new(&agent.name, &agent.tools, entries, tool_guardrails)?;
        match &agent.settings.tool_choice {
            Some(ToolChoice::Tool(name)) if toolbox.find(name).is_none() => {
                Err(BuildError::UnknownToolChoice {
                    agent: agent.name.to_string(),
                    advice: suggest(name, toolbox.names()),
                })
            }
            _ => Ok(toolbox),
        }
    }

    /// The tools of `owner`, and then `agents` to call or hand over to.
    pub fn new(
        owner: &str,
        AgentTools { tools, guardrails, hooks }: &AgentTools,
        agents: Vec<Entry>,
        tool_guardrails: &IndexMap<String, Guardrails>,
    ) -> Result<Self, BuildError> {
        let tools = tools.iter().map(|tool| Entry { tool: tool.clone(), handoff: None });
        let mut entries = Vec::from_iter(tools.chain(agents));
        let wanted =
            Vec::from_iter(entries.iter().map(|entry| entry.tool.tool.definition().name.clone()));
        let mut seen = HashSet::new();
        if let Some(name) = wanted.iter().find(|name| !seen.insert(*name)) {
            return Err(BuildError::RepeatedTool { agent: owner.into(), name: name.clone() });
        }
        let mut definitions = Vec::new();
        for (entry, name) in entries.iter_mut().zip(legal_names(&wanted)) {
            let definition = entry.tool.tool.definition().clone();
            for guardrails in
                [&definition.name, &name].into_iter().filter_map(|name| tool_guardrails.get(name))
            {
                entry.tool.guardrails.extend(guardrails);
            }
            definitions.push(Definition { name, ..definition });
        }
        Ok(Self { definitions, entries, guardrails: guardrails.clone(), hooks: hooks.clone() })
    }

    /// The entry that the model calls `name`, with that name.
    pub fn find(&self, name: &str) -> Option<(&str, &Entry)> {
        self.names().zip(&self.entries).find(|(known, _)| *known == name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.definitions.iter().map(|definition| &*definition.name)
    }

    /// The names by which an operator may know the entries: their own, and the legal ones.
    pub fn all_names(&self) -> impl Iterator<Item = &str> {
        self.names().chain(self.entries.iter().map(|entry| &*entry.tool.tool.definition().name))
    }

    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.names()
            .zip(&self.entries)
            .filter(|(_, entry)| entry.handoff.is_none())
            .map(|(name, _)| name)
    }
}

fn schema(document: Value) -> Schema {
    Schema::new(document).expect("the host's own schema is valid")
}

struct AgentTool(Definition);

impl AgentTool {
    fn new(agent: &Agent) -> Self {
        let description = match &*agent.description {
            "" => format!("Ask the agent {}.", agent.name),
            description => description.into(),
        };
        let parameters = schema(json!({
            "type": "object",
            "properties": { "input": { "type": "string" } },
            "required": ["input"],
            "additionalProperties": false,
        }));
        Self(Definition { name: agent.name.to_string(), description, parameters })
    }
}

#[async_trait]
impl Tool for AgentTool {
    fn definition(&self) -> &Definition {
        &self.0
    }

    async fn call(&self, arguments: &str, call: &Call) -> Result<String, ToolError> {
        let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
        let output = call.run_agent(&self.0.name, arguments["input"].as_str().unwrap_or_default());
        output.await.map_err(|error| ToolError::Reported(error.to_string()))
    }
}

/// A handoff as the model sees it. The loop acts on it without calling it.
struct HandoffTool(Definition);

impl HandoffTool {
    fn new(handoff: &Handoff, target: &Agent) -> Self {
        let purpose = handoff.description.as_ref().unwrap_or(&target.description);
        let description = format!("Hand the conversation to the agent {}. {purpose}", target.name);
        let parameters = handoff.parameters.clone();
        Self(Definition {
            name: format!("{TOOL_PREFIX}_{}", target.name),
            description: description.trim_end().into(),
            parameters: parameters
                .unwrap_or_else(|| schema(json!({ "type": "object", "properties": {} }))),
        })
    }
}

#[async_trait]
impl Tool for HandoffTool {
    fn definition(&self) -> &Definition {
        &self.0
    }

    async fn call(&self, _: &str, _: &Call) -> Result<String, ToolError> {
        Err(ToolError::Broke("a handoff cannot be run as a tool".into()))
    }
}
