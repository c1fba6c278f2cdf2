//! A plugin's exports as the host's own traits.

use std::sync::Arc;

use anyhow::{Context, ensure};
use async_trait::async_trait;

use super::Failure;
use super::bindings::{guardrail, hooks, tools};
use super::instance::Purpose;
use super::limits::MAX_VERDICT_BYTES;
use super::loaded::Loaded;
use crate::guard::{Action, Finding, Guardrail, Stage, Subject, Traits, Verdict};
use crate::tool::{Definition, Tool, ToolError};
use crate::{Call, HookEvent, Hooks};

pub struct WasmGuardrail {
    pub plugin: Arc<Loaded>,
    pub export: guardrail::GuestIndices,
}

#[async_trait]
impl Guardrail for WasmGuardrail {
    async fn check(&self, subject: &Subject, call: &Call) -> anyhow::Result<Verdict> {
        let stage = match subject.stage {
            Stage::Input => guardrail::Stage::Input,
            Stage::Output => guardrail::Stage::Output,
            Stage::ToolInput => guardrail::Stage::ToolInput,
            Stage::ToolOutput => guardrail::Stage::ToolOutput,
        };
        let (tool, text, partial) = (subject.tool.as_deref(), &*subject.text, subject.partial);
        let lowered = guardrail::Subject { stage, agent: call.agent(), tool, text, partial };

        let Loaded { invoker, code, .. } = &*self.plugin;
        let answer = invoker.call(code, Purpose::of(call, false), async |store, instance| {
            store.data_mut().call = Some(call.clone());
            store.data().usage.unchecked.get_or_init(|| subject.text.clone());
            store.data_mut().payload = subject.payload.clone();
            store.set_hostcall_fuel(store.hostcall_fuel().max(MAX_VERDICT_BYTES));
            self.export.load(&mut *store, &instance)?.call_check(store, lowered).await
        });
        lift(answer.await.in_hosts_words()?, text, invoker.permissions.limits.reply)
    }

    fn traits(&self) -> Traits {
        self.plugin.declarations.traits
    }

    fn digest(&self) -> Option<&str> {
        Some(&self.plugin.digest)
    }
}

fn lift(verdict: guardrail::Verdict, text: &str, reply_limit: u64) -> anyhow::Result<Verdict> {
    let locate = |finding: guardrail::Finding| {
        let range = finding.start as usize..finding.start as usize + finding.text.len();
        let is_there = text.get(range.clone()) == Some(&*finding.text);
        ensure!(
            is_there,
            "a finding's text does not stand at its offset, which counts UTF-8 bytes"
        );
        Ok(Finding { range, label: finding.label })
    };
    let mut kept = verdict.info.as_ref().map_or(0, String::len);
    let action = match verdict.action {
        guardrail::Action::Allow => Action::Allow,
        guardrail::Action::Redact(findings) => {
            Action::Redact(findings.into_iter().map(locate).collect::<Result<_, _>>()?)
        }
        guardrail::Action::Reject(message) => {
            kept += message.len();
            Action::Reject(message)
        }
        guardrail::Action::Tripwire => Action::Tripwire,
    };
    ensure!(kept as u64 <= reply_limit, Failure::Reply(reply_limit));
    let info = verdict
        .info
        .map(|info| serde_json::from_str(&info).ok().context("its `info` is not JSON"))
        .transpose()?;
    Ok(Verdict { action, info, settled: verdict.settled as usize })
}

pub struct WasmTool {
    pub plugin: Arc<Loaded>,
    pub export: tools::GuestIndices,
    pub definition: Definition,
}

#[async_trait]
impl Tool for WasmTool {
    fn definition(&self) -> &Definition {
        &self.definition
    }

    async fn call(&self, arguments: &str, call: &Call) -> Result<String, ToolError> {
        let Loaded { invoker, code, .. } = &*self.plugin;
        let answer = invoker.call(code, Purpose::of(call, true), async |store, instance| {
            store.data_mut().call = Some(call.clone());
            if call.reveals {
                store.data().usage.unchecked.get_or_init(|| arguments.into());
            }
            self.export
                .load(&mut *store, &instance)?
                .call_call(store, &self.definition.name, &arguments.into())
                .await
        });
        let limit = invoker.permissions.limits.reply;
        let outcome = answer.await.outcome.and_then(|answer| {
            let (Ok(text) | Err(text)) = &answer;
            if text.len() as u64 > limit { Err(Failure::Reply(limit)) } else { Ok(answer) }
        });
        outcome
            .map_err(|failure| ToolError::Broke(failure.to_string()))?
            .map_err(ToolError::Reported)
    }
}

pub struct WasmHooks {
    pub plugin: Arc<Loaded>,
    pub export: hooks::GuestIndices,
}

#[async_trait]
impl Hooks for WasmHooks {
    async fn on_event(&self, event: HookEvent<'_>, call: &Call) -> anyhow::Result<()> {
        let agent = call.agent();
        let json;
        let event = match event {
            HookEvent::AgentStart => hooks::Event::AgentStart(agent),
            HookEvent::AgentEnd => hooks::Event::AgentEnd(agent),
            HookEvent::ToolStart { tool, call_id } => {
                hooks::Event::ToolStart(hooks::ToolCall { agent, tool, call_id })
            }
            HookEvent::ToolEnd { tool, call_id, succeeded } => {
                hooks::Event::ToolEnd(hooks::ToolEnd {
                    call: hooks::ToolCall { agent, tool, call_id },
                    succeeded,
                })
            }
            HookEvent::Handoff { target, arguments } => {
                json = arguments.to_owned();
                hooks::Event::Handoff(hooks::Handoff { source: agent, target, arguments: &json })
            }
        };
        let Loaded { invoker, code, .. } = &*self.plugin;
        let answer = invoker.call(code, Purpose::of(call, false), async |store, instance| {
            store.data_mut().call = Some(call.clone());
            self.export.load(&mut *store, &instance)?.call_on_event(store, event).await
        });
        answer
            .await
            .in_hosts_words()
            .with_context(|| format!("the plugin `{}`", invoker.permissions.name))
    }
}
