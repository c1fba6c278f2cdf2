//! What a plugin may do. This is policy alone: it needs no engine.

use std::fmt;
use std::net::IpAddr;
use std::path::{Component, Path, PathBuf};

use http::{HeaderName, HeaderValue, Method};
use url::{Host, Url};

use super::Origin;
use super::address::is_public;
use crate::privacy::{QuoteMatcher, WITHHELD};
use crate::text::excerpt;

/// What an operator lets a plugin do. The default is nothing.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Grants {
    /// Where it may send HTTP requests.
    pub http: Vec<Origin>,
    /// Headers that the host adds to those requests.
    pub credentials: Vec<Credential>,
    /// The directories that it sees.
    pub directories: Vec<Directory>,
    /// The variables that it sees, with their values.
    pub env: Vec<(String, String)>,
    /// The keys of the run's context that it may read.
    pub context: Vec<String>,
    /// The keys of the run's context that it may change.
    pub set_context: Vec<String>,
    /// Whether it may read the conversation.
    pub conversation: bool,
    /// The agents that it may run.
    pub agents: Vec<String>,
}

/// A header that the host adds to requests to one origin, so that the plugin never holds it.
#[derive(Clone, PartialEq, Eq)]
pub struct Credential {
    origin: Origin,
    header: HeaderName,
    value: HeaderValue,
}

impl Credential {
    /// Sets `header` to `value` on requests to `origin`.
    pub fn new(origin: Origin, header: &str, value: &str) -> Result<Self, &'static str> {
        if origin.covers_any_host() {
            return Err("a credential's origin must name its host, or it would go to any server");
        }
        let header = header.parse().map_err(|_| "the header's name is not valid")?;
        let mut value: HeaderValue =
            value.parse().map_err(|_| "the value holds a character that a header cannot")?;
        value.set_sensitive(true);
        Ok(Self { origin, header, value })
    }
}

/// A directory of the host's that a plugin sees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directory {
    /// Its path as the operator wrote it.
    pub named: String,
    /// Where it is.
    pub host: PathBuf,
    /// Where the plugin sees it.
    pub guest: String,
    /// Whether the plugin may change what it holds.
    pub writable: bool,
}

impl Directory {
    /// The directory `path` below `base`, which the plugin sees at `/path`.
    pub fn new(base: &Path, path: &Path, writable: bool) -> Self {
        let names = path.components().filter(|component| matches!(component, Component::Normal(_)));
        let names = Vec::from_iter(names.map(|name| name.as_os_str().to_string_lossy()));
        Self {
            named: path.display().to_string(),
            host: base.join(path),
            guest: format!("/{}", names.join("/")),
            writable,
        }
    }
}

/// How a granted request may be connected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// The grant names the host, wherever that is.
    Named,
    /// A wildcard covers it, so it must be on the public internet.
    Public,
}

/// Why a request is not sent.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    /// No grant could allow the request.
    Forbidden,
    Denied(Denial),
}

impl Grants {
    /// Whether the plugin can put text anywhere but in its answer.
    pub fn has_way_out(&self) -> bool {
        self.waits_on_others()
            || !self.set_context.is_empty()
            || self.directories.iter().any(|dir| dir.writable)
    }

    pub(super) fn waits_on_others(&self) -> bool {
        !self.http.is_empty() || !self.agents.is_empty()
    }

