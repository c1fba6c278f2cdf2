//! `banister serve`

use std::io;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use banister::server::Server;

use super::help::examples;
use super::{Exit, Project};

/// Serve agents and guarded models over OpenAI's APIs, and reload when a file changes
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister serve",
    "banister serve --listen 0.0.0.0:8080 --log-format json",
]))]
pub struct Args {
    /// HOST:PORT, or a port on loopback. Any other address needs `keys` in [server]
    #[arg(long, value_name = "ADDR", env = "BANISTER_LISTEN", default_value = "127.0.0.1:8787", value_parser = address)]
    listen: SocketAddr,
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        raise_descriptor_limit();
        let server = Server::bind(self.listen, project.config()?, project.sandbox()?).await?;
        let stop = stop_signal()?;
        tracing::info!("listening on http://{}", server.address()?);
        server.run(stop).await;
        Ok(Exit::Done)
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.parse().ok().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    (on_loopback.or_else(|| text.to_socket_addrs().ok()?.next()))
        .ok_or("expected an address such as 127.0.0.1:8787")
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        // A Ctrl-C during graceful shutdown exits at once.
        tokio::spawn(async move {
            interrupt.recv().await;
            std::process::exit(Exit::Interrupted as i32);
        });
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

/// A stream takes two descriptors, and the usual soft limit is 1,024.
fn raise_descriptor_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        /// The most that macOS grants where its hard limit is infinite.
        const OPEN_MAX: u64 = 10_240;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let current = maximum.or(current.map(|current| current.max(OPEN_MAX)));
        if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, maximum }) {
            tracing::warn!("cannot raise the limit on open files: {error}");
        }
    }
}
