//! Putting the texts of one exchange through the run-wide guardrails.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::texts::{Kind, Texts};
use super::{Fields, field};
use crate::guard::{
    Check, Decision, Enforcement, Guard, Ledger, OutputStream, Stage, Stop, combined,
};
use crate::json::items;
use crate::model::ModelError;
use crate::server::failure::Failure;
use crate::server::protocol::Protocol;
use crate::server::request_limits::Job;
use crate::{Call, Message, Role, ToolCall};

/// The request's fields that a response of the Responses API repeats.
const REPEATED: [&str; 11] = [
    "instructions",
    "tools",
    "tool_choice",
    "text",
    "reasoning",
    "metadata",
    "user",
    "safety_identifier",
    "prompt_cache_key",
    "prompt_cache_retention",
    "include",
];

/// A text of the model's, after its stage and its tool.
type Written = (Stage, Option<String>, String);

pub struct GuardedExchange<'a> {
    job: &'a Job,
    protocol: Protocol,
    call: Call,
    ledger: Arc<Ledger>,
    /// What stands in a reply for the fields of these names: the request's own, as it was cleared.
    ours: Fields,
    declared_tools: HashSet<String>,
    /// The answer is to be JSON, in which an escape could hide a value.
    expects_json: bool,
    /// What became of each text. A Responses stream repeats them all.
    cleared: Option<HashMap<Written, String>>,
    /// What became of each id and name.
    masked: HashMap<(Stage, String), String>,
}

/// A streamed text on its way out.
pub enum StreamedText {
    Settling(Box<OutputStream>),
    /// JSON is judged whole.
    Held(String),
}

impl StreamedText {
    pub fn push(&mut self, piece: &str) {
        match self {
            Self::Settling(release) => release.push(piece),
            Self::Held(text) => text.push_str(piece),
        }
    }

    /// The text that may now be sent.
    pub async fn settle(&mut self) -> Result<&str, Stop> {
        match self {
            Self::Settling(release) => release.settle().await,
            Self::Held(_) => Ok(""),
        }
    }
}

impl<'a> GuardedExchange<'a> {
    pub fn new(job: &'a Job, protocol: Protocol, exposed_name: Value) -> Self {
        let metrics = job.metrics.clone();
        let ledger = Ledger::reporting_to(move |report| metrics.count_verdict(report));
        let (call, ledger) =
            job.deployment.runner().outside_a_run(job.caller.context.clone(), ledger);
        Self {
            job,
            protocol,
            call,
            ledger,
            ours: Fields::from_iter([("model".into(), exposed_name)]),
            declared_tools: HashSet::new(),
            expects_json: false,
            cleared: None,
            masked: HashMap::new(),
        }
    }

    /// Checks a text once, however often the reply holds it.
    pub fn expect_repeats(&mut self) {
        self.cleared.get_or_insert_default();
    }

    pub fn model(&self) -> &Value {
        field(&self.ours, "model")
    }

    /// The request's messages, once they are cleared.
    pub fn conversation(&self) -> &[Message] {
        self.call.conversation()
    }

    fn check(&self, stage: Stage, tool: Option<String>) -> (Check, Vec<Guard>) {
        let check = Check { tool, ..Check::new(stage, &self.call, &self.ledger) };
        (check, combined(stage, [self.job.deployment.runner().guardrails()]))
    }

    /// Tool results are checked as a run would have when they came, and then all of it as input.
    /// The client wrote every role and field, so every input guardrail reads them all.
    pub async fn clear_request(&mut self, request: &mut Fields) -> Result<(), Failure> {
        let mut texts = Texts::of_request(self.protocol, request);
        texts.known.iter().for_each(|(_, text)| self.ledger.reserve_placeholders(text));
        // First, since these copies go into reports, and to guardrails that have a way out.
        self.mask_names(Stage::Input, texts.tool_names()).await?;
        for (kind, text) in &mut texts.known {
            if let Kind::Result(tool) = kind {
                self.clear_result(tool, text).await?;
            }
        }

        let (mut check, guards) = self.check(Stage::Input, None);
        check.call.conversation =
            Arc::new(texts.known.iter().map(|(kind, text)| message(kind, text)).collect());
        let (conversation, others) =
            check.messages_beside(&guards, &texts.others_as_json()).await?;
        check.gate.open();
        for ((_, text), message) in texts.known.iter_mut().zip(conversation.iter()) {
            text.clone_from(
                message.tool_calls.first().map_or(&message.content, |call| &call.arguments),
            );
        }
        if let Some(others) = others {
            texts.set_others(&others);
        }
        self.call.conversation = conversation;
        Ok(())
    }

