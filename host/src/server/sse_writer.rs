//! A response as server-sent events. Until the first is sent, an error can still be a status.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::stream::{self, StreamExt};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderName, StatusCode};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::failure::Failure;
use super::protocol::Protocol;

/// Proxies close a connection that is silent for a minute, and held text can take longer.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub struct SseWriter {
    protocol: Protocol,
    sender: mpsc::Sender<Bytes>,
    unsent: Vec<u8>,
    events: u64,
}

impl SseWriter {
    /// A writer, and where its bytes come out. A client that reads slowly slows the writer.
    pub fn new(protocol: Protocol) -> (Self, mpsc::Receiver<Bytes>) {
        let (sender, receiver) = mpsc::channel(1);
        (Self { protocol, sender, unsent: Vec::new(), events: 0 }, receiver)
    }

    pub fn push(&mut self, mut event: Value) {
        if self.protocol == Protocol::Responses {
            event["sequence_number"] = self.events.into();
            // The name can come from a model's server, and must not start a line of its own.
            if let Some(name) = event["type"].as_str().filter(|name| !name.contains(['\r', '\n'])) {
                self.unsent.extend([b"event: ", name.as_bytes(), b"\n"].concat());
            }
        }
        self.unsent.extend(b"data: ");
        serde_json::to_writer(&mut self.unsent, &event).expect("JSON serializes");
        self.unsent.extend(b"\n\n");
        self.events += 1;
    }

    pub async fn flush(&mut self) {
        if !self.unsent.is_empty() {
            // Nobody listens only when the client has gone, and this task is being cancelled.
            let _ = self.sender.send(std::mem::take(&mut self.unsent).into()).await;
        }
    }

    pub fn has_begun(&self) -> bool {
        self.events > 0
    }

    /// Ends the stream as `outcome` says. A failure comes back if no stream has begun.
    pub async fn close(mut self, outcome: Result<(), Failure>) -> Result<(), Failure> {
        match (outcome, self.protocol) {
            (Err(failure), _) if !self.has_begun() => return Err(failure),
            (Err(failure), Protocol::Chat) => self.push(failure.to_json()),
            (Err(failure), Protocol::Responses) => {
                // The API's own error event is flat, and its Python client raises on a nested one.
                let mut event = failure.to_json();
                event["type"] = "error".into();
                for name in ["code", "message", "param"] {
                    event[name] = event["error"][name].clone();
                }
                self.push(event);
            }
            (Ok(()), Protocol::Chat) => self.unsent.extend(b"data: [DONE]\n\n"),
            (Ok(()), Protocol::Responses) => {}
        }
        self.flush().await;
        Ok(())
    }
}

/// Streams what `work` writes to the writer of `receiver`. A client that hangs up cancels it.
pub async fn respond(
    mut receiver: mpsc::Receiver<Bytes>,
    work: impl Future<Output = Result<(), Failure>> + Send + 'static,
) -> Result<Response, Failure> {
    let task = AbortOnDropHandle::new(tokio::spawn(work));
    let Some(first) = receiver.recv().await else {
        let lost = || {
            Failure::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "internal",
                "the request's task was lost",
            )
        };
        return Err(task.await.ok().and_then(Result::err).unwrap_or_else(lost));
    };
    let rest = stream::unfold((receiver, task), async |(mut receiver, task)| {
        let silence = Some(Bytes::from_static(b": keep-alive\n\n"));
        let next = timeout(KEEP_ALIVE, receiver.recv()).await.unwrap_or(silence)?;
        Some((next, (receiver, task)))
    });
    let headers = [
        (CONTENT_TYPE, "text/event-stream"),
        (CACHE_CONTROL, "no-cache"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    let body = Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>));
    Ok((headers, body).into_response())
}
