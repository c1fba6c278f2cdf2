//! One model call, with its text let out through the output guardrails.

use std::num::NonZeroU32;

use serde_json::{Value, json};

use super::active::ActiveAgent;
use super::state::{FinalOutput, RunState, Step, Turn};
use super::tool_caller::ToolCaller;
use super::{Agent, Cause, Event};
use crate::guard::{Format, OutputStream, Stage};
use crate::model::{ChunkReader, Chunks, ModelError, Reply, Request, ToolChoice, asking_for};
use crate::privacy::Origin;
use crate::{Call, Conversation, HookEvent, Schema};

/// Some servers answer a forced tool choice with prose, for as long as they are let.
const FORCED_CALL_TOKENS: NonZeroU32 = NonZeroU32::new(4096).unwrap();

/// Why a turn has no reply to go on with.
enum NoReply {
    Stopped(Cause),
    /// The model ignored the schema, which it had been given only in words.
    IgnoredSchema,
    /// A racing guardrail had an earlier message left out, and this is the conversation without it.
    LeftOut(Conversation),
}

impl<E: Into<Cause>> From<E> for NoReply {
    fn from(cause: E) -> Self {
        Self::Stopped(cause.into())
    }
}

impl ActiveAgent<'_> {
    pub async fn call_model(&self, state: &mut RunState, turn: Turn) -> Result<Step, Cause> {
        if state.max_turns.is_some_and(|most| state.turns >= most) {
            return Err(Cause::MaxTurns(state.turns));
        }
        state.turns += 1;
        let (session, call) = (&self.run.session, self.call(state));
        let reply = match self.reply(state, &call, turn).await {
            Ok(reply) => reply,
            Err(NoReply::IgnoredSchema) => {
                state.insists_on_schema = true;
                return Ok(Step::CallModel(Turn::Later));
            }
            Err(NoReply::LeftOut(conversation)) => {
                let first = conversation.len() - state.new_messages.unsaved.len();
                state.new_messages.unsaved = conversation[first..].to_vec();
                (state.conversation, state.turns) = (conversation, state.turns - 1);
                return Ok(Step::CallModel(Turn::First));
            }
            Err(NoReply::Stopped(cause @ Cause::OutputBlocked { .. })) => {
                return session.save(&mut state.new_messages, []).await.and(Err(cause));
            }
            Err(NoReply::Stopped(cause)) => return Err(cause),
        };
        if !reply.message.tool_calls.is_empty() {
            return Ok(Step::RunCalls(reply.message));
        }
        let output = FinalOutput {
            text: reply.message.content.clone(),
            structured: self.agent.output_schema.is_some(),
            truncated: reply.truncated,
        };
        session.save(&mut state.new_messages, [reply.message]).await?;
        self.tool_caller(&call).notify(HookEvent::AgentEnd).await?;
        Ok(Step::Done(output))
    }

    /// Calls the model, and returns its reply with the text as it was cleared.
    async fn reply(&self, state: &RunState, call: &Call, turn: Turn) -> Result<Reply, NoReply> {
        let (agent, caller) = (self.agent, self.tool_caller(call));
        let race = match turn {
            Turn::Racing(first) => {
                Some((self.racing_guards(), first)).filter(|(guards, _)| !guards.is_empty())
            }
            Turn::First | Turn::Later => None,
        };
        if race.is_none() && turn != Turn::Later {
            self.announce(&caller).await?;
        }

        let mut instructions = self.instructions(call).await?;
        let mut tools = &self.toolbox.definitions[..];
        // Many servers drop tool calls beside a schema, so it is first asked for in words.
        let insists_on_schema = state.insists_on_schema || tools.is_empty();
        match &agent.output_schema {
            Some(_) if insists_on_schema => tools = &[],
            Some(schema) => instructions = asking_for(schema, &instructions),
            None => {}
        }
        let mut settings = state.settings.or(&agent.settings);
        settings.tool_choice.take_if(|choice| state.has_called && choice.forces_a_call());
        let must_call = !tools.is_empty()
            && settings.tool_choice.as_ref().is_some_and(ToolChoice::forces_a_call);
        settings.max_tokens = settings.max_tokens.or(must_call.then_some(FORCED_CALL_TOKENS));
        let request = Request {
            agent: &agent.name,
            instructions: &instructions,
            messages: &Vec::from_iter(agent.examples.iter().chain(call.conversation())),
            tools,
            output_schema: agent.output_schema.as_ref().filter(|_| insists_on_schema),
            settings: &settings,
        };

        let (pipeline, guards) = (&self.run.request.pipeline, self.guards(Stage::Output));
        let check = || pipeline.check(Stage::Output, Origin::New, call);
        let mut output = OutputStream::new(check(), &guards);
        let mut generation = self.run.request.generation(&*agent.model);
        let (chunks, reader) = self.run.events.as_ref().map(|_| Chunks::channel()).unzip();
        let generating = async {
            let outcome = generation.span.scope(agent.model.respond(&request, chunks)).await;
            generation.span.stop_clock();
            generation.usage = outcome.as_ref().map(|reply| reply.usage).unwrap_or_default();
            // The model's failure waits for the race, whose verdict says more.
            Ok(outcome.map_err(|error| generation.failed(error)))
        };
        let showing = async {
            if let Some((guards, first)) = race {
                if let Some(conversation) = self.race(state, &guards, first).await? {
                    return Err(NoReply::LeftOut(conversation));
                }
                self.announce(&caller).await?;
            }
            // A structured output can only be judged whole.
            if let Some(reader) = reader.filter(|_| agent.output_schema.is_none()) {
                show(&caller, reader, &mut output).await?;
            }
            Ok(())
        };
        let (reply, ()) = tokio::try_join!(biased; generating, showing)?;
        let span = &mut generation.span;
        span.record_text(
            "input",
            || json!({ "instructions": instructions, "messages": request.messages }),
        );

        let mut reply =
            usable(reply?, agent, must_call).inspect_err(|cause| span.fail(cause.summary()))?;
        let written = std::mem::take(&mut reply.message.content);
        let is_final = reply.message.tool_calls.is_empty();
        reply.message.content = match &agent.output_schema {
            Some(schema) if is_final => {
                let json = fitting(&written, schema).map_err(|fault| match insists_on_schema {
                    true => Cause::InvalidOutput(format!("the answer of `{}` {fault}", agent.name))
                        .into(),
                    false => NoReply::IgnoredSchema,
                })?;
                let cleared = check().text(&guards, json, Format::Json).await;
                let text = cleared.map_err(|stop| Cause::at_output(stop, json))?.text;
                emit_text(&caller, &text).await;
                text
            }
            _ if is_final || !written.is_empty() => {
                let rest = output
                    .finish(&written)
                    .await
                    .map_err(|stop| Cause::at_output(stop, &written))?;
                emit_text(&caller, rest).await;
                output.into_text()
            }
            _ => written,
        };
        caller.emit(|| Event::MessageEnd).await;
        span.record_text("output", || reply.message.content.as_str().into());
        Ok(reply)
    }

    async fn announce(&self, caller: &ToolCaller<'_>) -> Result<(), Cause> {
        caller.emit(|| Event::AgentStart(self.agent.name.to_string())).await;
        caller.notify(HookEvent::AgentStart).await
    }

    /// The system prompt, with the context values in it as the confidential input guards clear them.
    async fn instructions(&self, call: &Call) -> Result<String, Cause> {
        let prompt = self.agent.instructions.fill(call.context()).map_err(|error| {
            let agent = &self.agent.name;
            Cause::Instructions(format!(
                "the instructions of `{agent}` do not fit the context: {error:#}"
            ))
        })?;
        let guards = &self.nested.model_guards;
        if guards.is_empty() || prompt.printed.is_empty() {
            return Ok(prompt.text);
        }
        if self.cleared_prompt.lock().0 != prompt {
            let check = self.run.request.pipeline.check(Stage::Input, Origin::New, call);
            let cleared = check.instructions(guards, &prompt).await?;
            *self.cleared_prompt.lock() = (prompt, cleared);
        }
        Ok(self.cleared_prompt.lock().1.clone())
    }
}

