//! Tools from a Model Context Protocol server. They run outside the sandbox.
//!
//! ```no_run
//! # async fn example(agent: banister::Agent) -> anyhow::Result<()> {
//! use banister::tool::mcp::Server;
//!
//! let mut command = std::process::Command::new("python3");
//! command.arg("orders.py").env("REGION", "eu");
//! let tools = Server::command(command).tools().await?;
//! let agent = tools.into_iter().fold(agent, banister::Agent::tool);
//! # Ok(()) }
//! ```

mod child;
mod connection;
mod fault;
mod remote;

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use url::Url;

use connection::Connection;
pub use fault::Fault;
pub use remote::RemoteTool;

/// The same as the default timeout for a plugin's tools.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// The same as the default limit on a plugin's reply.
const MAX_MESSAGE_BYTES: usize = 8 << 20;

type Listener = Arc<dyn Fn(&str) + Send + Sync>;

/// How to reach an MCP server.
pub struct Server {
    transport: Transport,
    timeout: Duration,
    on_stderr: Option<Listener>,
}

enum Transport {
    Stdio(Command),
    Http(Url, HeaderMap),
}

impl Server {
    /// A program that speaks on its standard input and output. It gets only the variables that
    /// `command` sets, and is ended when the last of its tools is dropped.
    pub fn command(command: Command) -> Self {
        Self::new(Transport::Stdio(command))
    }

    /// A streamable HTTP endpoint, and the headers of every request to it.
    pub fn url(url: Url, headers: HeaderMap) -> Self {
        Self::new(Transport::Http(url, headers))
    }

    fn new(transport: Transport) -> Self {
        Self { transport, timeout: DEFAULT_TIMEOUT, on_stderr: None }
    }

    /// How long it may take to start and list its tools, and to answer each call. The default is a minute.
    pub fn timeout(self, timeout: impl Into<Option<Duration>>) -> Self {
        Self { timeout: timeout.into().unwrap_or(self.timeout), ..self }
    }

    /// Calls `listener` with each line of a program's standard error, which is otherwise discarded.
    /// No guardrail has checked those lines.
    pub fn on_stderr(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_stderr: Some(Arc::new(listener)), ..self }
    }

    /// Connects, and asks what it offers. The tools share the connection.
    pub async fn tools(self) -> Result<Vec<RemoteTool>, Fault> {
        let connection = Arc::new(Connection::new(self));
        let listed = connection.list().await?;
        Ok(listed.into_iter().filter_map(|tool| RemoteTool::new(tool, &connection)).collect())
    }
}
