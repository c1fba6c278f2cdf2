//! Putting the texts of one exchange through the run-wide guardrails.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::request::ClientInput;
use super::texts::{Kind, Known, Texts};
use super::uncheckable::drop_media;
use super::{Fields, field};
use crate::agent::GuardedRequest;
use crate::guard::{Check, Format, Guard, OutputStream, Stage, Stop, combined};
use crate::json::items;
use crate::model::ModelError;
use crate::privacy::Origin;
use crate::server::failure::Failure;
use crate::server::protocol::Protocol;
use crate::{Call, Message};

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

/// Cache key for a checked text: stage, tool name, text.
type CacheKey = (Stage, Option<String>, String);

pub struct GuardedExchange<'a> {
    request: &'a GuardedRequest,
    protocol: Protocol,
    call: Call,
    /// What stands in a reply for the fields of these names: the request's own, as it was cleared.
    ours: Fields,
    declared_tools: HashSet<String>,
    /// The answer is to be JSON, in which an escape could hide a value.
    expects_json: bool,
    /// What became of each text. A Responses stream repeats them all.
    cleared: Option<HashMap<CacheKey, String>>,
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
            Self::Settling(output) => output.push(piece),
            Self::Held(text) => text.push_str(piece),
        }
    }

    /// The text that may now be sent.
    pub async fn settle(&mut self) -> Result<&str, Stop> {
        match self {
            Self::Settling(output) => output.settle().await,
            Self::Held(_) => Ok(""),
        }
    }
}

impl<'a> GuardedExchange<'a> {
    pub fn new(request: &'a Arc<GuardedRequest>, protocol: Protocol, exposed_name: Value) -> Self {
        Self {
            request,
            protocol,
            call: request.call(),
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

    fn check(&self, stage: Stage, origin: Origin) -> (Check, Vec<Guard>) {
        let check = self.request.pipeline.check(stage, origin, &self.call);
        (check, combined([self.request.guardrails().at(stage)]))
    }

    /// Tool results are checked as a run would have when they came, and then all of it as input.
    /// The client wrote every role and field, so every input guardrail reads them all.
    pub async fn clear_request(
        &mut self,
        request: &mut Fields,
        trusts_system_prompt: bool,
    ) -> Result<(), Stop> {
        let mut texts = Texts::of_request(self.protocol, request);
        let GuardedRequest { pipeline, left_out, .. } = self.request;
        pipeline.reserve_placeholders(texts.known.iter().map(|known| known.text.as_str()));
        // These copies go into reports and to guardrails with a way out, so they are masked first.
        self.mask_names(Stage::Input, Origin::Caller, texts.call_names()).await?;

        let mut client = ClientInput::new(&texts, trusts_system_prompt);
        if !client.results.is_empty() {
            let (check, guards) = self.check(Stage::ToolOutput, Origin::Caller);
            check.client_results(&guards, &mut client.input, &client.results, left_out).await?;
        }
        let (check, guards) = self.check(Stage::Input, Origin::Caller);
        check.input(&guards, &mut client.input, left_out).await?;
        client.write_back(&mut texts);
        self.call.conversation = client.input.messages;
        if let Some(Value::Array(items)) = request.get_mut(self.protocol.conversation()) {
            left_out.indices().into_iter().for_each(|index| drop_media(&mut items[index]));
        }
        Ok(())
    }

    /// Redacts ids and names, each once however often it stands.
    async fn mask_names(
        &mut self,
        stage: Stage,
        origin: Origin,
        names: Vec<&mut String>,
    ) -> Result<(), Stop> {
        let keys = names.iter().map(|name| (stage, name.to_string()));
        let new: IndexSet<_> = keys.filter(|key| !self.masked.contains_key(key)).collect();
        if !new.is_empty() {
            let (check, guards) = self.check(stage, origin);
            let cleared =
                check.names(&guards, new.iter().map(|(_, name)| name.clone()).collect()).await?;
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
        self.mask_names(Stage::Output, Origin::New, std::mem::take(&mut texts.opaque)).await?;
        let is_declared = |tool: &str| self.declared_tools.contains(tool);
        texts
            .others
            .0
            .retain(|(name, value)| *name != "name" || !value.as_str().is_some_and(is_declared));
        // These fields go first, since a tool name that the model made up goes into its call's reports.
        let (others, mut names_are_clear) = (texts.others.to_json(), true);
        if !others.is_empty() {
            let (check, guards) = self.check(Stage::Output, Origin::New);
            let cleared = check.text(&guards, &others, Format::Json).await?;
            if !cleared.redactions.is_empty() {
                texts.others.set(&cleared.text);
                names_are_clear = false;
            }
        }
        for Known { kind, text, .. } in texts.known {
            match kind {
                Kind::Arguments { tool, .. } => {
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
        let (check, guards) = self.check(stage, Origin::New);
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
        let format = if is_json { Format::Json } else { Format::Plain };
        *text = check.of_tool(key.1.clone()).text(&guards, written, format).await?.text;
        if let Some(cleared) = &mut self.cleared {
            cleared.insert(key, text.clone());
        }
        Ok(())
    }

    pub fn start_text(&self) -> StreamedText {
        let (check, guards) = self.check(Stage::Output, Origin::New);
        match self.expects_json && !guards.iter().all(Guard::is_monitor) {
            true => StreamedText::Held(String::new()),
            false => StreamedText::Settling(Box::new(OutputStream::new(check, &guards))),
        }
    }

    /// Ends a streamed text, and returns the rest to send.
    pub async fn finish(&mut self, streamed: StreamedText) -> Result<String, Failure> {
        match streamed {
            StreamedText::Held(mut text) => {
                self.clear_text(Stage::Output, None, &mut text).await.map(|()| text)
            }
            StreamedText::Settling(mut output) => {
                let rest = output.finish("").await?.to_owned();
                if let Some(cleared) = &mut self.cleared {
                    let key = (Stage::Output, None, output.written().into());
                    cleared.insert(key, output.into_text());
                }
                Ok(rest)
            }
        }
    }
}

/// Broken JSON is checked as it stands, while a client that mends it would decode its escapes.
fn hides_escapes(text: &str) -> bool {
    text.trim_start().starts_with('{')
        && text.contains('\\')
        && serde_json::from_str::<IgnoredAny>(text).is_err()
}