/// Shows the model's text as it is settled. What arrives during a check goes into the next.
async fn show(
    caller: &ToolCaller<'_>,
    mut chunks: ChunkReader,
    output: &mut OutputStream,
) -> Result<(), Cause> {
    while let Some(text) = chunks.recv().await {
        output.push(&text);
        match output.settle().await {
            Ok(settled) => emit_text(caller, settled).await,
            Err(stop) => return Err(Cause::at_output(stop, output.written())),
        }
    }
    Ok(())
}

async fn emit_text(caller: &ToolCaller<'_>, text: &str) {
    if !text.is_empty() {
        caller.emit(|| Event::Text(text.into())).await;
    }
}

/// Refuses a reply that must not be acted on.
fn usable(reply: Reply, agent: &Agent, must_call: bool) -> Result<Reply, Cause> {
    const CUT_OFF: &str = "the reply reached the token cap before its end; raise `max_tokens`";
    let has_calls = !reply.message.tool_calls.is_empty();
    match (reply.truncated, has_calls) {
        (true, true) => Err(ModelError::new(CUT_OFF).into()),
        (_, false) if must_call => {
            Err(ModelError::new("the model called no tool, though `tool_choice` requires one")
                .into())
        }
        (true, false) if agent.output_schema.is_some() => Err(Cause::InvalidOutput(CUT_OFF.into())),
        _ => Ok(reply),
    }
}

/// The JSON of an answer that fits `schema`. The fault quotes nothing of it, as it is unchecked.
fn fitting<'a>(answer: &'a str, schema: &Schema) -> Result<&'a str, String> {
    // A model that was asked in words tends to answer in Markdown.
    let fenced = answer.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let json = fenced.map_or(answer, |inside| inside.strip_prefix("json").unwrap_or(inside)).trim();
    let value: Value =
        serde_json::from_str(json).map_err(|error| format!("is not JSON: {error}"))?;
    schema.check(&value).map_err(|fault| format!("does not fit its schema: {fault}"))?;
    Ok(json)
}
