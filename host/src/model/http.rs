//! What the HTTP APIs share: the connection, the key, retries, and reading a stream of events.

use std::future::ready;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::sync::OnceCell;
use url::Url;

use super::anthropic::Anthropic;
use super::chat::Chat;
use super::dialect::{Demand, Dialect, Form, server_message};
use super::reasoning_replay::has_outline;
use super::responses::Responses;
use super::{Api, Chunks, Endpoint, InvalidEndpoint, Model, ModelError, Reply, Request, retry};
use crate::net::{self, root_cause};
use crate::text::excerpt;

/// Far more than any model writes, with a stream's framing around each token.
const MAX_BODY_BYTES: usize = 256 << 20;
const MAX_SERVER_MESSAGE_CHARS: usize = 500;

impl Api {
    pub(super) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::OpenAiChat => &Chat,
            Self::OpenAiResponses => &Responses,
            Self::Anthropic => &Anthropic,
        }
    }
}

/// A model behind one of the HTTP [`Api`]s.
pub struct HttpModel {
    endpoint: Endpoint,
    url: Url,
    headers: HeaderMap,
    client: OnceCell<reqwest::Client>,
    schema_in_words: AtomicBool,
}

/// A server's reply, as yet unread.
pub(crate) enum RawReply<'a> {
    Whole(Vec<u8>),
    /// The data of each event.
    Events(BoxStream<'a, Result<String, ModelError>>),
}

impl HttpModel {
    /// Prepares requests to `endpoint`. Nothing is sent yet.
    pub fn new(endpoint: Endpoint) -> Result<Self, InvalidEndpoint> {
        let dialect = endpoint.api.dialect();
        let url = endpoint.url()?;
        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in dialect.headers(endpoint.api_key.as_deref()) {
            let mut value = HeaderValue::try_from(value).map_err(|_| {
                InvalidEndpoint("the API key holds a character that a header cannot")
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(Self { endpoint, url, headers, client: OnceCell::new(), schema_in_words: false.into() })
    }

    async fn exchange(
        &self,
        request: &Request<'_>,
        form: Form,
        chunks: Option<&Chunks>,
    ) -> Result<Reply, ModelError> {
        let dialect = self.endpoint.api.dialect();
        let body = dialect.body(request, &self.endpoint, form).with(&request.settings.extra_body);
        let mut decoder = dialect.decoder(request.settings);
        let mut events = match self.send_raw(body.into()).await? {
            RawReply::Whole(body) => return decoder.whole(&body),
            RawReply::Events(events) => events,
        };
        while let Some(data) = events.try_next().await? {
            let text = decoder.event(&data)?;
            if let Some(chunks) = chunks.filter(|_| !text.is_empty()) {
                // Sending fails only when the run has ended, which cancels this call too.
                let _ = chunks.send(text.into());
            }
        }
        decoder.end()
    }

    /// Sends a body as it is. An error's `server_message` can hold the key.
    pub(crate) async fn send_raw(&self, body: Bytes) -> Result<RawReply<'_>, ModelError> {
        let response = self.send(body).await?;
        // A server may stream when it was not asked to, and the reverse.
        let content_type = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
        if !content_type.is_some_and(|value| value.starts_with(b"text/event-stream")) {
            return self.whole_body(response).await.map(RawReply::Whole);
        }
        // Append a blank line: the parser would drop a last event that lacks one.
        let closing = futures::stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
        let events = SseByteStream::new(self.bounded(response).chain(closing))
            .map_err(|error| ModelError::new(root_cause(&error)))
            .try_filter_map(|event| ready(Ok(event.data.filter(|data| !data.trim().is_empty()))));
        Ok(RawReply::Events(events.boxed()))
    }

    /// Sends until the server accepts. Nothing has been shown yet, so a retry repeats nothing.
    async fn send(&self, body: Bytes) -> Result<reqwest::Response, ModelError> {
        let build = async || {
            let client = net::client_for(&self.url).read_timeout(self.endpoint.timeout);
            client.retry(reqwest::retry::never()).build()
        };
        let client =
            self.client.get_or_try_init(build).await.map_err(|error| self.unreachable(&error))?;
        let mut attempt = 0;
        loop {
            let sending =
                client.post(self.url.clone()).headers(self.headers.clone()).body(body.clone());
            let (error, wait) = match sending.send().await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => {
                    let (status, headers) = (response.status(), response.headers().clone());
                    let body = self.whole_body(response).await.unwrap_or_default();
                    let body = serde_json::from_slice(&body)
                        .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&body)));
                    (
                        self.refused(status, &body),
                        retry::after_refusal(attempt, status, &headers, &body),
                    )
                }
                Err(error) => (self.unreachable(&error), Some(retry::backoff(attempt))),
            };
            let Some(wait) = wait.filter(|_| attempt < self.endpoint.retries) else {
                return Err(error);
            };
            tracing::debug!("{}; trying again in {wait:.1?}", error.summary);
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    fn bounded(
        &self,
        response: reqwest::Response,
    ) -> impl Stream<Item = Result<Bytes, ModelError>> {
        let mut received = 0;
        response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| {
                ModelError::new(format!(
                    "the reply from {} broke off: {}",
                    self.server(),
                    self.cause(&error)
                ))
            })?;
            received += chunk.len();
            if received > MAX_BODY_BYTES {
                return Err(ModelError::new(format!(
                    "the reply is over {} MiB",
                    MAX_BODY_BYTES >> 20
                )));
            }
            Ok(chunk)
        })
    }

    async fn whole_body(&self, response: reqwest::Response) -> Result<Vec<u8>, ModelError> {
        self.bounded(response).map_ok(Vec::from).try_concat().await
    }

    /// The URL's origin alone, since the rest may hold a key.
    fn server(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    fn cause(&self, error: &reqwest::Error) -> String {
        if error.is_timeout() && !error.is_connect() {
            return format!(
                "it was silent for {}",
                humantime::format_duration(self.endpoint.timeout)
            );
        }
        root_cause(error)
    }

    fn unreachable(&self, error: &reqwest::Error) -> ModelError {
        let advice = "check that it is running, and that `base_url` is right";
        ModelError::new(format!(
            "no answer from the model server at {} ({}); {advice}",
            self.server(),
            self.cause(error)
        ))
    }

    fn refused(&self, status: reqwest::StatusCode, body: &Value) -> ModelError {
        let advice = match (status.as_u16(), &self.endpoint.api_key) {
            (401 | 403, None) => " (it wants a key: name its variable in `api_key_env`)",
            (401 | 403, Some(_)) => " (check the API key)",
            (300..=399 | 404 | 405, _) => " (check `base_url` and `name`)",
            _ => "",
        };
        let summary = format!("the model server at {} answered {status}{advice}", self.server());
        ModelError { summary, server_message: server_message(body), status: Some(status.as_u16()) }
    }

    /// Removes the API key and the URL's query, which may hold a key, from a server's error
    /// message.
    fn without_key(&self, mut error: ModelError) -> ModelError {
        let secrets =
            [(self.url.query(), "[QUERY]"), (self.endpoint.api_key.as_deref(), "[API_KEY]")];
        if let Some(message) = &mut error.server_message {
            for (secret, name) in secrets {
                if let Some(secret) = secret.filter(|secret| !secret.is_empty()) {
                    *message = message.replace(secret, name);
                }
            }
            *message = excerpt(message, MAX_SERVER_MESSAGE_CHARS);
        }
        error
    }
}

