//! One guarded call of an agent's tool, with its hooks. A model's calls and an MCP client's both go
//! through here.

use std::sync::atomic::Ordering;

use super::events::Events;
use super::request::NestedAgents;
use super::session_writer::SessionWriter;
use super::toolbox::{Entry, Toolbox};
use super::{Cause, Event};
use crate::guard::{Admission, Admitted, Guard, Guardrails, ToolGuard, ToolResult};
use crate::text::suggest;
use crate::{Call, HookEvent};

/// What a session keeps of a result that no guardrail cleared.
const WITHHELD: &str = "The tool ran, but a guardrail withheld its result.";

pub struct ToolCaller<'a> {
    pub nested: &'a NestedAgents,
    pub toolbox: &'a Toolbox,
    pub run_wide: &'a Guardrails,
    /// The confidential input guards, if a model of the request is to read the results.
    pub model_guards: &'a [Guard],
    pub call: &'a Call,
    pub events: Option<&'a Events>,
}

impl<'a> ToolCaller<'a> {
    /// The entry that the caller knows as `name`, with that name, or else what to tell the caller.
    pub fn find(&self, name: &str) -> Result<(&'a str, &'a Entry), String> {
        let unknown = || format!("there is no such tool; {}", suggest(name, self.toolbox.names()));
        self.toolbox.find(name).ok_or_else(unknown)
    }

    pub async fn admit(
        &self,
        (name, entry): (&'a str, &'a Entry),
        arguments: &str,
    ) -> Result<Admission<'a>, Cause> {
        let guard = ToolGuard {
            tool: &entry.tool,
            name,
            around: [self.run_wide, &self.toolbox.guardrails],
            model_guards: self.model_guards,
            call: self.call,
            pipeline: &self.nested.request.pipeline,
        };
        Ok(guard.admit(arguments).await?)
    }

    /// Runs a call, and has `save` put it in `session` with its result as soon as there is one.
    pub async fn run<Saving: Future<Output = Result<(), Cause>>>(
        &self,
        admitted: Admitted<'_>,
        call_id: &str,
        session: &SessionWriter,
        save: impl Fn(&str) -> Saving,
    ) -> Result<ToolResult, Cause> {
        let tool = &*admitted.name().to_owned();
        self.notify(HookEvent::ToolStart { tool, call_id }).await?;
        let arguments = &admitted.arguments;
        self.emit(|| Event::ToolCall {
            id: call_id.into(),
            name: tool.into(),
            arguments: arguments.clone(),
        })
        .await;

        self.nested.request.tool_calls.fetch_add(1, Ordering::Relaxed);
        // The call takes effect even if its result may not be read, and must not be made again.
        let mut unread = None;
        let ran =
            admitted.run(|| unread = session.save_if_cancelled(|| drop(save(WITHHELD)))).await;
        if let Some(unread) = unread {
            unread.dismiss();
        }
        save(ran.result.as_ref().map_or(WITHHELD, |result| &result.text)).await?;
        self.nested.check()?;
        let result = ran.result?;

        self.emit(|| Event::ToolResult {
            id: call_id.into(),
            name: tool.into(),
            output: result.text.clone(),
        })
        .await;
        self.notify(HookEvent::ToolEnd { tool, call_id, succeeded: ran.succeeded }).await?;
        Ok(result)
    }

    /// Tells the runner's hooks and the agent's.
    pub async fn notify(&self, event: HookEvent<'_>) -> Result<(), Cause> {
        for hooks in self.nested.request.runner.hooks().iter().chain(&self.toolbox.hooks) {
            let heard = hooks.on_event(event, self.call).await;
            self.nested.check()?;
            heard.map_err(|error| Cause::Hook(format!("{error:#}")))?;
        }
        Ok(())
    }

    /// Tells the reader of a streamed run.
    pub async fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(events) = self.events {
            events.send(event()).await;
        }
    }
}
