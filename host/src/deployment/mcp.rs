//! Connecting to a plan's MCP servers.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::try_join_all;

use super::Deployment;
use super::plan::Plan;
use crate::config::{Config, ConfigError};
use crate::sandbox::{CallReport, Sandbox};
use crate::tool::Tool;
use crate::tool::mcp::Fault;

/// Each server's tools.
pub type Servers = HashMap<String, Vec<Arc<dyn Tool>>>;

pub async fn connect(
    config: &Config,
    plan: &Plan<'_>,
    sandbox: &Sandbox,
    earlier: Option<&Deployment>,
) -> Result<Servers, ConfigError> {
    let connecting =
        Vec::from_iter(plan.servers.iter().map(|name| connect_one(config, name, sandbox, earlier)));
    Ok(plan.servers.iter().cloned().zip(try_join_all(connecting).await?).collect())
}

async fn connect_one(
    config: &Config,
    name: &str,
    sandbox: &Sandbox,
    earlier: Option<&Deployment>,
) -> Result<Vec<Arc<dyn Tool>>, ConfigError> {
    let same = earlier.filter(|earlier| config.has_same_server(&earlier.config, name));
    if let Some(tools) = same.and_then(|earlier| earlier.servers.get(name)) {
        return Ok(tools.clone());
    }
    let mut server = config.mcp_server(name)?;
    if let Some(observer) = sandbox.observer() {
        let name = name.to_owned();
        server = server.on_stderr(move |line| {
            observer(&CallReport {
                plugin: name.clone(),
                printed: line.into(),
                ..CallReport::default()
            })
        });
    }
    let tools = server.tools().await.map_err(|fault| {
        let advice = match fault {
            Fault::Closed | Fault::Timeout(_) => "; `--plugin-output` shows what a command prints",
            Fault::Status(401 | 403) => "; check `credentials`",
            Fault::Status(_) | Fault::Unreachable(_) => "; check `url`",
            _ => "",
        };
        config.error(&["mcp", name], format!("cannot use the MCP server `{name}`: {fault}{advice}"))
    })?;
    Ok(tools.into_iter().map(|tool| Arc::new(tool) as _).collect())
}
