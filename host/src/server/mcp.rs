//! A deployment's sandboxed tools, behind their guardrails, for any MCP client.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
    Tool,
};
use rmcp::service::{
    NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext,
};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::Cause;
use crate::agent::{Background, RequestOptions, ToolAnswer, Toolset};
use crate::deployment::Live;
use crate::tool::Definition;
use crate::trace::{TraceOptions, Tracing};

/// Offers the [`toolset`](crate::deployment::Deployment::toolset) of a deployment to one client.
pub struct McpServer {
    live: Live,
    context: Map<String, Value>,
    trace: TraceOptions,
    background: Arc<Background>,
    announcers: parking_lot::Mutex<JoinSet<()>>,
}

impl McpServer {
    /// Serves `live`, which was started with [`Scope::Tools`](crate::deployment::Scope::Tools).
    /// Each call starts from a copy of `context`.
    pub fn new(live: Live, context: Map<String, Value>) -> Self {
        let group_id = Some(format!("mcp_{:016x}", rand::random::<u64>()));
        let trace = TraceOptions { group_id, ..TraceOptions::from("MCP tool call") };
        Self { live, context, trace, background: Arc::default(), announcers: Default::default() }
    }

    /// Speaks the protocol until the client closes `input`.
    pub async fn serve_on(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> anyhow::Result<()> {
        let (live, background) = (self.live.clone(), self.background.clone());
        match self.serve((input, output)).await {
            Ok(running) => {
                running.waiting().await?;
                background
                    .drain(Instant::now() + live.current().config().server.drain_timeout)
                    .await;
                Ok(())
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            // The error would quote the message, which nothing has checked.
            Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
                anyhow::bail!("the client did not open with an MCP request")
            }
            Err(error) => Err(error.into()),
        }
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("banister", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(offered(&self.live)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        client: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let deployment = self.live.current();
        let no_tools = || ErrorData::invalid_params("no tool is offered", None);
        let toolset = deployment.toolset().ok_or_else(no_tools)?;
        let arguments = Value::from(request.arguments.unwrap_or_default()).to_string();
        let options = RequestOptions {
            context: self.context.clone().into(),
            tracing: Tracing::On(self.trace.clone()),
            background: Some(self.background.clone()),
            ..RequestOptions::default()
        };
        let calling = toolset.call_with(options, &request.name, &arguments);

        let ToolAnswer { text, is_error } = match client.ct.run_until_cancelled(calling).await {
            Some(Ok(answer)) => answer,
            Some(Err(Cause::InvalidRequest(fault))) => {
                return Err(ErrorData::invalid_params(fault, None));
            }
            Some(Err(cause)) => {
                tracing::warn!("{}", cause.for_log());
                ToolAnswer { text: format!("Error: {}", cause.summary()), is_error: true }
            }
            None => return Err(ErrorData::internal_error("the call was cancelled", None)),
        };
        let result = if is_error { CallToolResult::error } else { CallToolResult::success };
        Ok(result(vec![ContentBlock::text(text)]).into())
    }

    /// A client that opens with `initialize` hears of changes without asking.
    async fn on_initialized(&self, client: NotificationContext<RoleServer>) {
        let mut changes = Changes::from_now(&self.live);
        let mut announcers = self.announcers.lock();
        if announcers.is_empty() {
            announcers.spawn(async move {
                changes.next().await;
                while client.peer.notify_tool_list_changed().await.is_ok() {
                    changes.next().await;
                }
            });
        }
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    /// From the protocol's revision 2026-07-28 on, a client subscribes.
    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = Changes::from_now(&self.live);
        loop {
            tokio::select! {
                () = subscription.cancelled() => return Ok(()),
                // Notifying fails only where the client has gone, or did not subscribe.
                () = changes.next() => drop(subscription.sink().notify_tool_list_changed().await),
            }
        }
    }
}

fn offered(live: &Live) -> Vec<Tool> {
    let tool = |Definition { name, description, parameters }: &Definition| {
        let mut schema = parameters.document().as_object().cloned().unwrap_or_default();
        // MCP requires a tool's schema to have the type `object`.
        schema.insert("type".into(), "object".into());
        Tool::new(name.clone(), description.clone(), schema)
    };
    live.current().toolset().into_iter().flat_map(Toolset::definitions).map(tool).collect()
}

/// The reloads that change the list of tools.
struct Changes {
    live: Live,
    generation: u64,
    tools: Vec<Tool>,
}

impl Changes {
    fn from_now(live: &Live) -> Self {
        Self { live: live.clone(), generation: live.status().generation, tools: offered(live) }
    }

    async fn next(&mut self) {
        loop {
            self.generation = self.live.later_than(self.generation).await;
            let earlier = std::mem::replace(&mut self.tools, offered(&self.live));
            if earlier != self.tools {
                return;
            }
        }
    }
}
