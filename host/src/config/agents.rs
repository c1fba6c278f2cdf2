//! `[agents.NAME]` tables.

use std::borrow::Cow;
use std::num::NonZeroU32;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

use super::Config;
use super::stages::StageLists;
use crate::model::{Settings, ToolChoice};
use crate::{Schema, Template};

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
    /// Only what bears on a call of its sandboxed tools.
    pub fn tools_alone(&self, config: &Config) -> Self {
        let sandboxed = self.tools.iter().filter(|entry| config.split_mcp_tool(entry).is_none());
        Self {
            tools: sandboxed.cloned().collect(),
            hooks: self.hooks.clone(),
            guardrails: self.guardrails.around_tools(),
            ..Self::default()
        }
    }

    pub fn settings(&self) -> Settings {
        let Self { temperature, top_p, max_tokens, .. } = *self;
        Settings {
            temperature,
            top_p,
            max_tokens,
            tool_choice: self.tool_choice.clone(),
            extra_body: self.extra_body.clone(),
        }
    }

    /// The other agents that this one names, each with the key that it stands under.
    pub fn other_agents(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let tools = self.agent_tools.iter().map(|name| ("agent_tools", name.as_str()));
        tools.chain(self.handoffs.iter().map(|entry| ("handoffs", entry.0.agent.as_str())))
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
