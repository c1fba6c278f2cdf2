//! One model call, with its text let out through the output guardrails.

use std::num::NonZeroU32;

use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedReceiver};

use super::input::Race;
use super::turns::{ActiveAgent, Loop};
use super::{Agent, Cause, Event};
use crate::guard::{Check, Guard, OutputStream, Stage, combined};
use crate::model::{Chunks, ModelError, Reply, Request, Settings, ToolChoice, asking_for};
use crate::trace::{Gate, Span, SpanData};
use crate::{Schema, Usage};

/// Some servers answer a forced tool choice with prose, for as long as they are let.
const FORCED_CALL_TOKENS: NonZeroU32 = NonZeroU32::new(4096).unwrap();

impl Loop {
    /// Calls the model, and returns its reply with the text as it was cleared. `None` means that
    /// it answered without keeping to the schema, which it had been given only in words.
    ///
    /// An agent's first turn has an `opening`, before whose end nothing is shown.
    pub async fn turn(
        &self,
        active: ActiveAgent<'_>,
        settings: &Settings,
        insist_on_schema: bool,
        mut opening: Option<Race>,
    ) -> Result<Option<Reply>, Cause> {
        let agent = active.agent;
        if let Some(no_race) = opening.take_if(|race| race.is_empty()) {
            self.open(agent, no_race).await?;
        }
        let mut instructions = (agent.instructions)(self.call.context()).map_err(|error| {
            Cause::Instructions(format!(
                "the instructions of `{}` do not fit the context: {error:#}",
                agent.name
            ))
        })?;
        let mut tools = &active.toolbox.definitions[..];
        match &agent.output_schema {
            Some(_) if insist_on_schema => tools = &[],
            Some(schema) => instructions = asking_for(schema, &instructions),
            None => {}
        }
        let must_call = !tools.is_empty()
            && settings.tool_choice.as_ref().is_some_and(ToolChoice::forces_a_call);
        let request = Request {
            agent: &agent.name,
            instructions: &instructions,
            messages: &Vec::from_iter(agent.examples.iter().chain(self.call.conversation())),
            tools,
            output_schema: agent.output_schema.as_ref().filter(|_| insist_on_schema),
            settings: &Settings {
                max_tokens: settings.max_tokens.or(must_call.then_some(FORCED_CALL_TOKENS)),
                ..settings.clone()
            },
        };

        let guards = combined(Stage::Output, [&self.run_wide, &agent.guardrails]);
        let mut release = OutputStream::new(self.output_check(), &guards);
        let mut span = Span::start(SpanData::Generation {
            model: agent.model.name().into(),
            api: agent.model.api().into(),
            usage: Usage::default(),
        });
        let (sender, receiver) = mpsc::unbounded_channel();
        let generating =
            self.generate(agent, &request, self.events.is_some().then_some(sender), &mut span);
        let showing = async {
            if let Some(race) = opening {
                self.open(agent, race).await?;
            }
            // A structured output can only be judged whole.
            if agent.output_schema.is_none() {
                self.show(receiver, &mut release).await
            } else {
                Ok(())
            }
        };
        // The model's failure waits for the race, whose verdict says more.
        let (reply, ()) = tokio::try_join!(biased; async { Ok(generating.await) }, showing)?;
        span.record_text(
            "input",
            || json!({ "instructions": instructions, "messages": request.messages }),
        );

        let mut reply =
            usable(reply?, agent, must_call).inspect_err(|cause| span.fail(cause.summary()))?;
        let written = std::mem::take(&mut reply.message.content);
        let is_final = reply.message.tool_calls.is_empty();
        reply.message.content = match &agent.output_schema {
            Some(schema) if is_final => match fitting(&written, schema) {
                Ok(json) => self.release_structured(&guards, json).await?,
                Err(_) if !insist_on_schema => return Ok(None),
                Err(fault) => {
                    return Err(Cause::InvalidOutput(format!(
                        "the answer of `{}` {fault}",
                        agent.name
                    )));
                }
            },
            _ if is_final || !written.is_empty() => {
                let rest = release
                    .finish(&written)
                    .await
                    .map_err(|stop| Cause::at_output(stop, &written))?;
                self.emit_text(rest);
                release.into_text()
            }
            _ => written,
        };
        self.emit(|| Event::MessageEnd);
        span.record_text("output", || reply.message.content.as_str().into());
        Ok(Some(reply))
    }

    async fn generate(
        &self,
        agent: &Agent,
        request: &Request<'_>,
        chunks: Option<Chunks>,
        span: &mut Span,
    ) -> Result<Reply, ModelError> {
        // Never opened: a span that a model starts has seen its reply unchecked.
        let gate = Gate::closed();
        let outcome = span.gated_scope(&gate, agent.model.respond(request, chunks)).await;
        span.stop_clock();
        match &outcome {
            Ok(reply) => {
                *self.shared.usage.lock() += reply.usage;
                span.update(|data| {
                    if let SpanData::Generation { usage, .. } = data {
                        *usage = reply.usage;
                    }
                });
            }
            Err(error) => span.fail(&error.summary),
        }
        outcome
    }

    /// Shows the model's text as it is settled. What arrives during a check goes into the next.
    async fn show(
        &self,
        mut chunks: UnboundedReceiver<String>,
        release: &mut OutputStream,
    ) -> Result<(), Cause> {
        let mut arrived = Vec::new();
        while chunks.recv_many(&mut arrived, usize::MAX).await > 0 {
            arrived.drain(..).for_each(|chunk| release.push(&chunk));
            match release.settle().await {
                Ok(settled) => self.emit_text(settled),
                Err(stop) => return Err(Cause::at_output(stop, release.written())),
            }
        }
        Ok(())
    }

    async fn release_structured(&self, guards: &[Guard], json: &str) -> Result<String, Cause> {
        let cleared = self.output_check().decoded(guards, json).await;
        let text = cleared.map_err(|stop| Cause::at_output(stop, json))?.text;
        self.emit_text(&text);
        Ok(text)
    }

    fn output_check(&self) -> Check {
        Check::new(Stage::Output, &self.call, &self.shared.ledger)
    }

    fn emit_text(&self, text: &str) {
        if !text.is_empty() {
            self.emit(|| Event::Text(text.into()));
        }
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
