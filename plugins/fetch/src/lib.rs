//! The tool `fetch`: a granted URL as readable text.

mod html;
mod page;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;

use banister_plugin::http::Request;
use banister_plugin::{Context, Result, Tool, Tools, bail, ensure, export_tools};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::page::Page;

const MAX_REDIRECTS: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Fetch {
    /// The most characters of a page that one call returns.
    max_chars: NonZeroUsize,
    /// The `User-Agent` header.
    user_agent: String,
}

impl Default for Fetch {
    fn default() -> Self {
        Self {
            max_chars: const { NonZeroUsize::new(10_000).unwrap() },
            user_agent: concat!("banister-fetch/", env!("CARGO_PKG_VERSION")).into(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// The address, starting with https:// or http://.
    url: String,
    /// Where to go on in a long page, as the previous result says.
    offset: Option<usize>,
}

/// What a server said to one request.
enum Fetched {
    Redirect(String),
    Page(Page),
}

impl Tools for Fetch {
    type Config = Self;

    const NEEDS: &[&str] = &["http"];

    fn new(config: Self) -> Result<Self> {
        Ok(config)
    }

    fn tools(&self) -> Vec<Tool<Self>> {
        vec![Tool::new("fetch", "Reads a web page as text.", |fetch: &Self, arguments| {
            fetch.read(arguments, |url| fetch.get(url))
        })]
    }
}

impl Fetch {
    fn read(&self, arguments: Arguments, get: impl Fn(&Url) -> Result<Fetched>) -> Result<String> {
        let mut url = Url::parse(&arguments.url).context("give a whole URL, with https://")?;
        for _ in 0..=MAX_REDIRECTS {
            ensure!(matches!(url.scheme(), "http" | "https"), "only http and https can be read");
            ensure!(!url.authority().contains('@'), "a URL may not hold a user name or password");
            let origin = url.origin().ascii_serialization();
            match get(&url).with_context(|| format!("fetching from {origin}"))? {
                Fetched::Redirect(to) => url = url.join(&to).context("a redirect is not valid")?,
                Fetched::Page(page) => {
                    return self.excerpt(&page.text(&url)?, arguments.offset.unwrap_or(0));
                }
            }
        }
        bail!("more than {MAX_REDIRECTS} redirects")
    }

    fn get(&self, url: &Url) -> Result<Fetched> {
        let response = Request::get(url.as_str())
            .header("user-agent", &self.user_agent)
            .header("accept", "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5")
            .header("accept-encoding", "identity")
            .send()?;
        if matches!(response.status, 301..=303 | 307 | 308) {
            let location = response.header("location").context("a redirect has no location")?;
            return Ok(Fetched::Redirect(location.into()));
        }
        let response = response.success()?;
        let coding = response.header("content-encoding").unwrap_or("identity");
        ensure!(coding.eq_ignore_ascii_case("identity"), "the server sent the page compressed");
        let content_type = response.header("content-type").unwrap_or("text/plain").into();
        Ok(Fetched::Page(Page { content_type, body: response.body }))
    }

    fn excerpt(&self, text: &str, offset: usize) -> Result<String> {
        if text.trim().is_empty() {
            return Ok("[The page has no text. It may need JavaScript.]".into());
        }
        let total = text.chars().count();
        ensure!(offset < total, "`offset` is past the end: the page has {total} characters");
        let mut excerpt = String::from_iter(text.chars().skip(offset).take(self.max_chars.get()));
        let next = offset.saturating_add(self.max_chars.get());
        if next < total {
            excerpt +=
                &format!("\n\n[{} more characters. Go on with offset {next}.]", total - next);
        }
        Ok(excerpt)
    }
}

export_tools!(Fetch);
