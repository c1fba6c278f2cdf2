//! The part of the OCI distribution API that pulls and pushes one artifact.

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use regex::Regex;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{Method, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::artifact::MANIFEST_TYPE;
use super::credentials::{ADVICE, Credentials};
use super::{Reference, digest_of, transfer};
use crate::text::excerpt;

/// The manifest size that the OCI specification expects registries to accept.
const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
const LONGEST_MESSAGE: usize = 200;

pub struct Registry<'a> {
    reference: &'a Reference,
    /// What a token must permit.
    actions: &'static str,
    credentials: Option<Credentials>,
}

impl<'a> Registry<'a> {
    pub fn new(reference: &'a Reference, actions: &'static str) -> Self {
        Self { reference, actions, credentials: None }
    }

    pub async fn manifest(&mut self) -> Result<Vec<u8>> {
        let manifest = self.get(self.reference.manifest_url(), MAX_DOCUMENT_BYTES).await?;
        let is_named = self.reference.digest().is_none_or(|digest| digest == digest_of(&manifest));
        ensure!(is_named, "the manifest that the registry sent does not have that digest");
        Ok(manifest)
    }

    pub async fn blob(&mut self, digest: &str, size: u64) -> Result<Vec<u8>> {
        let blob = self.get(self.reference.url(&format!("blobs/{digest}")), size).await?;
        ensure!(
            digest_of(&blob) == digest,
            "the download does not have the digest in its manifest"
        );
        Ok(blob)
    }

    pub async fn put_blob(&mut self, blob: Vec<u8>) -> Result<()> {
        let digest = digest_of(&blob);
        let stored = self.send(Method::HEAD, self.reference.url(&format!("blobs/{digest}")), None);
        if stored.await?.status().is_success() {
            return Ok(());
        }
        let started = self.send(Method::POST, self.reference.url("blobs/uploads/"), None).await?;
        let mut url = transfer::location(&successful(started).await?)?;
        url.query_pairs_mut().append_pair("digest", &digest);
        self.put(url, "application/octet-stream", blob).await
    }

    pub async fn put_manifest(&mut self, manifest: Vec<u8>) -> Result<()> {
        self.put(self.reference.manifest_url(), MANIFEST_TYPE, manifest).await
    }

    async fn put(&mut self, url: Url, media_type: &str, body: Vec<u8>) -> Result<()> {
        successful(self.send(Method::PUT, url, Some((media_type, body.into()))).await?)
            .await
            .map(drop)
    }

    async fn get(&mut self, url: Url, limit: u64) -> Result<Vec<u8>> {
        let mut response = self.send(Method::GET, url.clone(), None).await?;
        if response.status().is_redirection() {
            response = transfer::get(&url, transfer::location(&response)?).await?;
        }
        transfer::read(successful(response).await?, limit).await
    }

    /// Sends a request, and retries with credentials after a 401. Only the registry's own origin
    /// gets them.
    async fn send(
        &mut self,
        method: Method,
        url: Url,
        body: Option<(&str, Bytes)>,
    ) -> Result<Response> {
        let api = self.reference.url("");
        let is_registry = url.origin() == api.origin();
        let attempt = async |credentials: Option<&Credentials>| {
            let mut request =
                transfer::request(&api, method.clone(), url.clone())?.header(ACCEPT, MANIFEST_TYPE);
            if let Some((media_type, bytes)) = &body {
                request = request.header(CONTENT_TYPE, *media_type).body(bytes.clone());
            } else if method == Method::POST {
                request = request.header(CONTENT_LENGTH, 0);
            }
            if let Some(credentials) = credentials.filter(|_| is_registry) {
                request = credentials.sign(request);
            }
            transfer::send(request).await
        };
        let response = attempt(self.credentials.as_ref()).await?;
        if response.status() != StatusCode::UNAUTHORIZED || !is_registry {
            return Ok(response);
        }
        let challenge =
            response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
        self.credentials = self.answer(challenge.unwrap_or_default()).await?;
        attempt(self.credentials.as_ref()).await
    }

    /// Answers an authentication challenge with the user's credentials, or a bearer token obtained
    /// with them.
    async fn answer(&self, challenge: &str) -> Result<Option<Credentials>> {
        let own = Credentials::find(self.reference.host()).await?;
        if !challenge.to_ascii_lowercase().starts_with("bearer ") {
            return Ok(own);
        }
        let realm = parameter(challenge, "realm").and_then(|realm| Url::parse(realm).ok());
        let mut url =
            realm.context("the registry asks for a token, and does not say from where")?;
        let scope = format!("repository:{}:{}", self.reference.repository(), self.actions);
        url.query_pairs_mut()
            .extend_pairs(parameter(challenge, "service").map(|service| ("service", service)))
            .append_pair("scope", &scope);
        let request = transfer::request(&self.reference.url(""), Method::GET, url)?;
        let request = own.iter().fold(request, |request, own| own.sign(request));
        let answer = document(successful(transfer::send(request).await?).await?).await;
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        Ok(Some(Credentials::Token(token.context("the registry gave no token")?.into())))
    }
}

/// A value in a `WWW-Authenticate` header.
fn parameter<'c>(challenge: &'c str, name: &str) -> Option<&'c str> {
    let pair = Regex::new(r#"([A-Za-z_]+)=(?:"([^"]*)"|([^", ]+))"#).expect("the pattern is valid");
    let found = pair.captures_iter(challenge).find(|pair| pair[1].eq_ignore_ascii_case(name))?;
    Some(found.get(2).or(found.get(3))?.as_str())
}

async fn document(response: Response) -> Value {
    let body = transfer::read(response, MAX_DOCUMENT_BYTES).await.unwrap_or_default();
    serde_json::from_slice(&body).unwrap_or_default()
}

async fn successful(response: Response) -> Result<Response> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let answer = document(response).await;
    let reason = answer["errors"][0]["message"].as_str();
    let reason =
        reason.map_or(String::new(), |text| format!(" ({})", excerpt(text, LONGEST_MESSAGE)));
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        bail!("the registry answered {status}{reason}; {ADVICE}");
    }
    bail!("the registry answered {status}{reason}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_challenge_is_read_whatever_its_other_values_hold(
            realm in r#"[^"]{0,12}"#,
            other in r#"([, =a]|realm=){0,6}"#,
            junk in ".{0,12}",
        ) {
            let challenge = format!(r#"Bearer scope="{other}",Realm="{realm}",{junk}"#);
            prop_assert_eq!(parameter(&challenge, "realm"), Some(&*realm));
        }
    }
}
