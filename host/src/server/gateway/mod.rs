//! A request that names a model. It passes through as it is, but for what the run-wide guardrails
//! do to its text and to the reply's.

mod chat_stream;
mod field_classes;
mod guarded_exchange;
mod relay;
mod request;
mod responses_stream;
mod texts;
mod uncheckable;

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::failure::Failure;
use super::protocol::Protocol;
use super::reply_encoder::{Ending, ReplyEncoder};
use super::request_limits::Job;
use super::sse_writer::SseWriter;
use crate::Usage;
use crate::agent::{Generation, GuardedRequest};
use crate::model::{HttpModel, Model, ModelError, RawReply};
use chat_stream::ChatStream;
use guarded_exchange::GuardedExchange;
use relay::relay;
use responses_stream::ResponsesStream;

type Fields = Map<String, Value>;

const WORKFLOW: Option<&str> = Some("Pass-through");

pub async fn whole(
    job: &Job,
    model: &dyn Model,
    protocol: Protocol,
    body: Fields,
    answer: &ReplyEncoder,
) -> Result<Value, Failure> {
    let passing = |request| async move {
        let (mut exchange, reply, mut generation) =
            send(job, &request, model, protocol, body).await?;
        let RawReply::Whole(body) = reply else {
            return Err(generation
                .failed(ModelError::new("the model's server streamed unasked"))
                .into());
        };
        generation.span.stop_clock();
        let mut reply = relay::read(&mut generation, &body)?;
        exchange.clear_reply(&mut reply).await?;
        Ok(reply.into())
    };
    let (outcome, _) =
        GuardedRequest::handle(job.deployment.runner(), job.options(WORKFLOW), passing).await;
    outcome.or_else(|failure: Failure| match failure.rejection() {
        Some(message) => Ok(answer.whole(message, Ending::Rejected, Usage::default())),
        None => Err(failure),
    })
}

pub async fn stream(
    job: &Job,
    model: &dyn Model,
    protocol: Protocol,
    body: Fields,
    mut answer: ReplyEncoder,
    writer: &mut SseWriter,
) -> Result<(), Failure> {
    let client = &mut *writer;
    let passing = |request| async move {
        let (exchange, reply, generation) = send(job, &request, model, protocol, body).await?;
        match protocol {
            Protocol::Chat => relay(reply, generation, ChatStream::new(exchange), client).await,
            Protocol::Responses => {
                relay(reply, generation, ResponsesStream::new(exchange), client).await
            }
        }
    };
    let (outcome, _) =
        GuardedRequest::handle(job.deployment.runner(), job.options(WORKFLOW), passing).await;
    if let Some(message) = outcome.as_ref().err().and_then(Failure::rejection)
        && !writer.has_begun()
    {
        answer.write(writer, message);
        answer.end(writer, Ending::Rejected, Usage::default());
        return Ok(());
    }
    outcome
}

/// Clears the client's request, and sends it on.
async fn send<'a>(
    job: &Job,
    request: &'a Arc<GuardedRequest>,
    model: &'a dyn Model,
    protocol: Protocol,
    mut body: Fields,
) -> Result<(GuardedExchange<'a>, RawReply<'a>, Generation<'a>), Failure> {
    let model = speaking(protocol, model)?;
    if job.caller.session.is_some() {
        return Err(Failure::invalid(
            "only agents keep sessions; send a model the whole conversation",
        ));
    }
    let server = &job.deployment.config().server;
    uncheckable::refuse(protocol, &body, &server.allow_unchecked)?;
    let exposed_name = body.insert("model".into(), model.name().into()).unwrap_or_default();
    let mut exchange = GuardedExchange::new(request, protocol, exposed_name);
    exchange.clear_request(&mut body, server.trust_system_prompt).await?;

    let json = serde_json::to_vec(&body).expect("JSON serializes");
    exchange.remember(body);
    let mut generation = request.generation(model);
    generation.span.record_text("input", || json!({ "messages": exchange.conversation() }));
    let reply = model.send_raw(json.into()).await.map_err(|error| generation.failed(error))?;
    Ok((exchange, reply, generation))
}

/// No API is translated into another, since that would lose the fields that are not known here.
fn speaking(protocol: Protocol, model: &dyn Model) -> Result<&HttpModel, Failure> {
    model.as_http().filter(|model| model.api() == protocol.api()).ok_or_else(|| {
        let advice = match Protocol::ALL.into_iter().find(|other| other.api() == model.api()) {
            Some(other) => format!("call {}, or expose an agent that uses it", other.route()),
            None => "expose an agent that uses it".into(),
        };
        Failure::invalid(format!(
            "this model's `api` is {}, and a pass-through does not translate it to {}; {advice}",
            model.api(),
            protocol.api()
        ))
    })
}

/// A field, or null. Indexing a map would panic where it is missing.
fn field<'a>(fields: &'a Fields, name: &str) -> &'a Value {
    fields.get(name).unwrap_or(&Value::Null)
}
