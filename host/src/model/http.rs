//! What the HTTP APIs share: the connection, the key, retries, and reading a stream of events.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde::Deserialize;
use serde_json::{Map, Value};
use sse_stream::SseByteStream;
use tokio::sync::OnceCell;
use url::Url;

use super::chat::Chat;
use super::{Chunks, Model, ModelError, Reply, Request, retry};
use crate::net::{self, root_cause};
use crate::text::excerpt;

/// A reasoning model can be silent for minutes.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// As in OpenAI's and Anthropic's clients.
const DEFAULT_RETRIES: u32 = 2;
/// Far more than any model writes, with a stream's framing around each token.
const MAX_BODY_BYTES: usize = 256 << 20;
const MAX_SERVER_MESSAGE_CHARS: usize = 500;

/// A protocol that model servers speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's Chat Completions, which most servers offer.
    OpenAiChat,
}

impl Api {
    /// Every API.
    pub const ALL: &[Self] = &[Self::OpenAiChat];

    /// The API's name in configuration and traces.
    pub fn name(self) -> &'static str {
        self.dialect().name()
    }

    fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::OpenAiChat => &Chat,
        }
    }
}

/// One API's way to ask and to answer.
pub(super) trait Dialect: Sync {
    fn name(&self) -> &'static str;

    /// The maker's own base URL, and the variable that by custom holds a key for it.
    fn home(&self) -> (&'static str, &'static str);

    /// What follows the base URL.
    fn path(&self) -> &'static str;

    /// The headers of every request, with the key if there is one.
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)>;

    fn body(&self, request: &Request, endpoint: &Endpoint, form: Form) -> Map<String, Value>;

    fn decoder(&self) -> Box<dyn Decoder>;
}

/// How one request is put.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub stream: bool,
    /// The server has refused an output schema before, so it must be asked for in words.
    pub schema_in_words: bool,
}

/// Puts one reply together.
pub(super) trait Decoder: Send {
    /// Takes an event's data, and returns the text that it adds to the message.
    fn event(&mut self, data: &str) -> Result<&str, ModelError>;

    /// The stream has ended.
    fn end(self: Box<Self>) -> Result<Reply, ModelError>;

    /// Takes a body that was not streamed.
    fn whole(self: Box<Self>, body: &[u8]) -> Result<Reply, ModelError>;
}

/// A model on a server.
#[derive(Clone)]
pub struct Endpoint {
    /// The protocol.
    pub api: Api,
    /// The model's name on the server.
    pub name: String,
    /// What the API's paths are added to, such as `http://127.0.0.1:8080/v1`.
    pub base_url: Url,
    /// The key, if the server wants one.
    pub api_key: Option<String>,
    /// How long the server may be silent.
    pub timeout: Duration,
    /// How often a request that may yet succeed is sent again.
    pub retries: u32,
    /// The body's field for the token cap, where the server's is not the usual one.
    pub max_tokens_field: Option<String>,
}

impl Endpoint {
    /// The model `name` on the API's maker's own server, with no key yet.
    pub fn new(api: Api, name: impl Into<String>) -> Self {
        Self {
            api,
            name: name.into(),
            base_url: api.dialect().home().0.parse().expect("the maker's URL is valid"),
            api_key: None,
            timeout: DEFAULT_TIMEOUT,
            retries: DEFAULT_RETRIES,
            max_tokens_field: None,
        }
    }

    /// The variable that holds the key by custom. Only the maker's own server has one, so that
    /// its key goes to no other.
    pub fn implied_key_variable(&self) -> Option<&'static str> {
        let (home, variable) = self.api.dialect().home();
        Url::parse(home)
            .is_ok_and(|home| home.origin() == self.base_url.origin())
            .then_some(variable)
    }
}

/// An [`Endpoint`] that no request could be made to.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidEndpoint(&'static str);

/// A model behind one of the HTTP [`Api`]s.
pub struct HttpModel {
    endpoint: Endpoint,
    url: Url,
    headers: HeaderMap,
    client: OnceCell<reqwest::Client>,
    schema_in_words: AtomicBool,
}

