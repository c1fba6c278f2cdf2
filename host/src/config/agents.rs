//! Agents: as they are validated, and as `[agents.NAME]` tables.

use std::borrow::Cow;
use std::num::NonZeroU32;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

use super::entry::{Entry, StagedEntries, around_tools};
use super::stages::StageLists;
use crate::model::{Settings, ToolChoice};
use crate::{Handoff, Schema, Template};

/// An agent whose model and other agents exist.
#[derive(Clone)]
pub struct AgentConfig {
    pub description: String,
    pub instructions: Option<Template>,
    pub(super) model: Option<String>,
    /// What the user says, and what the agent answers.
    pub examples: Vec<(String, String)>,
    pub output_schema: Option<Schema>,
    pub settings: Settings,
    pub max_turns: Option<u32>,
    pub recheck_on_handoff: bool,
    pub tools: ToolsConfig,
    pub agent_tools: Vec<String>,
    pub handoffs: Vec<Handoff>,
}

/// The plugins and MCP servers that an agent uses.
#[derive(Clone, Default)]
pub struct ToolsConfig {
    pub tools: Vec<ToolsEntry>,
    pub hooks: Vec<Entry>,
    pub guardrails: StagedEntries,
}

/// An entry of `tools`.
#[derive(Clone)]
pub enum ToolsEntry {
    Plugin(Entry),
    /// All the tools of `server`, or only one.
    Mcp {
        entry: Entry,
        server: String,
        only: Option<String>,
    },
}

impl AgentConfig {
    /// `servers` are the names of the MCP servers.
    pub(super) fn new(name: &str, table: AgentTable, servers: &[String]) -> Self {
        let entries = |key, names: &[String]| {
            Vec::from_iter(names.iter().map(|entry| Entry::new(&["agents", name, key], entry)))
        };
        let tools = ToolsConfig {
            tools: entries("tools", &table.tools)
                .into_iter()
                .map(|entry| ToolsEntry::new(entry, servers))
                .collect(),
            hooks: entries("hooks", &table.hooks),
            guardrails: table.guardrails.entries(&["agents", name]),
        };
        let handoff = |HandoffEntry(table)| {
            let handoff = Handoff::to(table.agent).description(table.description);
            handoff.parameters(table.parameters).drop_tool_traffic(table.input_filter.is_some())
        };
        let AgentTable { temperature, top_p, max_tokens, tool_choice, extra_body, .. } = table;
        Self {
            description: table.description,
            instructions: table.instructions,
            model: table.model,
            examples: table.examples.into_iter().map(|it| (it.user, it.assistant)).collect(),
            output_schema: table.output_schema,
            settings: Settings { temperature, top_p, max_tokens, tool_choice, extra_body },
            max_turns: table.max_turns.map(u32::from),
            recheck_on_handoff: table.recheck_on_handoff,
            tools,
            agent_tools: table.agent_tools,
            handoffs: table.handoffs.into_iter().map(handoff).collect(),
        }
    }

    /// The agents that this one calls or hands over to.
    pub fn other_agents(&self) -> impl Iterator<Item = &str> {
        self.agent_tools.iter().map(String::as_str).chain(self.handoffs.iter().map(Handoff::target))
    }
}

impl ToolsConfig {
    /// Only what bears on a call of its sandboxed tools.
    pub fn sandboxed(&self) -> Self {
        let tools = self.tools.iter().filter(|entry| matches!(entry, ToolsEntry::Plugin(_)));
        Self {
            tools: tools.cloned().collect(),
            hooks: self.hooks.clone(),
            guardrails: around_tools(&self.guardrails),
        }
    }
}

impl ToolsEntry {
    fn new(entry: Entry, servers: &[String]) -> Self {
        let dotted = entry.name.split_once('.').map(|(server, tool)| (server, Some(tool)));
        let is_server = |(name, _): &(&str, _)| servers.iter().any(|server| server == name);
        let Some((server, only)) = [(&*entry.name, None)].into_iter().chain(dotted).find(is_server)
        else {
            return Self::Plugin(entry);
        };
        Self::Mcp { server: server.into(), only: only.map(Into::into), entry }
    }
}