#[async_trait]
impl Model for HttpModel {
    fn name(&self) -> &str {
        &self.endpoint.name
    }

    fn api(&self) -> &str {
        self.endpoint.api.name()
    }

    fn as_http(&self) -> Option<&HttpModel> {
        Some(self)
    }

    async fn respond(
        &self,
        request: &Request<'_>,
        chunks: Option<Chunks>,
    ) -> Result<Reply, ModelError> {
        let mut form = Form {
            stream: chunks.is_some(),
            schema_in_words: self.schema_in_words.load(Ordering::Relaxed),
            ..Form::default()
        };
        loop {
            match self.exchange(request, form, chunks.as_ref()).await {
                Ok(reply) => {
                    self.schema_in_words.fetch_or(form.schema_in_words, Ordering::Relaxed);
                    return Ok(reply);
                }
                Err(error) => {
                    let amended = amended(form, self.endpoint.api, request, &error);
                    form = amended.ok_or_else(|| self.without_key(error))?;
                }
            }
        }
    }
}

/// A changed `Form` that works around the server's error, if any. Each change is tried once.
fn amended(form: Form, api: Api, request: &Request, error: &ModelError) -> Option<Form> {
    let said = error.server_message.as_ref().filter(|_| matches!(error.status, Some(400 | 422)))?;
    let mentions = |words: &[&str]| words.iter().any(|word| said.to_lowercase().contains(word));
    let has_schema = request.output_schema.is_some() && !form.schema_in_words;
    // Reasoning can be bound to the instructions and tools, which may differ from turn to turn.
    let has_reasoning =
        !form.without_reasoning && request.messages.iter().copied().any(has_outline);
    let may_demand = api == Api::OpenAiChat && form.demanded.is_none();
    if may_demand && mentions(&["reasoning_content"]) {
        Some(Form { demanded: Some(Demand::ReasoningContent), ..form })
    } else if may_demand && mentions(&["thought_signature"]) {
        Some(Form { demanded: Some(Demand::ThoughtSignature), ..form })
    } else if has_reasoning && mentions(&["thinking", "signature", "reasoning", "encrypted"]) {
        Some(Form { without_reasoning: true, ..form })
    } else if has_schema && mentions(&["format", "schema", "output_config"]) {
        Some(Form { schema_in_words: true, ..form })
    } else {
        None
    }
}