    async fn clear_result(&self, tool: &Option<String>, text: &mut String) -> Result<(), Stop> {
        let (check, guards) = self.check(Stage::ToolOutput, tool.clone());
        // Within one check, a later group copies all that was redacted so far. Over a request's
        // many results that would be quadratic.
        let (first, later): (Vec<_>, _) = guards.into_iter().partition(Guard::runs_first);
        for guards in [first, later].iter().filter(|guards| !guards.is_empty()) {
            match check.decoded(guards, text).await {
                Ok(cleared) => *text = cleared.text,
                Err(Stop::Blocked(report)) if report.action == Decision::Reject => {
                    *text = report.message.unwrap_or_default();
                    break;
                }
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    /// Redacts what the finders see in strings that are no prose. A random id can match a pattern
    /// by chance, so a finding blocks nothing, whatever the operator's `action`.
    async fn mask_names(&mut self, stage: Stage, names: Vec<&mut String>) -> Result<(), Stop> {
        if names.is_empty() {
            return Ok(());
        }
        let (check, guards) = self.check(stage, None);
        let finders = guards.into_iter().filter(|guard| guard.runs_first() && !guard.is_monitor());
        let finders = Vec::from_iter(finders.map(|guard| guard.action(Enforcement::Redact)));
        let keys = names.iter().map(|name| (stage, name.to_string()));
        let new: IndexSet<_> = keys.filter(|key| !self.masked.contains_key(key)).collect();
        if !(new.is_empty() || finders.is_empty()) {
            let list = Value::from_iter(new.iter().map(|(_, name)| name.as_str())).to_string();
            let cleared = check.decoded(&finders, &list).await?.text;
            let cleared: Vec<String> =
                serde_json::from_str(&cleared).expect("redaction keeps a list of strings one");
            self.masked.extend(new.into_iter().zip(cleared));
        }
        for name in names {
            if let Some(masked) = self.masked.get(&(stage, name.clone())) {
                name.clone_from(masked);
            }
        }
        Ok(())
    }

    /// Keeps what the reply's checks need of the cleared request.
    pub fn remember(&mut self, request: Fields) {
        let tools =
            ["tools", "functions"].into_iter().flat_map(|name| items(field(&request, name)));
        let names = tools
            .flat_map(|tool| [&tool["name"], &tool["function"]["name"], &tool["custom"]["name"]]);
        self.declared_tools = names.filter_map(Value::as_str).map(Into::into).collect();
        let formats = [field(&request, "response_format"), &field(&request, "text")["format"]];
        self.expects_json = formats
            .iter()
            .any(|format| format["type"].as_str().is_some_and(|kind| kind.starts_with("json")));
        if self.protocol == Protocol::Responses {
            self.ours
                .extend(request.into_iter().filter(|(name, _)| REPEATED.contains(&name.as_str())));
        }
    }

    /// Clears a completion or a response.
    pub async fn clear_reply(&mut self, reply: &mut Fields) -> Result<(), Failure> {
        for (name, value) in reply.iter_mut() {
            if let Some(ours) = self.ours.get(name) {
                value.clone_from(ours);
            }
        }
        let texts = Texts::of_reply(reply, &|name| self.ours.contains_key(name));
        self.clear_texts(texts).await
    }

    /// Clears an event of a Responses stream.
    pub async fn clear_event(&mut self, event: &mut Fields) -> Result<(), Failure> {
        let mut has_response = false;
        if let Some(Value::Object(response)) = event.get_mut("response") {
            self.clear_reply(response).await?;
            has_response = true;
        }
        let texts = Texts::of_reply(event, &|name| has_response && name == "response");
        self.clear_texts(texts).await
    }

    async fn clear_texts(&mut self, mut texts: Texts<'_>) -> Result<(), Failure> {
        self.mask_names(Stage::Output, std::mem::take(&mut texts.opaque)).await?;
        let is_declared = |tool: &str| self.declared_tools.contains(tool);
        texts
            .others
            .retain(|(name, value)| *name != "name" || !value.as_str().is_some_and(is_declared));
        // First, since a tool's name that the model made up goes into the reports on its call.
        let (others, mut names_are_clear) = (texts.others_as_json(), true);
        if !others.is_empty() {
            let (check, guards) = self.check(Stage::Output, None);
            let cleared = check.decoded(&guards, &others).await?;
            if !cleared.redactions.is_empty() {
                texts.set_others(&cleared.text);
                names_are_clear = false;
            }
        }
        for (kind, text) in texts.known {
            match kind {
                Kind::Arguments(tool) => {
                    let tool =
                        tool.filter(|tool| names_are_clear || self.declared_tools.contains(tool));
                    self.clear_text(Stage::ToolInput, tool, text).await?;
                }
                _ if text.is_empty() => {}
                _ => self.clear_text(Stage::Output, None, text).await?,
            }
        }
        Ok(())
    }

    async fn clear_text(
        &mut self,
        stage: Stage,
        tool: Option<String>,
        text: &mut String,
    ) -> Result<(), Failure> {
        let (check, guards) = self.check(stage, tool.clone());
        if guards.is_empty() {
            return Ok(());
        }
        let key = (stage, tool, std::mem::take(text));
        if let Some(known) = self.cleared.as_ref().and_then(|cleared| cleared.get(&key)) {
            text.clone_from(known);
            return Ok(());
        }
        let written = &key.2;
        let is_json = stage == Stage::ToolInput || self.expects_json;
        if is_json && hides_escapes(written) && !guards.iter().all(Guard::is_monitor) {
            let fault = "the model wrote broken JSON with escapes, which no guardrail can read";
            return Err(ModelError::new(fault).into());
        }
        let cleared = match is_json {
            true => check.decoded(&guards, written).await?,
            false => check.plain(&guards, written).await?,
        };
        *text = cleared.text;
        if let Some(cleared) = &mut self.cleared {
            cleared.insert(key, text.clone());
        }
        Ok(())
    }

    pub fn flow(&self) -> StreamedText {
        let (check, guards) = self.check(Stage::Output, None);
        match self.expects_json && !guards.iter().all(Guard::is_monitor) {
            true => StreamedText::Held(String::new()),
            false => StreamedText::Settling(Box::new(OutputStream::new(check, &guards))),
        }
    }

    /// Ends a streamed text, and returns the rest to send.
    pub async fn finish(&mut self, flow: StreamedText) -> Result<String, Failure> {
        match flow {
            StreamedText::Held(mut text) => {
                self.clear_text(Stage::Output, None, &mut text).await.map(|()| text)
            }
            StreamedText::Settling(mut release) => {
                let rest = release.finish("").await?.to_owned();
                if let Some(cleared) = &mut self.cleared {
                    let key = (Stage::Output, None, release.written().into());
                    cleared.insert(key, release.into_text());
                }
                Ok(rest)
            }
        }
    }
}

/// A text as guardrails find it in the conversation.
fn message(kind: &Kind, text: &str) -> Message {
    match kind {
        Kind::Said(role) => Message::new(*role, text),
        Kind::Result(_) => Message::new(Role::Tool, text),
        Kind::Arguments(tool) => {
            let name = tool.clone().unwrap_or_default();
            let call = ToolCall { name, arguments: text.into(), ..ToolCall::default() };
            Message { tool_calls: vec![call], ..Message::assistant("") }
        }
    }
}

/// Broken JSON is checked as it stands, while a client that mends it would decode its escapes.
fn hides_escapes(text: &str) -> bool {
    text.trim_start().starts_with('{')
        && text.contains('\\')
        && serde_json::from_str::<IgnoredAny>(text).is_err()
}
