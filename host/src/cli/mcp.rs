//! `banister mcp`

use banister::deployment::{Live, LiveOptions, Scope};
use banister::server::McpServer;
use serde_json::{Map, Value};

use super::help::examples;
use super::input::json_object;
use super::{Exit, Project};

/// Offer the sandboxed tools, behind their guardrails, to an MCP client on stdin and stdout
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "banister mcp",
    "banister mcp -c shop/banister.toml --agent support",
]))]
pub struct Args {
    /// Whose tools to offer [default: the default agent's, or with no agent every tool plugin
    /// that has a table]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// The local context of each call, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    context: Option<Map<String, Value>>,
}

impl Args {
    pub async fn execute(self, project: &Project) -> anyhow::Result<Exit> {
        let config = project.config()?.with_agent(self.agent.as_deref())?;
        let options = LiveOptions { scope: Scope::Tools, ..LiveOptions::default() };
        let live = Live::start_with(config, project.sandbox()?, options).await?;
        if live.current().toolset().is_none_or(|toolset| toolset.definitions().is_empty()) {
            tracing::warn!("there is no sandboxed tool to offer; name one in an agent's `tools`");
        }
        let server = McpServer::new(live.clone(), self.context.unwrap_or_default());
        let served = server.serve_on(tokio::io::stdin(), tokio::io::stdout()).await;
        live.current().runner().tracer().flush();
        served.map(|()| Exit::Done)
    }
}
