//! Reading a model's reply, and passing it on event by event.

use futures::StreamExt;
use serde_json::Value;

use super::{Fields, field};
use crate::Usage;
use crate::agent::Generation;
use crate::model::{ModelError, RawReply};
use crate::server::failure::Failure;
use crate::server::sse_writer::SseWriter;

/// Far more choices or parts than a reply has. Each is checked apart.
pub const MAX_STREAMED_TEXTS: usize = 1024;
/// Events that have arrived together share a check, up to this many.
const MAX_BURST: usize = 256;

/// One protocol's way to pass a stream on.
pub trait Relay: Send {
    /// The one event that stands for a reply which was not streamed.
    fn as_event(reply: Fields) -> Fields;

    fn event(
        &mut self,
        event: Fields,
        writer: &mut SseWriter,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Sends what the guardrails settle of the texts so far.
    fn settle(
        &mut self,
        writer: &mut SseWriter,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// `is_done` if the server said that nothing more would come.
    fn end(
        self,
        is_done: bool,
        writer: &mut SseWriter,
    ) -> impl Future<Output = Result<(), Failure>> + Send;
}

pub async fn relay<R: Relay>(
    reply: RawReply<'_>,
    mut generation: Generation<'_>,
    mut relay: R,
    writer: &mut SseWriter,
) -> Result<(), Failure> {
    let events = match reply {
        RawReply::Events(events) => events,
        RawReply::Whole(body) => {
            relay.event(R::as_event(read(&mut generation, &body)?), writer).await?;
            return relay.end(true, writer).await;
        }
    };
    let (mut bursts, mut is_done) = (events.ready_chunks(MAX_BURST), false);
    // Read to the very end, so that the connection can be used again.
    while let Some(burst) = bursts.next().await {
        for data in burst {
            let data = data.map_err(|error| generation.failed(error))?;
            is_done |= data.trim() == "[DONE]";
            if !is_done {
                relay.event(read(&mut generation, data.as_bytes())?, writer).await?;
            }
        }
        relay.settle(writer).await?;
        writer.flush().await;
    }
    drop(generation);
    relay.end(is_done, writer).await
}

pub fn broken_stream(how: &str) -> Failure {
    ModelError::new(format!("the model's stream {how}")).into()
}

/// Parses a reply or an event. An error's own words are left out, since they can repeat any text.
pub fn read(generation: &mut Generation, json: &[u8]) -> Result<Fields, Failure> {
    let Ok(Value::Object(fields)) = serde_json::from_slice(json) else {
        let fault = "the reply is not a JSON object; check `api` and `base_url`";
        return Err(generation.failed(ModelError::new(fault)).into());
    };
    let reply = fields.get("response").and_then(Value::as_object).unwrap_or(&fields);
    let is_error = |fields: &Fields| {
        !field(fields, "error").is_null()
            || field(fields, "status") == "failed"
            || ["object", "type"].iter().any(|name| field(fields, name) == "error")
    };
    if is_error(&fields) || is_error(reply) {
        return Err(generation
            .failed(ModelError::new("the model server reported an error"))
            .into());
    }
    if let counts @ Value::Object(_) = field(reply, "usage") {
        let count =
            |names: [&str; 2]| names.iter().find_map(|name| counts[name].as_u64()).unwrap_or(0);
        generation.usage = Usage {
            requests: 1,
            input_tokens: count(["prompt_tokens", "input_tokens"]),
            output_tokens: count(["completion_tokens", "output_tokens"]),
        };
    }
    Ok(fields)
}
