//! The ways in: agents and a guarded pass-through behind OpenAI's HTTP APIs, and tools over MCP.

mod access;
mod agent;
mod check;
mod connections;
mod failure;
mod gateway;
mod mcp;
mod metrics;
mod places;
mod protocol;
mod reply_encoder;
mod request_limits;
mod routes;
mod sse_writer;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::{TcpListener, TcpSocket};

use crate::agent::Background;
use crate::config::{Audience, Config};
use crate::deployment::Live;
use crate::sandbox::Sandbox;
pub use mcp::McpServer;
use metrics::Metrics;

/// Room for a burst of connections. The system lowers it to its own limit.
const BACKLOG: u32 = 4096;

/// A server that has loaded its configuration and holds its address.
pub struct Server {
    listener: TcpListener,
    state: Arc<ServerState>,
}

/// What all requests share.
struct ServerState {
    live: Live,
    audience: Audience,
    metrics: Arc<Metrics>,
    background: Arc<Background>,
}

impl Server {
    /// Loads `config`, and follows its changes from then on. Any address but loopback needs keys.
    pub async fn bind(
        address: SocketAddr,
        config: Config,
        sandbox: Sandbox,
    ) -> anyhow::Result<Self> {
        let is_loopback = address.ip().to_canonical().is_loopback();
        let audience = if is_loopback { Audience::Loopback } else { Audience::Network };
        let live = Live::start(config.served_to(audience), sandbox).await?;
        let listener = listen(address)
            .map_err(|error| anyhow::anyhow!("cannot listen on {address}: {error}"))?;
        Ok(Self {
            listener,
            state: Arc::new(ServerState {
                live,
                audience,
                metrics: Arc::default(),
                background: Arc::default(),
            }),
        })
    }

    /// Where it listens, with the port that the system chose for port 0.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `stop`. It then lets the requests and monitors in progress finish, and delivers their traces.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let Self { listener, state } = self;
        let deadline =
            connections::serve(listener, routes::router(state.clone()), &state.live, stop).await;
        state.background.drain(deadline).await;
        crate::session::finish_writes().await;
        let tracer = state.live.current().runner().tracer().clone();
        // A processor's panic has been reported, and there is nothing more to stop.
        let _ = tokio::task::spawn_blocking(move || tracer.flush()).await;
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows, reusing the address would let another program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
