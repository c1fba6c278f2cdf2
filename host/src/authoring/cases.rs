//! The format of a test cases file, and comparing an outcome with what a case expects.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::guard::Stage;
use crate::{Context, HookEvent};

/// The name of a project's cases, unless another is given.
pub const CASES_FILE: &str = "cases.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cases {
    pub plugin: String,
    #[serde(rename = "case")]
    pub list: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub text: Option<String>,
    pub stage: Option<Stage>,
    pub tool: Option<String>,
    pub arguments: Option<Map<String, Value>>,
    pub event: Option<Event>,
    #[serde(default)]
    pub agent: String,
    #[serde(default)]
    pub context: Map<String, Value>,
    #[serde(default)]
    pub expect: Expectation,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Event {
    AgentStart {},
    AgentEnd {},
    ToolStart { tool: String },
    ToolEnd { tool: String, succeeded: bool },
    Handoff { target: String, arguments: Option<Value> },
}

impl Event {
    /// The arguments of a handoff as JSON, for [`as_heard`](Self::as_heard) to borrow.
    pub fn arguments(&self) -> String {
        match self {
            Self::Handoff { arguments: Some(arguments), .. } => arguments.to_string(),
            _ => "{}".into(),
        }
    }

    pub fn as_heard<'a>(&'a self, arguments: &'a str) -> HookEvent<'a> {
        let call_id = "call_1";
        match self {
            Self::AgentStart {} => HookEvent::AgentStart,
            Self::AgentEnd {} => HookEvent::AgentEnd,
            Self::ToolStart { tool } => HookEvent::ToolStart { tool, call_id },
            Self::ToolEnd { tool, succeeded } => {
                HookEvent::ToolEnd { tool, call_id, succeeded: *succeeded }
            }
            Self::Handoff { target, .. } => HookEvent::Handoff { target, arguments },
        }
    }
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Allow,
    Redact,
    Reject,
    Tripwire,
    /// A tool returned a result, or a hook returned.
    Ok,
    /// A tool told the model of an error.
    Error,
    /// The plugin gave no answer.
    Failed,
}

impl Ending {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

pub struct Outcome {
    pub ending: Ending,
    /// The text after the guardrail, a tool's result, or the message that replaces either.
    pub text: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expectation {
    action: Option<Ending>,
    text: Option<String>,
    contains: Option<String>,
    json: Option<Value>,
    info: Option<Value>,
    context: Map<String, Value>,
}

impl Expectation {
    /// Each way in which what happened is not what was expected.
    pub fn faults(
        &self,
        outcome: &Outcome,
        info: Option<&Value>,
        context: &Context,
    ) -> Vec<String> {
        let Outcome { ending, text } = outcome;
        let mut faults = Vec::new();
        match self.action {
            Some(action) if action != *ending => {
                faults.push(format!("expected {}, got {}: {text:?}", action.name(), ending.name()));
            }
            None if matches!(ending, Ending::Error | Ending::Failed) => return vec![text.clone()],
            _ => {}
        }
        if let Some(piece) = self.contains.as_ref().filter(|piece| !text.contains(*piece)) {
            faults.push(format!("expected {piece:?} in {text:?}"));
        }
        let mut compare = |what: &str, expected: Option<&Value>, actual: &Value| {
            if let Some(expected) = expected.filter(|expected| *expected != actual) {
                faults.push(format!("expected {what} {expected}, got {actual}"));
            }
        };
        let as_text = Value::from(&**text);
        compare("the text", self.text.as_deref().map(Value::from).as_ref(), &as_text);
        compare("the JSON", self.json.as_ref(), &serde_json::from_str(text).unwrap_or(as_text));
        compare("the info", self.info.as_ref(), info.unwrap_or(&Value::Null));
        for (key, expected) in &self.context {
            let actual = context.get(key).ok().flatten().unwrap_or_default();
            compare(&format!("the context's `{key}` to be"), Some(expected), &actual);
        }
        faults
    }
}
