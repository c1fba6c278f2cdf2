//! Sending traces to a server.

mod environment;
mod openai;
mod otlp;

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Response};
use url::Url;

use super::{ExportError, Exporter, Recording};
use crate::net;

/// OTLP's default for one request.
const TIMEOUT: Duration = Duration::from_secs(10);

/// The wire format that a trace server accepts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Format {
    /// OTLP over HTTP in protobuf, with the GenAI conventions.
    Otlp {
        /// The resource's attributes, such as `service.name`.
        resource: Vec<(String, String)>,
    },
    /// OpenAI's trace ingest.
    OpenAi,
}

/// Where traces are sent, and how.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    /// The format that the server accepts.
    pub format: Format,
    /// The whole address, path included.
    pub url: Url,
    /// Sent with each request.
    pub headers: HeaderMap,
    /// The limit for one request.
    pub timeout: Duration,
}

impl Destination {
    /// A server that needs no key.
    pub fn new(format: Format, url: Url) -> Self {
        Self { format, url, headers: HeaderMap::new(), timeout: TIMEOUT }
    }

    /// OpenAI's own server. It needs an `Authorization` header.
    pub fn openai() -> Self {
        let url = "https://api.openai.com/v1/traces/ingest".parse().expect("it is a URL");
        Self::new(Format::OpenAi, url)
    }

    /// Adds a header, whose value no message will show.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self, &'static str> {
        let name = HeaderName::try_from(name).map_err(|_| "a header's name is not valid")?;
        let mut value =
            HeaderValue::try_from(value).map_err(|_| "a header's value is not valid")?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(self)
    }
}

/// Sends traces to a [`Destination`]. Put it in a [`BatchProcessor`](super::BatchProcessor).
pub struct HttpExporter {
    destination: Destination,
    /// Built on the exporter's thread, since reading certificates takes longer than a run.
    client: Option<Client>,
}

impl HttpExporter {
    /// An exporter that has not connected yet.
    pub fn new(destination: Destination) -> Self {
        Self { destination, client: None }
    }

    async fn send(&mut self, batch: &[Arc<Recording>]) -> reqwest::Result<Response> {
        let Destination { format, url, headers, timeout } = &self.destination;
        let client = match &mut self.client {
            Some(client) => client,
            none => none.insert(net::client_for(url).timeout(*timeout).build()?),
        };
        let request = client.post(url.clone());
        let request = match format {
            Format::Otlp { resource } => request
                .header(CONTENT_TYPE, "application/x-protobuf")
                .body(otlp::encode(resource, batch)),
            Format::OpenAi => request.header("OpenAI-Beta", "traces=v1").json(&openai::body(batch)),
        };
        request.headers(headers.clone()).send().await
    }

    /// The response body is left out of the error, since it can quote the traces that were sent.
    fn refusal(&self, response: &Response) -> ExportError {
        let header = |name: &str| response.headers().get(name)?.to_str().ok();
        let status = response.status();
        let may_pass = match self.destination.format {
            Format::Otlp { .. } => matches!(status.as_u16(), 429 | 502..=504),
            Format::OpenAi => {
                matches!(status.as_u16(), 408 | 409 | 429 | 500..)
                    && header("x-should-retry") != Some("false")
            }
        };
        let wait = header(RETRY_AFTER.as_str()).and_then(|seconds| seconds.parse().ok());
        let message = format!("it answered {status}");
        match may_pass {
            true => ExportError::Transient(message, wait.map(Duration::from_secs)),
            false => ExportError::Permanent(message),
        }
    }
}

impl Exporter for HttpExporter {
    /// The origin only, since the rest of the URL can hold a key.
    fn name(&self) -> String {
        self.destination.url.origin().ascii_serialization()
    }

    fn export(&mut self, batch: &[Arc<Recording>]) -> Result<(), ExportError> {
        match crate::block_on(self.send(batch)) {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(self.refusal(&response)),
            Err(error) => Err(ExportError::Transient(net::root_cause(&error.without_url()), None)),
        }
    }
}
