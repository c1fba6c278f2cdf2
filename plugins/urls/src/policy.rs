//! Which addresses are allowed, read as a browser reads them.

use banister_plugin::{Context, Result, ensure};
use url::{Host, ParseError, Url};

/// The base URL for relative links. Its top-level domain is reserved and never resolves.
const THIS_PAGE: &str = "https://page.invalid/";

pub struct Policy {
    hosts: Vec<String>,
    /// The wildcards, as `.example.com`.
    suffixes: Vec<String>,
    schemes: Vec<String>,
    page: Url,
}

impl Policy {
    pub fn new(entries: &[String], schemes: &[String]) -> Result<Self> {
        let (mut hosts, mut suffixes) = (Vec::new(), Vec::new());
        for (index, entry) in entries.iter().enumerate() {
            let parent = entry.strip_prefix("*.");
            let host = canonical(parent.unwrap_or(entry)).with_context(|| {
                format!("hosts[{index}] must look like `example.com` or `*.example.com`")
            })?;
            match parent {
                Some(_) => suffixes.push(format!(".{host}")),
                None => hosts.push(host),
            }
        }
        for (index, scheme) in schemes.iter().enumerate() {
            ensure!(
                Url::parse(&format!("{scheme}:x"))
                    .is_ok_and(|url| url.scheme() == scheme && !url.is_special()),
                "schemes[{index}] must look like `mailto`; web addresses go by `hosts`"
            );
        }
        Ok(Self { hosts, suffixes, schemes: schemes.into(), page: THIS_PAGE.parse()? })
    }

    /// Whether a link's decoded target is allowed. A relative target is, as it stays on the same
    /// host.
    pub fn allows(&self, target: &str) -> bool {
        let parsed = match Url::parse(target) {
            Err(ParseError::RelativeUrlWithoutBase) => self.page.join(target),
            absolute => absolute,
        };
        let Ok(url) = parsed else { return !target.contains(char::is_alphanumeric) };
        if !matches!(url.scheme(), "http" | "https") {
            let is_only_a_word = url.as_str().strip_suffix(':') == Some(url.scheme());
            return is_only_a_word || self.allows_scheme(url.scheme());
        }
        let has_userinfo = !url.username().is_empty() || url.password().is_some();
        let is_allowed = |host| self.allows_host(host) || url.host() == self.page.host();
        !has_userinfo && url.host_str().is_some_and(is_allowed)
    }

    pub fn allows_scheme(&self, scheme: &str) -> bool {
        self.schemes.iter().any(|allowed| allowed.eq_ignore_ascii_case(scheme))
    }

    pub fn allows_host(&self, host: &str) -> bool {
        canonical(host).is_some_and(|host| {
            self.hosts.contains(&host) || self.suffixes.iter().any(|end| host.ends_with(end))
        })
    }
}

/// The host in lower-case ASCII, or `None` if it has punctuation at which some parser would end it.
fn canonical(host: &str) -> Option<String> {
    match Host::parse(host).ok()? {
        Host::Domain(name) => (name.chars())
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_'))
            .then(|| name.trim_end_matches('.').into()),
        address => Some(address.to_string()),
    }
}
