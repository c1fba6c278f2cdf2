//! Requests that never travel in the clear off this machine, and answers of bounded size.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use reqwest::header::LOCATION;
use reqwest::{Method, RequestBuilder, Response};
use url::Url;

use crate::net;

/// Enough for the largest component on a slow line.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(600);
/// A server that says nothing for this long has hung.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;

/// A request to `url`, which a server may have chosen. `start` is the URL that the user gave.
pub fn request(start: &Url, method: Method, url: Url) -> Result<RequestBuilder> {
    let is_local = url.scheme() == "http" && net::is_loopback(start) && net::is_loopback(&url);
    ensure!(
        url.scheme() == "https" || is_local,
        "{} is not HTTPS; plain HTTP is only for loopback",
        url.origin().ascii_serialization()
    );
    let mut client = net::client_for(&url).timeout(TRANSFER_TIMEOUT);
    // No read timeout for uploads: the server sends nothing until an upload is complete.
    if method == Method::GET {
        client = client.read_timeout(SILENCE_TIMEOUT);
    }
    Ok(client.build()?.request(method, url))
}

pub async fn send(request: RequestBuilder) -> Result<Response> {
    // Only the origin is named: a redirect's query can hold a signature.
    request.send().await.map_err(|error| {
        let origin = error.url().map(|url| url.origin().ascii_serialization());
        anyhow!(
            "cannot reach {}: {}",
            origin.unwrap_or("the server".into()),
            net::root_cause(&error)
        )
    })
}

/// Gets `url` with no credentials, following redirects.
pub async fn get(start: &Url, mut url: Url) -> Result<Response> {
    for _ in 0..=MAX_REDIRECTS {
        let response = send(request(start, Method::GET, url)?).await?;
        if !response.status().is_redirection() {
            return Ok(response);
        }
        url = location(&response)?;
    }
    bail!("the server redirects more than {MAX_REDIRECTS} times")
}

pub fn location(response: &Response) -> Result<Url> {
    let named = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
    named
        .and_then(|named| response.url().join(named).ok())
        .context("the server gave no valid Location")
}

pub async fn read(mut response: Response, limit: u64) -> Result<Vec<u8>> {
    let broke = |error| anyhow!("the download broke off: {}", net::root_cause(&error));
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broke)? {
        body.extend(chunk);
        ensure!(body.len() as u64 <= limit, "the server sent more than {}", ByteSize(limit));
    }
    Ok(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_cannot_lead_a_request_into_the_clear() {
        let may = |start: &str, url: &str| {
            request(&start.parse().unwrap(), Method::GET, url.parse().unwrap()).is_ok()
        };
        assert!(may("http://localhost:1", "http://127.0.0.1:2"));
        assert!(!may("http://r.test", "http://r.test"));
        assert!(!may("http://localhost:1", "http://r.test"));
        assert!(!may("https://r.test", "http://127.0.0.1:2"));
    }
}
