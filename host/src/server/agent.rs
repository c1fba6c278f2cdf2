//! A request that names an agent. Only its conversation is taken: the rest is the operator's to set.

use futures::StreamExt;
use serde_json::{Map, Value};

use super::failure::Failure;
use super::protocol::{Protocol, is_set};
use super::reply_encoder::{Ending, ReplyEncoder};
use super::request_limits::Job;
use super::sse_writer::SseWriter;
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
    let run = deployment.runner().run(conversation(protocol, body)?).agent(agent);
    let run = run.context(caller.context.clone()).trace(caller.trace.clone());
    Ok(match &caller.session {
        Some(id) => run.session(deployment.served_targets().sessions.session(&caller.owner, id)),
        None => run,
    })
}

pub async fn whole(job: &Job, run: Run, answer: &ReplyEncoder) -> Result<Value, Failure> {
    let outcome = run.await;
    let summary = outcome.as_ref().map_or_else(|error| &*error.summary, |result| &result.summary);
    summary.guardrails.iter().for_each(|report| job.metrics.count_verdict(report));
    let (text, ending, usage) = conclude(outcome)?;
    Ok(answer.whole(&text, ending, usage))
}

pub async fn stream(
    job: &Job,
    run: Run,
    mut answer: ReplyEncoder,
    sink: &mut SseWriter,
) -> Result<(), Failure> {
    let (mut events, mut in_message) = (run.stream(), false);
    while let Some(event) = events.next().await {
        match event {
            Event::Text(text) if std::mem::replace(&mut in_message, true) => {
                answer.write(sink, &text)
            }
            Event::Text(text) => answer.write_paragraph(sink, &text),
            Event::MessageEnd => in_message = false,
            Event::Guardrail(report) => job.metrics.count_verdict(&report),
            Event::Done(outcome) => {
                let (text, ending, usage) = conclude(*outcome)?;
                if ending == Ending::Rejected {
                    answer.write_paragraph(sink, &text);
                }
                answer.end(sink, ending, usage);
            }
            _ => {}
        }
        sink.flush().await;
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

fn conversation(protocol: Protocol, mut body: Map<String, Value>) -> Result<Vec<Message>, Failure> {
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
    match (protocol, body.swap_remove(field)) {
        (Protocol::Responses, Some(Value::String(text))) => messages.push(Message::user(text)),
        (_, Some(Value::Array(items))) => {
            for item in &items {
                messages.push(message(item)?);
            }
        }
        _ => return Err(Failure::invalid(format!("`{field}` must be a list of messages"))),
    }
    // Or the question could stand in the agent's own voice, which only confidential guardrails read.
    if messages.last().is_none_or(|last| last.role != Role::User) {
        return Err(Failure::invalid(format!("`{field}` must end with a message of the user's")));
    }
    Ok(messages)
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
