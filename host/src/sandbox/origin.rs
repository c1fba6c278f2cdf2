//! The origins that a grant names.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use url::{Host, Url};

/// A scheme, a host and a port, such as `https://api.example.com`. The host may be `*` or start
/// with `*.`, and the port may be `*`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin {
    scheme: String,
    hosts: Hosts,
    /// `None` means any port.
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    Any,
    /// Subdomains: names that end with this suffix, which starts with a dot.
    Below(String),
    Exactly(Host),
}

impl Origin {
    /// Whether `url` lies at this origin.
    pub fn covers(&self, url: &Url) -> bool {
        let host_fits = match (&self.hosts, url.host()) {
            (Hosts::Any, Some(_)) => true,
            (Hosts::Below(suffix), Some(Host::Domain(name))) => {
                name.len() > suffix.len() && name.ends_with(suffix)
            }
            (Hosts::Exactly(host), Some(asked)) => *host == asked,
            _ => false,
        };
        let port_fits = self.port.is_none() || self.port == url.port_or_known_default();
        host_fits && port_fits && url.scheme() == self.scheme
    }

    /// Whether the operator wrote out the host, and so may mean a private one.
    pub fn names_its_host(&self) -> bool {
        matches!(self.hosts, Hosts::Exactly(_))
    }

    /// Whether this origin covers every URL that `other` covers.
    pub fn includes(&self, other: &Self) -> bool {
        let hosts_fit = match (&self.hosts, &other.hosts) {
            (Hosts::Any, _) => true,
            (Hosts::Below(suffix), Hosts::Below(name) | Hosts::Exactly(Host::Domain(name))) => {
                name.ends_with(suffix)
            }
            (own, theirs) => own == theirs,
        };
        hosts_fit && self.scheme == other.scheme && (self.port.is_none() || self.port == other.port)
    }

    pub(crate) fn covers_any_host(&self) -> bool {
        self.hosts == Hosts::Any
    }
}

fn default_port(scheme: &str) -> u16 {
    if scheme == "https" { 443 } else { 80 }
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let scheme = ["https", "http"].into_iter().find(|known| known.eq_ignore_ascii_case(scheme));
        let scheme = scheme.ok_or("an origin starts with https:// or http://")?;
        let authority = rest.strip_suffix('/').unwrap_or(rest);
        if authority.contains(['/', '?', '#', '@']) {
            return Err("an origin is a scheme, a host and a port, with no path or user name");
        }
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            None => (authority, Some(default_port(scheme))),
            Some((host, "*")) => (host, None),
            Some((host, port)) => {
                (host, Some(port.parse().map_err(|_| "the port must be a number or *")?))
            }
        };
        let parse = |host: &str| Host::parse(host).ok().filter(|_| !host.contains('*'));
        let hosts = match host.strip_prefix("*.").map(parse) {
            None if host == "*" => Some(Hosts::Any),
            None => parse(host).map(Hosts::Exactly),
            Some(Some(Host::Domain(name))) => Some(Hosts::Below(format!(".{name}"))),
            Some(_) => None,
        };
        Ok(Self {
            scheme: scheme.into(),
            hosts: hosts.ok_or("the host must be a name, an address, *.NAME or *")?,
            port,
        })
    }
}

impl TryFrom<String> for Origin {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::Any => write!(f, "{}://*", self.scheme),
            Hosts::Below(suffix) => write!(f, "{}://*{suffix}", self.scheme),
            Hosts::Exactly(host) => write!(f, "{}://{host}", self.scheme),
        }?;
        match self.port {
            None => f.write_str(":*"),
            Some(port) if port == default_port(&self.scheme) => Ok(()),
            Some(port) => write!(f, ":{port}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn covers(origin: &str, url: &str) -> bool {
        origin.parse::<Origin>().unwrap().covers(&url.parse().unwrap())
    }

    #[test]
    fn spellings_of_one_origin_are_equal() {
        assert!(covers("HTTPS://API.Example.com:443/", "https://api.example.com/orders?id=1"));
        assert!(covers("https://bücher.example", "https://xn--bcher-kva.example"));
        assert!(covers("http://127.0.0.1:81", "http://0x7f.1:81"));
        assert!(covers("http://[::1]", "http://[0:0::1]:80"));
    }

    #[test]
    fn what_is_not_an_origin_is_refused() {
        let paths = [
            "https://example.com/api",
            "https://user@example.com",
            "example.com",
            "ftp://example.com",
        ];
        let hosts = [
            "https://",
            "https://*example.com",
            "https://a.*.com",
            "https://*.1.2.3.4",
            "https://a:b",
        ];
        for text in paths.into_iter().chain(hosts) {
            assert!(text.parse::<Origin>().is_err(), "{text}");
        }
    }

    const NAME: &str = "[a-w][a-w0-9]{0,6}(\\.[a-w]{1,5}){1,2}";

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_exact_origin_covers_only_itself(host in NAME, other in NAME, port: u16, other_port: u16) {
            let origin = format!("https://{host}:{port}");
            let covers = |url: String| covers(&origin, &url);
            assert!(covers(format!("{origin}/{other}")));
            assert!(!covers(format!("http://{host}:{port}")));
            assert!(!covers(format!("https://{other}.{host}:{port}")));
            assert!(!covers(format!("https://{host}.{other}:{port}")));
            assert_eq!(covers(format!("https://{host}:{port}@{other}:{port}")), host == other);
            assert_eq!(covers(format!("https://{host}:{other_port}")), port == other_port);
        }

        #[test]
        fn a_wildcard_ends_on_a_label(host in NAME, label in "[a-w]{1,8}") {
            let covers = |url: String| covers(&format!("https://*.{host}"), &url);
            assert!(covers(format!("https://{label}.{host}")));
            assert!(!covers(format!("https://{host}")));
            assert!(!covers(format!("https://{label}{host}")));
            assert!(!covers(format!("https://{label}.{host}.x")));
            assert!(!covers(format!("https://x/{label}.{host}")));
        }

        #[test]
        fn an_origin_reads_back_as_it_is_shown(text in "https?://(\\*|\\*\\.)?[a-w.:\\[\\]0-9*]{0,12}") {
            if let Ok(origin) = text.parse::<Origin>() {
                assert_eq!(origin.to_string().parse(), Ok(origin));
            }
        }
    }
}