/// A model with instructions, tools and guardrails.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentTable {
    /// Tells other agents what this one is for.
    pub description: String,
    /// The system prompt, as a Jinja template over the run's context.
    #[schemars(with = "String")]
    pub instructions: Option<Template>,
    /// The name of one of `[models]`. Unless set, `default`.
    pub model: Option<String>,
    /// Exchanges that the model reads before the conversation.
    pub examples: Vec<Example>,
    /// A JSON Schema that the final output must fit.
    #[schemars(with = "Map<String, Value>")]
    pub output_schema: Option<Schema>,
    /// All the tools of a plugin or an MCP server, or one as `plugin.tool`.
    pub tools: Vec<String>,
    /// Agents to offer as tools, under their own names.
    pub agent_tools: Vec<String>,
    /// Agents to hand the conversation to.
    pub handoffs: Vec<HandoffEntry>,
    /// Plugins to tell of this agent's steps.
    pub hooks: Vec<String>,
    /// This agent's own guardrails.
    pub guardrails: StageLists,
    /// Run all its input guardrails when it is handed a conversation, not only the confidential.
    pub recheck_on_handoff: bool,
    /// The most model calls in a run that starts here.
    pub max_turns: Option<NonZeroU32>,
    /// How freely the model samples.
    temperature: Option<f64>,
    /// The share of likely tokens that the model samples from.
    top_p: Option<f64>,
    /// The most tokens in one reply.
    max_tokens: Option<NonZeroU32>,
    /// `auto`, `none`, `required`, or a tool's name.
    #[schemars(with = "String")]
    tool_choice: Option<ToolChoice>,
    /// More fields for each request to the model.
    extra_body: Map<String, Value>,
}

impl AgentTable {
    /// The other agents that this one names, each with the key that it stands under.
    pub fn other_agents(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let tools = self.agent_tools.iter().map(|name| ("agent_tools", name));
        tools.chain(self.handoffs.iter().map(|entry| ("handoffs", &entry.0.agent)))
    }
}

/// One exchange.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    /// What the user says.
    pub user: String,
    /// What the agent answers.
    pub assistant: String,
}

/// An agent's name, or a table.
#[derive(Clone)]
pub struct HandoffEntry(pub HandoffTable);

/// A handoff with settings.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HandoffTable {
    /// The agent that takes over.
    pub agent: String,
    /// Tells the model when to hand over.
    pub description: Option<String>,
    /// A JSON Schema of arguments that the model must pass.
    #[schemars(with = "Option<Map<String, Value>>")]
    pub parameters: Option<Schema>,
    /// What to hide from the agent that takes over.
    pub input_filter: Option<InputFilter>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InputFilter {
    /// The tool calls and results so far.
    DropTools,
}

/// By hand, since an untagged enum would hide what is wrong inside the table.
impl<'de> Deserialize<'de> for HandoffEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = HandoffTable;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("an agent's name, or a table with `agent`")
            }

            fn visit_str<E>(self, agent: &str) -> Result<HandoffTable, E> {
                Ok(HandoffTable { agent: agent.into(), ..HandoffTable::default() })
            }

            fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<HandoffTable, A::Error> {
                HandoffTable::deserialize(MapAccessDeserializer::new(table))
            }
        }
        deserializer.deserialize_any(Visitor).map(Self)
    }
}

impl JsonSchema for HandoffEntry {
    fn schema_name() -> Cow<'static, str> {
        "HandoffEntry".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        let name = json_schema!({ "description": "An agent's name.", "type": "string" });
        json_schema!({ "anyOf": [name, generator.subschema_for::<HandoffTable>()] })
    }
}
