//! A request that names a model. It passes through as it is, but for what the run-wide guardrails
//! do to its text and to the reply's.

mod chat_stream;
mod field_classes;
mod guarded_exchange;
mod responses_stream;
mod texts;
mod uncheckable;

use futures::StreamExt;
use serde_json::{Map, Value, json};

use super::failure::Failure;
use super::protocol::Protocol;
use super::reply_encoder::{Ending, ReplyEncoder};
use super::request_limits::Job;
use super::sse_writer::SseWriter;
use crate::Usage;
use crate::model::{HttpModel, Model, ModelError, RawReply};
use crate::trace::{self, Span, SpanData, TraceOptions};
use chat_stream::ChatStream;
use guarded_exchange::GuardedExchange;
use responses_stream::ResponsesStream;

type Fields = Map<String, Value>;

/// Far more choices or parts than a reply has. Each is checked apart.
const MAX_STREAMED_TEXTS: usize = 1024;
/// Events that have arrived together share a check, up to this many.
const MAX_BURST: usize = 256;

pub async fn whole(
    job: &Job,
    model: &dyn Model,
    protocol: Protocol,
    request: Fields,
    answer: &ReplyEncoder,
) -> Result<Value, Failure> {
    let passing = async {
        let (mut exchange, reply, mut generation) = send(job, model, protocol, request).await?;
        let RawReply::Whole(body) = reply else {
            return Err(generation.failed(ModelError::new("the model's server streamed unasked")));
        };
        generation.0.stop_clock();
        let mut reply = generation.read(&body)?;
        exchange.clear_reply(&mut reply).await?;
        Ok(reply.into())
    };
    traced(job, passing).await.or_else(|failure| match failure.rejection() {
        Some(message) => Ok(answer.whole(message, Ending::Rejected, Usage::default())),
        None => Err(failure),
    })
}

pub async fn stream(
    job: &Job,
    model: &dyn Model,
    protocol: Protocol,
    request: Fields,
    mut answer: ReplyEncoder,
    sink: &mut SseWriter,
) -> Result<(), Failure> {
    let passing = async {
        let (exchange, reply, generation) = send(job, model, protocol, request).await?;
        match protocol {
            Protocol::Chat => relay(reply, generation, ChatStream::new(exchange), sink).await,
            Protocol::Responses => {
                relay(reply, generation, ResponsesStream::new(exchange), sink).await
            }
        }
    };
    let outcome = traced(job, passing).await;
    if let Some(message) = outcome.as_ref().err().and_then(Failure::rejection)
        && !sink.has_begun()
    {
        answer.write(sink, message);
        answer.end(sink, Ending::Rejected, Usage::default());
        return Ok(());
    }
    outcome
}

async fn traced<T>(
    job: &Job,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let workflow_name = Some("Pass-through".into());
    let options = TraceOptions { workflow_name, ..job.caller.trace.clone() };
    let trace = job.deployment.runner().tracer().start(options);
    // Boxed, since each scope around it would hold a copy of a large future.
    let work = Box::pin(work);
    let status = |outcome: &Result<T, Failure>| outcome.is_ok().then_some(trace::Status::Completed);
    trace.scope(async { trace::hold_text(work, status).await }).await
}

