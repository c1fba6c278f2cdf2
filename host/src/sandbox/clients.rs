//! The HTTP connections that a plugin's calls share.

use std::net::SocketAddr;
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::OnceCell;

use super::address::is_public;
use super::grants::Reach;
use crate::net;

/// Idle connections are capped because each holds a file descriptor.
const IDLE_CONNECTIONS_PER_HOST: usize = 16;
/// Idle connections close soon, because a wildcard grant allows any number of hosts.
const IDLE_TIME: Duration = Duration::from_secs(10);

/// One plugin's HTTP clients. Named hosts and wildcard grants use separate pools, so that a
/// wildcard cannot reuse a connection to a private address.
#[derive(Default)]
pub struct Clients {
    named: OnceCell<reqwest::Client>,
    public: OnceCell<reqwest::Client>,
}

impl Clients {
    pub async fn get(&self, reach: Reach) -> reqwest::Result<&reqwest::Client> {
        // No proxy: it would resolve names itself, bypassing the public-address filter.
        let builder = || {
            net::client()
                .no_proxy()
                .pool_max_idle_per_host(IDLE_CONNECTIONS_PER_HOST)
                .pool_idle_timeout(IDLE_TIME)
        };
        match reach {
            Reach::Named => self.named.get_or_try_init(async || builder().build()).await,
            Reach::Public => {
                self.public
                    .get_or_try_init(async || builder().dns_resolver(PublicOnly).build())
                    .await
            }
        }
    }
}

/// Resolves a name once and keeps its public addresses, which are then the ones connected to.
struct PublicOnly;

#[derive(Debug, thiserror::Error)]
#[error("the name has no public address")]
pub struct NotPublic;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<SocketAddr> = found.filter(|address| is_public(address.ip())).collect();
            if public.is_empty() {
                Err(NotPublic.into())
            } else {
                Ok(Box::new(public.into_iter()) as Addrs)
            }
        })
    }
}