impl HttpModel {
    /// Prepares requests to `endpoint`. Nothing is sent yet.
    pub fn new(endpoint: Endpoint) -> Result<Self, InvalidEndpoint> {
        let dialect = endpoint.api.dialect();
        let mut url = endpoint.base_url.clone();
        if !matches!(url.scheme(), "http" | "https") {
            return Err(InvalidEndpoint("the base URL must start with http:// or https://"));
        }
        // People often paste the whole URL of the API for its base.
        let base = url.path().trim_end_matches('/');
        url.set_path(&format!(
            "{}{}",
            base.strip_suffix(dialect.path()).unwrap_or(base),
            dialect.path()
        ));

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
        let mut body = dialect.body(request, &self.endpoint, form);
        body.extend(request.settings.extra_body.clone());
        let response =
            self.send(serde_json::to_vec(&body).expect("JSON serializes").into()).await?;

        // A server may stream when it was not asked to, and the reverse.
        let content_type = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
        let mut decoder = dialect.decoder();
        if !content_type.is_some_and(|value| value.starts_with(b"text/event-stream")) {
            return decoder.whole(&self.whole_body(response).await?);
        }
        // A last event that lacks its blank line would otherwise be dropped.
        let closing = futures::stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
        let mut events = std::pin::pin!(SseByteStream::new(self.bounded(response).chain(closing)));
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| ModelError::new(root_cause(&error)))?;
            let data = event.data.unwrap_or_default();
            if data.trim().is_empty() {
                continue;
            }
            let text = decoder.event(&data)?;
            if let Some(chunks) = chunks.filter(|_| !text.is_empty()) {
                // Nobody listens only when the run is over, and this call with it.
                let _ = chunks.send(text.into());
            }
        }
        decoder.end()
    }

    /// Sends until the server accepts. Nothing has been shown yet, so a retry repeats nothing.
    async fn send(&self, body: Bytes) -> Result<reqwest::Response, ModelError> {
        let build = async || net::client_for(&self.url).read_timeout(self.endpoint.timeout).build();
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

    fn without_key(&self, mut error: ModelError) -> ModelError {
        error.server_message = error.server_message.map(|message| match &self.endpoint.api_key {
            Some(key) => excerpt(&message.replace(key, "[API_KEY]"), MAX_SERVER_MESSAGE_CHARS),
            None => excerpt(&message, MAX_SERVER_MESSAGE_CHARS),
        });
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

    async fn respond(
        &self,
        request: &Request<'_>,
        chunks: Option<Chunks>,
    ) -> Result<Reply, ModelError> {
        let schema_in_words = self.schema_in_words.load(Ordering::Relaxed);
        let form = Form { stream: chunks.is_some(), schema_in_words };
        let mut outcome = self.exchange(request, form, chunks.as_ref()).await;
        if request.output_schema.is_some()
            && !schema_in_words
            && outcome.as_ref().is_err_and(refuses_schemas)
        {
            outcome = self
                .exchange(request, Form { schema_in_words: true, ..form }, chunks.as_ref())
                .await;
            self.schema_in_words.fetch_or(outcome.is_ok(), Ordering::Relaxed);
        }
        outcome.map_err(|error| self.without_key(error))
    }
}

fn refuses_schemas(error: &ModelError) -> bool {
    let said = error.server_message.as_deref().unwrap_or_default();
    matches!(error.status, Some(400 | 422))
        && ["format", "schema"].iter().any(|word| said.contains(word))
}

/// The message of an error body, in any of the shapes that servers use.
fn server_message(body: &Value) -> Option<String> {
    let body = body.get(0).unwrap_or(body);
    let places =
        [&body["error"]["message"], &body["message"], &body["error"], &body["detail"], body];
    places
        .into_iter()
        .filter_map(Value::as_str)
        .find(|text| !text.trim().is_empty())
        .map(Into::into)
}

/// An error that came inside a successful response.
pub(super) fn reported(body: &Value) -> ModelError {
    ModelError {
        server_message: server_message(body),
        ..ModelError::new("the model server reported an error")
    }
}

/// Parses what a server sent. The error gives only a place, since serde's would quote the text.
pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, ModelError> {
    serde_json::from_slice(json).map_err(|error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        ModelError::new(format!(
            "the reply is not in the API's form (at {place}); check `api` and `base_url`"
        ))
    })
}