/// Clears the request, and sends it on.
async fn send<'a>(
    job: &'a Job,
    model: &'a dyn Model,
    protocol: Protocol,
    mut request: Fields,
) -> Result<(GuardedExchange<'a>, RawReply<'a>, Generation), Failure> {
    let model = speaking(protocol, model)?;
    if job.caller.session.is_some() {
        return Err(Failure::invalid(
            "only agents keep sessions; send a model the whole conversation",
        ));
    }
    let allowed = &job.deployment.config().file.server.allow_unchecked;
    uncheckable::refuse(protocol, &request, allowed)?;
    let exposed_name = request.insert("model".into(), model.name().into()).unwrap_or_default();
    let mut exchange = GuardedExchange::new(job, protocol, exposed_name);
    exchange.clear_request(&mut request).await?;

    let body = serde_json::to_vec(&request).expect("JSON serializes");
    exchange.remember(request);
    let mut generation = Generation(Span::start(SpanData::Generation {
        model: model.name().into(),
        api: model.api().into(),
        usage: Usage::default(),
    }));
    generation.0.record_text("input", || json!({ "messages": exchange.conversation() }));
    let reply = model.send_raw(body.into()).await.map_err(|error| generation.failed(error))?;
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

/// One protocol's way to pass a stream on.
trait Relay: Send {
    /// The one event that stands for a reply which was not streamed.
    fn as_event(reply: Fields) -> Fields;

    fn event(
        &mut self,
        event: Fields,
        sink: &mut SseWriter,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Sends what the guardrails settle of the texts so far.
    fn settle(&mut self, sink: &mut SseWriter) -> impl Future<Output = Result<(), Failure>> + Send;

    /// `is_done` if the server said that nothing more would come.
    fn end(
        self,
        is_done: bool,
        sink: &mut SseWriter,
    ) -> impl Future<Output = Result<(), Failure>> + Send;
}

async fn relay<R: Relay>(
    reply: RawReply<'_>,
    mut generation: Generation,
    mut relay: R,
    sink: &mut SseWriter,
) -> Result<(), Failure> {
    let events = match reply {
        RawReply::Events(events) => events,
        RawReply::Whole(body) => {
            relay.event(R::as_event(generation.read(&body)?), sink).await?;
            return relay.end(true, sink).await;
        }
    };
    let (mut bursts, mut is_done) = (events.ready_chunks(MAX_BURST), false);
    // Read to the very end, so that the connection can be used again.
    while let Some(burst) = bursts.next().await {
        for data in burst {
            let data = data.map_err(|error| generation.failed(error))?;
            is_done |= data.trim() == "[DONE]";
            if !is_done {
                relay.event(generation.read(data.as_bytes())?, sink).await?;
            }
        }
        relay.settle(sink).await?;
        sink.flush().await;
    }
    drop(generation);
    relay.end(is_done, sink).await
}

fn broken_stream(how: &str) -> Failure {
    ModelError::new(format!("the model's stream {how}")).into()
}

/// The model's call, as the trace shows it.
struct Generation(Span);

impl Generation {
    fn failed(&mut self, error: ModelError) -> Failure {
        self.0.fail(&error.summary);
        error.into()
    }

    /// Parses a reply or an event. An error's own words are left out, since they can repeat any text.
    fn read(&mut self, json: &[u8]) -> Result<Fields, Failure> {
        let Ok(Value::Object(fields)) = serde_json::from_slice(json) else {
            let fault = "the reply is not a JSON object; check `api` and `base_url`";
            return Err(self.failed(ModelError::new(fault)));
        };
        let reply = fields.get("response").and_then(Value::as_object).unwrap_or(&fields);
        let is_error = |fields: &Fields| {
            !field(fields, "error").is_null()
                || field(fields, "status") == "failed"
                || ["object", "type"].iter().any(|name| field(fields, name) == "error")
        };
        if is_error(&fields) || is_error(reply) {
            return Err(self.failed(ModelError::new("the model server reported an error")));
        }
        if let counts @ Value::Object(_) = field(reply, "usage") {
            let count =
                |names: [&str; 2]| names.iter().find_map(|name| counts[name].as_u64()).unwrap_or(0);
            self.0.update(|data| {
                if let SpanData::Generation { usage, .. } = data {
                    usage.requests = 1;
                    usage.input_tokens = count(["prompt_tokens", "input_tokens"]);
                    usage.output_tokens = count(["completion_tokens", "output_tokens"]);
                }
            });
        }
        Ok(fields)
    }
}

/// A field, or null. Indexing a map would panic where it is missing.
fn field<'a>(fields: &'a Fields, name: &str) -> &'a Value {
    fields.get(name).unwrap_or(&Value::Null)
}