    pub(super) fn admit(&self, method: &Method, url: &Url) -> Result<Reach, Refusal> {
        // CONNECT opens a tunnel, and TRACE would echo a credential to the plugin.
        let is_method = |name: &str| method.as_str().eq_ignore_ascii_case(name);
        if is_method("CONNECT")
            || is_method("TRACE")
            || !url.username().is_empty()
            || url.password().is_some()
        {
            return Err(Refusal::Forbidden);
        }
        let covering = || self.http.iter().filter(|origin| origin.covers(url));
        let address = match url.host() {
            Some(Host::Ipv4(address)) => Some(IpAddr::from(address)),
            Some(Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        if covering().any(Origin::names_its_host) {
            Ok(Reach::Named)
        } else if covering().next().is_some() && address.is_none_or(is_public) {
            Ok(Reach::Public)
        } else {
            Err(Refusal::Denied(Denial::http(url)))
        }
    }

    pub(super) fn credentials_for(
        &self,
        url: &Url,
    ) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        let matching = self.credentials.iter().filter(|credential| credential.origin.covers(url));
        matching.map(|credential| (credential.header.clone(), credential.value.clone()))
    }

    /// Whether this covers one of a manifest's `needs`, such as `http` or `context:user`.
    pub fn meets(&self, need: &str) -> bool {
        let (kind, wanted) =
            need.split_once(':').map_or((need, None), |(kind, wanted)| (kind, Some(wanted)));
        let among =
            |names: &[String]| names.iter().any(|name| wanted.is_none_or(|wanted| wanted == name));
        match kind.replace('-', "_").as_str() {
            "http" => {
                let includes = |origin: &Origin, wanted: &str| {
                    wanted.parse().is_ok_and(|wanted| origin.includes(&wanted))
                };
                self.http.iter().any(|origin| wanted.is_none_or(|wanted| includes(origin, wanted)))
            }
            "read" => !self.directories.is_empty(),
            "write" => self.directories.iter().any(|directory| directory.writable),
            "env" => self.env.iter().any(|(name, _)| wanted.is_none_or(|wanted| wanted == name)),
            "context" => among(&self.context),
            "set_context" => among(&self.set_context),
            "conversation" => self.conversation,
            "agents" => among(&self.agents),
            _ => false,
        }
    }
}

/// Something that a plugin tried without a grant. Displays as the TOML line that would grant it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    grant: &'static str,
    /// The value to add to the grant's list, or `None` for a boolean grant.
    item: Option<String>,
}

impl Denial {
    /// The plugin chose `item`, so it is truncated and stripped of control characters.
    pub(super) fn of(grant: &'static str, item: &str) -> Self {
        const LONGEST_ITEM: usize = 120;
        Self { grant, item: Some(excerpt(item, LONGEST_ITEM)) }
    }

    pub(super) fn http(url: &Url) -> Self {
        Self::of("allow.http", &url.origin().ascii_serialization())
    }

    pub(super) fn conversation() -> Self {
        Self { grant: "allow.conversation", item: None }
    }

    /// This denial, with its item withheld if the item quotes `text`.
    pub(super) fn not_quoting(&self, text: &str) -> Self {
        let quotes = self.item.as_ref().is_some_and(|item| QuoteMatcher::new([text]).is_in(item));
        if quotes { Self::of(self.grant, WITHHELD) } else { self.clone() }
    }

    /// The grant's key, such as `allow.http`.
    pub fn grant(&self) -> &str {
        self.grant
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.item {
            Some(item) => write!(f, "{} = [{}]", self.grant, serde_json::Value::from(&**item)),
            None => write!(f, "{} = true", self.grant),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admit(origins: &[&str], method: &str, url: &str) -> Result<Reach, String> {
        let grants = Grants {
            http: origins.iter().map(|text| text.parse().unwrap()).collect(),
            ..Grants::default()
        };
        grants.admit(&method.parse().unwrap(), &url.parse().unwrap()).map_err(|refusal| {
            match refusal {
                Refusal::Forbidden => "forbidden".into(),
                Refusal::Denied(denial) => denial.to_string(),
            }
        })
    }

    #[test]
    fn a_private_host_must_be_named_with_its_port() {
        let origins = ["http://*:*", "http://10.0.0.1:81", "http://db:81"];
        assert_eq!(admit(&origins, "GET", "http://10.0.0.1:81/x"), Ok(Reach::Named));
        assert_eq!(
            admit(&origins, "GET", "http://10.0.0.1:22/x"),
            Err(r#"allow.http = ["http://10.0.0.1:22"]"#.into())
        );
        assert_eq!(
            admit(&origins, "GET", "http://2130706433/"),
            Err(r#"allow.http = ["http://127.0.0.1"]"#.into())
        );
        assert_eq!(admit(&origins, "GET", "http://db:81/"), Ok(Reach::Named));
        assert_eq!(admit(&origins, "GET", "http://db:22/"), Ok(Reach::Public));
    }

    #[test]
    fn tunnels_echoes_and_user_names_are_never_granted() {
        for (method, url) in [
            ("CONNECT", "https://a.test"),
            ("trace", "https://a.test"),
            ("GET", "https://u@a.test"),
        ] {
            assert_eq!(admit(&["https://a.test"], method, url), Err("forbidden".into()));
        }
    }

    #[test]
    fn a_directory_is_seen_under_its_own_names() {
        let seen = |path: &str| Directory::new("/base".as_ref(), path.as_ref(), false).guest;
        assert_eq!(
            ["docs", "./a/b/", "../up", "/srv/x", "."].map(seen),
            ["/docs", "/a/b", "/up", "/srv/x", "/"]
        );
    }
}
