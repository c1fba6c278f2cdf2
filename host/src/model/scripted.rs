//! A model of rules, for trying agents and guardrails at no cost.

use std::sync::Once;

use async_trait::async_trait;
use regex::Regex;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

use super::{Chunks, Model, ModelError, Reply, Request};
use crate::template::{Template, TemplateError};
use crate::{Message, Role, ToolCall};

/// Rules for a [`ScriptedModel`]. The first that fits answers. With none, the model echoes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    #[serde(default, rename = "rule")]
    rules: Vec<Rule>,
}

impl Script {
    /// The first rule that can never work: its index, the key at fault, and what is wrong.
    /// `unknown_agent` returns an error message for a name that is not an agent.
    pub(crate) fn fault(
        &self,
        unknown_agent: impl Fn(&str) -> Option<String>,
    ) -> Option<(usize, &'static str, String)> {
        self.rules.iter().enumerate().find_map(|(index, rule)| {
            let (key, fault) = match rule {
                Rule { call: None, arguments: Some(_), .. } => {
                    ("arguments", "a rule with `arguments` needs a tool to `call`".into())
                }
                Rule { call: None, say: None, .. } => {
                    ("say", "a rule needs something to `say` or a tool to `call`".into())
                }
                _ => ("agent", unknown_agent(rule.agent.as_ref()?)?),
            };
            Some((index, key, fault))
        })
    }
}

impl std::str::FromStr for Script {
    type Err = toml::de::Error;

    fn from_str(toml: &str) -> Result<Self, Self::Err> {
        toml::from_str(toml)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    agent: Option<String>,
    /// Matches when the last message is this tool's result. If unset, the rule reads the user's
    /// last message.
    after: Option<String>,
    #[serde(default, deserialize_with = "pattern")]
    when: Option<Regex>,
    say: Option<Shape>,
    call: Option<String>,
    arguments: Option<Shape>,
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map(Some).map_err(de::Error::custom)
}

/// JSON whose strings are templates.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
enum Shape {
    Text(Template),
    List(Vec<Shape>),
    Table(Vec<(String, Shape)>),
    Constant(Value),
}

impl TryFrom<Value> for Shape {
    type Error = TemplateError;

    fn try_from(value: Value) -> Result<Self, TemplateError> {
        let field = |(key, value)| Ok((key, Self::try_from(value)?));
        Ok(match value {
            Value::String(text) => Self::Text(Template::new(text)?),
            Value::Array(items) => {
                Self::List(items.into_iter().map(Self::try_from).collect::<Result<_, _>>()?)
            }
            Value::Object(fields) => {
                Self::Table(fields.into_iter().map(field).collect::<Result<_, TemplateError>>()?)
            }
            constant => Self::Constant(constant),
        })
    }
}

impl Shape {
    fn fill(&self, values: &Map<String, Value>) -> Result<Value, TemplateError> {
        match self {
            Self::Text(template) => template.render(values).map(Value::from),
            Self::List(items) => items.iter().map(|item| item.fill(values)).collect(),
            Self::Table(fields) => {
                fields.iter().map(|(key, field)| Ok((key, field.fill(values)?))).collect()
            }
            Self::Constant(value) => Ok(value.clone()),
        }
    }

    fn text(&self, values: &Map<String, Value>) -> Result<String, TemplateError> {
        self.fill(values).map(crate::message::arguments_text)
    }
}

impl Rule {
    /// The values that the rule's templates can use, or `None` if the rule does not match.
    fn fit(&self, agent: &str, after: Option<&str>, text: &str) -> Option<Map<String, Value>> {
        if self.agent.as_ref().is_some_and(|only| only != agent) || self.after.as_deref() != after {
            return None;
        }
        let mut values = Map::from_iter([("text".into(), text.into())]);
        values.extend(serde_json::from_str(text).ok().map(|json| ("json".into(), json)));
        if let Some(pattern) = &self.when {
            let captures = pattern.captures(text)?;
            let named = |name: &str| Some((name.into(), captures.name(name)?.as_str().into()));
            values.extend(pattern.capture_names().flatten().filter_map(named));
        }
        Some(values)
    }

    fn answer(&self, values: &Map<String, Value>) -> Result<Message, TemplateError> {
        let fill = |shape: &Option<Shape>| {
            shape.as_ref().map_or(Ok(String::new()), |shape| shape.text(values))
        };
        let mut message = Message::assistant(fill(&self.say)?);
        if let Some(name) = self.call.clone() {
            message.tool_calls.push(ToolCall {
                name,
                arguments: fill(&self.arguments)?,
                ..ToolCall::default()
            });
        }
        Ok(message)
    }
}

/// Answers by a [`Script`], and logs a warning that it does.
pub struct ScriptedModel {
    script: Script,
    notice: Once,
}

impl ScriptedModel {
    /// A model that follows `script`.
    pub fn new(script: Script) -> Self {
        Self { script, notice: Once::new() }
    }

    fn answer(&self, request: &Request) -> Result<Message, ModelError> {
        let (after, text) = situation(request);
        for (number, rule) in (1..).zip(&self.script.rules) {
            if let Some(values) = rule.fit(request.agent, after, text) {
                let fault =
                    |error| ModelError::new(format!("rule {number} of the script: {error}"));
                return rule.answer(&values).map_err(fault);
            }
        }
        if request.output_schema.is_some() {
            return Err(ModelError::new(format!(
                "no rule of the script answers for `{}`",
                request.agent
            )));
        }
        Ok(Message::assistant(match after {
            Some(tool) => format!("{tool} said: {text}"),
            None => format!("You said: {text}"),
        }))
    }
}

/// What the rules match against: the tool's name and result if a result came last, or else the
/// user's last message.
fn situation<'a>(request: &Request<'a>) -> (Option<&'a str>, &'a str) {
    let mut earlier = request.messages.iter().rev();
    let result = request.messages.last().and_then(|last| {
        let mut calls = earlier.clone().flat_map(|message| &message.tool_calls);
        let call = calls.find(|call| Some(&call.id) == last.tool_call_id.as_ref())?;
        let is_own = request.tools.iter().any(|tool| tool.name == call.name);
        (is_own || !call.name.starts_with("transfer_to_"))
            .then_some((Some(&*call.name), &*last.content))
    });
    result.unwrap_or_else(|| {
        (None, earlier.find(|message| message.role == Role::User).map_or("", |user| &user.content))
    })
}

#[async_trait]
impl Model for ScriptedModel {
    fn name(&self) -> &str {
        "scripted"
    }

    fn api(&self) -> &str {
        "scripted"
    }

    async fn respond(&self, request: &Request<'_>, _: Option<Chunks>) -> Result<Reply, ModelError> {
        self.notice.call_once(|| {
            tracing::warn!(
                "a scripted model is answering, by fixed rules. For a real one, set `api`, `base_url` \
                 and `name` in a [models.NAME] table, and pass `--model NAME`"
            );
        });
        self.answer(request).map(Reply::from)
    }
}
