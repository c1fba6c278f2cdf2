//! A request that names an agent. Only its conversation is taken: the rest is the operator's to set.

use futures::StreamExt;
use serde_json::{Map, Value};

use super::failure::Failure;
use super::protocol::{Protocol, is_set, place_of};
use super::reply_encoder::{Ending, ReplyEncoder};
use super::request_limits::Job;
use super::sse_writer::SseWriter;
use crate::agent::Input;
use crate::guard::{MessageSource, Place};
use crate::{Event, Message, Role, Run, RunError, RunResult, Usage};

const OWN_TOOLS: &str =
    "an agent has its own tools, and takes no tools, calls or results from a client";

pub fn prepare(
    job: &Job,
    agent: &str,
    protocol: Protocol,
    body: Map<String, Value>,
) -> Result<Run, Failure> {
    let Job { deployment, caller, .. } = job;
    let input = conversation(protocol, body, deployment.config().server.trust_system_prompt)?;
    let run = deployment.runner().run_with(job.options(None), input).agent(agent);
    Ok(match &caller.session {
        Some(id) => run.session(deployment.served_targets().sessions.session(&caller.owner, id)),
        None => run,
    })
}

pub async fn whole(run: Run, answer: &ReplyEncoder) -> Result<Value, Failure> {
    let (text, ending, usage) = conclude(run.await)?;
    Ok(answer.whole(&text, ending, usage))
}

pub async fn stream(
    run: Run,
    mut answer: ReplyEncoder,
    writer: &mut SseWriter,
) -> Result<(), Failure> {
    let (mut events, mut in_message) = (run.stream(), false);
    while let Some(event) = events.next().await {
        match event {
            Event::Text(text) if std::mem::replace(&mut in_message, true) => {
                answer.write(writer, &text)
            }
            Event::Text(text) => answer.write_paragraph(writer, &text),
            Event::MessageEnd => in_message = false,
            Event::Done(outcome) => {
                let (text, ending, usage) = conclude(*outcome)?;
                if ending == Ending::Rejected {
                    answer.write_paragraph(writer, &text);
                }
                answer.end(writer, ending, usage);
            }
            _ => {}
        }
        writer.flush().await;
    }
    Ok(())
}

fn conclude(outcome: Result<RunResult, RunError>) -> Result<(String, Ending, Usage), Failure> {
    match outcome {
        Ok(result) => {
            let ending = if result.truncated { Ending::Truncated } else { Ending::Complete };
            Ok((result.output, ending, result.summary.usage))
        }
        Err(error) => {
            let usage = error.summary.usage;
            let failure = Failure::from(error);
            match failure.rejection() {
                Some(message) => Ok((message.into(), Ending::Rejected, usage)),
                None => Err(failure),
            }
        }
    }
}

fn conversation(
    protocol: Protocol,
    mut body: Map<String, Value>,
    trusts_system_prompt: bool,
) -> Result<Input, Failure> {
    if ["tools", "functions"].iter().any(|name| body.get(*name).is_some_and(is_set)) {
        return Err(Failure::invalid(OWN_TOOLS));
    }
    if body.get("n").and_then(Value::as_u64).is_some_and(|choices| choices != 1) {
        return Err(Failure::invalid("an agent gives one answer, so `n` must be 1"));
    }
    let field = protocol.conversation();
    let instructions =
        body.get("instructions").and_then(Value::as_str).filter(|text| !text.is_empty());
    let mut messages = Vec::from_iter(instructions.map(Message::user));
    let mut places = Vec::from_iter(instructions.map(|_| Place::Instructions));
    match (protocol, body.swap_remove(field)) {
        (Protocol::Responses, Some(Value::String(text))) => {
            messages.push(Message::user(text));
            places.push(Place::Message(0));
        }
        (_, Some(Value::Array(items))) => {
            for (index, item) in items.iter().enumerate() {
                messages.push(message(item)?);
                places.push(place_of(item, index));
            }
        }
        _ => return Err(Failure::invalid(format!("`{field}` must be a list of messages"))),
    }
    // A last message of the assistant's could hold the question, and only confidential guardrails
    // would read it.
    if messages.last().is_none_or(|last| last.role != Role::User) {
        return Err(Failure::invalid(format!("`{field}` must end with a message of the user's")));
    }
    let source = |(message, place): (&Message, Place)| MessageSource {
        place: Some(place),
        is_trusted: message.role != Role::User || trusts_system_prompt && place.is_system(),
    };
    Ok(Input { sources: messages.iter().zip(places).map(source).collect(), messages })
}

fn message(item: &Value) -> Result<Message, Failure> {
    let role = match item["role"].as_str() {
        _ if is_set(&item["tool_calls"]) => return Err(Failure::invalid(OWN_TOOLS)),
        Some("assistant") => Role::Assistant,
        // A client's system prompt gets a user's authority, and a user's guardrails.
        Some("user" | "system" | "developer") => Role::User,
        Some("tool" | "function") => return Err(Failure::invalid(OWN_TOOLS)),
        _ => {
            return Err(Failure::invalid(
                "an agent takes messages whose `role` is user, assistant, system or developer",
            ));
        }
    };
    let text_of = |part: &Value| match (part["type"].as_str(), part["text"].as_str()) {
        (Some("text" | "input_text" | "output_text"), Some(text)) => Ok(text.to_owned()),
        _ => Err(Failure::uncheckable("an agent takes only text parts")),
    };
    let content = match &item["content"] {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_of).collect::<Result<Vec<_>, _>>()?.join("\n"),
        _ => return Err(Failure::invalid("`content` must be a string or a list of parts")),
    };
    Ok(Message::new(role, content))
}
