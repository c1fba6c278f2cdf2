//! MCP errors with messages written by the host, because rmcp's own quote the server.

use std::time::Duration;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use super::MAX_MESSAGE_BYTES;
use crate::net::root_cause;
use crate::tool::ToolError;

/// Why an MCP server gave no answer. It quotes nothing that the server sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// Its program did not start.
    #[error("cannot start {0}")]
    Start(String),
    /// No request got through.
    #[error("the server cannot be reached ({0})")]
    Unreachable(String),
    /// It refused a request with this HTTP status.
    #[error("the server answered with the HTTP status {0}")]
    Status(u16),
    /// Its program ended, or it hung up.
    #[error("the server closed the connection")]
    Closed,
    /// It took longer than this.
    #[error("the server did not answer within {}", humantime::format_duration(*.0))]
    Timeout(Duration),
    /// It sent more than the host takes.
    #[error("the server's answer is over {} MiB", MAX_MESSAGE_BYTES >> 20)]
    TooLarge,
    /// It refused a request with this JSON-RPC error code.
    #[error("the server answered with the error code {0}")]
    Refused(i32),
    /// Its answer broke the protocol.
    #[error("the server's answer does not follow the protocol")]
    Protocol,
}

impl From<Fault> for ToolError {
    fn from(fault: Fault) -> Self {
        Self::Broke(fault.to_string())
    }
}

impl From<ClientInitializeError> for Fault {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::ConnectionClosed(_) => Self::Closed,
            ClientInitializeError::JsonRpcError(error) => Self::Refused(error.code.0),
            ClientInitializeError::ResponseTooLarge { .. } => Self::TooLarge,
            _ => Self::Protocol,
        }
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => Self::Closed,
            ServiceError::McpError(error) => Self::Refused(error.code.0),
            ServiceError::ResponseTooLarge { .. } => Self::TooLarge,
            _ => Self::Protocol,
        }
    }
}

impl From<DynamicTransportError> for Fault {
    fn from(error: DynamicTransportError) -> Self {
        let Ok(error) = error.error.downcast::<StreamableHttpError<reqwest::Error>>() else {
            return Self::Closed;
        };
        match *error {
            StreamableHttpError::Client(error) => match error.status() {
                Some(status) => Self::Status(status.as_u16()),
                None => Self::Unreachable(root_cause(&error.without_url())),
            },
            StreamableHttpError::HttpStatus(error) => Self::Status(error.status),
            StreamableHttpError::AuthRequired(_) => Self::Status(401),
            StreamableHttpError::InsufficientScope(_) => Self::Status(403),
            StreamableHttpError::UnexpectedServerResponse(text) => {
                let status =
                    text.strip_prefix("HTTP ").and_then(|rest| rest.get(..3)?.parse().ok());
                status.map_or(Self::Protocol, Self::Status)
            }
            StreamableHttpError::ResponseBodyTooLarge { .. } => Self::TooLarge,
            StreamableHttpError::UnexpectedContentType(_) | StreamableHttpError::Deserialize(_) => {
                Self::Protocol
            }
            _ => Self::Closed,
        }
    }
}
