//! HTTP requests, to the origins in the plugin's `allow.http`.
//!
//! The host adds the operator's `credentials`, and follows no redirect.

use std::io::{Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

use crate::{Context, Result, anyhow, bail};

/// A request to [`send`](Self::send).
#[must_use]
pub struct Request {
    method: Method,
    url: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
}

/// A server's whole answer.
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The body's bytes.
    pub body: Vec<u8>,
    headers: Vec<(String, Vec<u8>)>,
}

impl Request {
    /// A request with any method.
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        let method = Method::Other(method.into());
        Self { method, url: url.into(), headers: Vec::new(), body: Vec::new() }
    }

    /// A `GET` request.
    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// A `POST` request.
    pub fn post(url: impl Into<String>) -> Self {
        Self::new("POST", url)
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        let length = self.body.len().to_string();
        self.header("content-length", &length)
    }

    /// Sets the body to `value` as JSON.
    pub fn json(self, value: &impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(serde_json::to_vec(value)?))
    }

    /// Sends the request and reads the whole answer, whatever its status.
    pub fn send(self) -> Result<Response> {
        let request = self.head()?;
        let body = request.body().expect("the body is taken once");
        let pending = outgoing_handler::handle(request, None)?;
        let sent = body.write().expect("the stream is taken once").write_all(&self.body);
        let finished = OutgoingBody::finish(body, None);

        pending.subscribe().block();
        let outcome = pending.get().and_then(Result::ok).expect("the response is ready");
        // A refused request also breaks its body, but the refusal says more.
        let response = outcome.map_err(|code| anyhow!("the request failed: {code}"))?;
        if response.status() < 300 {
            sent.context("sending the request's body")?;
            finished?;
        }

        let mut body = Vec::new();
        let incoming = response.consume().expect("the body is taken once");
        let mut stream = incoming.stream().expect("the stream is taken once");
        stream.read_to_end(&mut body).context("reading the response")?;
        Ok(Response { status: response.status(), body, headers: response.headers().entries() })
    }

    fn head(&self) -> Result<OutgoingRequest> {
        let (scheme, rest) = match self.url.split_once("://") {
            Some(("http", rest)) => (Scheme::Http, rest),
            Some(("https", rest)) => (Scheme::Https, rest),
            _ => bail!("a URL must start with http:// or https://"),
        };
        let rest = rest.split_once('#').map_or(rest, |(before, _fragment)| before);
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));

        let request = OutgoingRequest::new(Fields::from_list(&self.headers)?);
        request.set_method(&self.method).map_err(|()| anyhow!("the method is not valid"))?;
        request
            .set_scheme(Some(&scheme))
            .and(request.set_authority(Some(authority)))
            .and(request.set_path_with_query(Some(&path)))
            .map_err(|()| anyhow!("the URL is not valid"))?;
        Ok(request)
    }
}

impl Response {
    /// The first header of this name, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        str::from_utf8(value).ok()
    }

    /// The response, or an error unless its status is 2xx.
    pub fn success(self) -> Result<Self> {
        if !(200..300).contains(&self.status) {
            bail!("the server answered with status {}", self.status);
        }
        Ok(self)
    }

    /// The body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).context("the response is not the expected JSON")
    }
}
