//! The ids and names of tool calls, which are stored and sent on like any text.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use super::active::ActiveAgent;
use super::names::{assign_ids, new_id};
use super::state::RunState;
use crate::guard::{Guard, Stage, combined};
use crate::privacy::Origin;
use crate::{Call, ToolCall};

/// Stands for the name of a tool that does not exist, or that held a finding.
pub const UNKNOWN_TOOL: &str = "unknown";

impl ActiveAgent<'_> {
    /// Gives a reply's calls ids that are legal, new to the conversation, and hold no finding.
    pub async fn clear_call_ids(&self, call: &Call, calls: &mut [ToolCall]) {
        assign_ids(calls, call.conversation());
        let ids = calls.iter().map(|call| &call.id).filter(|id| !is_serial(id));
        let ids = IndexSet::from_iter(ids.cloned());
        if ids.is_empty() {
            return;
        }
        let staged = Stage::ALL.map(|stage| self.guards(stage));
        let guards = combined(staged.iter().chain([&self.nested.model_guards]).map(Vec::as_slice));
        let found = self.with_findings(Stage::Output, Origin::New, call, &guards, ids).await;
        calls
            .iter_mut()
            .filter(|call| found.contains(&call.id))
            .for_each(|call| call.id = new_id());
    }

    /// Replaces the ids and tool names that hold a finding in the messages that a run starts from.
    pub async fn clear_given_calls(&self, state: &mut RunState) {
        let calls = || state.conversation.iter().flat_map(|message| &message.tool_calls);
        let answered =
            state.conversation.iter().filter_map(|message| message.tool_call_id.as_ref());
        let ids = calls().map(|call| &call.id).chain(answered).filter(|id| !is_serial(id));
        let tools = calls().map(|call| &call.name).filter(|name| self.toolbox.find(name).is_none());
        let names = IndexSet::from_iter(ids.chain(tools).cloned());
        if names.is_empty() {
            return;
        }
        let call = Call { conversation: Arc::default(), ..self.call(state) };
        let guards = &self.nested.model_guards;
        let found = self.with_findings(Stage::Input, self.run.origin, &call, guards, names).await;
        let new_ids = HashMap::<_, _>::from_iter(found.into_iter().map(|name| (name, new_id())));
        for message in Arc::make_mut(&mut state.conversation) {
            for call in
                message.tool_calls.iter_mut().filter(|call| new_ids.contains_key(&call.name))
            {
                call.name = UNKNOWN_TOOL.into();
            }
            let ids = message.tool_calls.iter_mut().map(|call| &mut call.id);
            for id in ids.chain(&mut message.tool_call_id) {
                if let Some(new) = new_ids.get(id) {
                    id.clone_from(new);
                }
            }
        }
    }

    async fn with_findings(
        &self,
        stage: Stage,
        origin: Origin,
        call: &Call,
        guards: &[Guard],
        names: IndexSet<String>,
    ) -> HashSet<String> {
        let check = self.run.request.pipeline.check(stage, origin, call);
        check.names_to_replace(guards, names.into_iter().collect()).await
    }
}

/// Whether `id` is a short counter, or has the form that OpenAI, Anthropic or this host gives one.
/// No finder knows a secret of those forms, so they are not worth a sandbox.
fn is_serial(id: &str) -> bool {
    let Some(serial) = id.strip_prefix("call_").or(id.strip_prefix("toolu_")) else { return false };
    let mut bytes = serial.bytes();
    match serial.len() {
        ..=6 => bytes.all(|byte| byte.is_ascii_digit() || byte == b'_'),
        16 => {
            bytes.all(|byte| byte.is_ascii_hexdigit())
                && !serial.bytes().all(|byte| byte.is_ascii_digit())
        }
        24 => bytes.all(|byte| byte.is_ascii_alphanumeric()),
        _ => false,
    }
}
