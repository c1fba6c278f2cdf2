//! What every HTTP client of the host starts from.

use std::error::Error;
use std::time::Duration;

use reqwest::{ClientBuilder, redirect};
use url::{Host, Url};

/// Long enough for a distant server, but short enough to report an unreachable one promptly.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A client that follows no redirect, since one could carry a key to another server.
pub(crate) fn client() -> ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("banister/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
}

/// A [`client`] for one server that the operator named.
pub(crate) fn client_for(url: &Url) -> ClientBuilder {
    let builder = if is_loopback(url) { client().no_proxy() } else { client() };
    // Skip the system's certificates for plain HTTP: reading them takes longer than the rest of a
    // run.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// Whether `url` names this machine.
pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// The innermost cause of a network error, which is the one that a person can act on.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
