//! The connection to an MCP server, which is reopened when lost.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientConfig, Implementation, ProtocolVersion, Tool,
};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceError, ServiceExt};
use tokio::sync::Mutex;

use super::child::Child;
use super::{Fault, MAX_MESSAGE_BYTES, Server, Transport};
use crate::net;
use crate::tool::ToolError;

pub struct Connection {
    server: Server,
    session: Mutex<Option<Arc<Session>>>,
}

struct Session {
    service: RunningService<RoleClient, ClientConfig>,
    child: Option<Child>,
}

impl Connection {
    pub fn new(server: Server) -> Self {
        Self { server, session: Mutex::default() }
    }

    pub async fn list(&self) -> Result<Vec<Tool>, Fault> {
        self.in_time(async { Ok(self.session().await?.service.list_all_tools().await?) }).await
    }

    /// A call is never sent twice, since it may have taken effect.
    pub async fn call(&self, request: CallToolRequestParams) -> Result<CallToolResult, ToolError> {
        let answer = self.in_time(async {
            let session = self.session().await?;
            let answer = session.service.call_tool(request).await;
            // rmcp fails a dead child's calls just before it marks the transport closed, so drop
            // the session now.
            if session.child.is_some() && matches!(answer, Err(ServiceError::TransportClosed)) {
                self.session.lock().await.take_if(|kept| Arc::ptr_eq(kept, &session));
            }
            Ok(answer)
        });
        match answer.await? {
            Ok(result) => Ok(result),
            Err(ServiceError::McpError(error)) => Err(ToolError::Reported(error.message.into())),
            Err(error) => Err(Fault::from(error).into()),
        }
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let timeout = self.server.timeout;
        tokio::time::timeout(timeout, work).await.map_err(|_| Fault::Timeout(timeout))?
    }

    async fn session(&self) -> Result<Arc<Session>, Fault> {
        let mut kept = self.session.lock().await;
        kept.take_if(|session| session.service.is_transport_closed());
        match &*kept {
            Some(session) => Ok(session.clone()),
            None => Ok(kept.insert(Arc::new(open(&self.server).await?)).clone()),
        }
    }
}

/// The client declares no capability, so a server cannot ask it for a model call or for files.
async fn open(server: &Server) -> Result<Session, Fault> {
    let identity = Implementation::new("banister", env!("CARGO_PKG_VERSION"));
    let mut client = ClientConfig::new(Default::default(), identity);
    client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    match &server.transport {
        Transport::Stdio(command) => {
            let (child, output, input) = Child::start(command, server.on_stderr.clone())?;
            let transport =
                AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_MESSAGE_BYTES);
            Ok(Session { service: client.serve(transport).await?, child: Some(child) })
        }
        Transport::Http(url, headers) => {
            let http = net::client_for(url).default_headers(headers.clone()).build();
            let http = http.map_err(|error| Fault::Unreachable(net::root_cause(&error)))?;
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
            config.max_sse_event_size = MAX_MESSAGE_BYTES;
            config.max_json_response_size = MAX_MESSAGE_BYTES;
            let transport = StreamableHttpClientTransport::with_client(http, config);
            Ok(Session { service: client.serve(transport).await?, child: None })
        }
    }
}
