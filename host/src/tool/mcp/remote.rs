//! One of a server's tools.

use std::sync::Arc;

use async_trait::async_trait;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents};

use super::connection::Connection;
use crate::text::excerpt;
use crate::tool::{Definition, Tool, ToolError};
use crate::{Call, Schema};

const LEFT_OUT: &str = "[content that is not text was left out]";

/// A tool that an MCP server runs.
#[derive(Clone)]
pub struct RemoteTool {
    definition: Definition,
    connection: Arc<Connection>,
}

impl RemoteTool {
    /// `None` if the tool's schema is invalid, so that the server's other tools still load.
    pub(super) fn new(listed: rmcp::model::Tool, connection: &Arc<Connection>) -> Option<Self> {
        let Ok(parameters) = Schema::new((*listed.input_schema).clone().into()) else {
            let name = excerpt(&listed.name, 64);
            tracing::warn!("the MCP tool `{name}` is left out: its schema is not valid");
            return None;
        };
        let description = listed.description.unwrap_or_default().into();
        let definition = Definition { name: listed.name.into(), description, parameters };
        Some(Self { definition, connection: connection.clone() })
    }
}

#[async_trait]
impl Tool for RemoteTool {
    fn definition(&self) -> &Definition {
        &self.definition
    }

    async fn call(&self, arguments: &str, _: &Call) -> Result<String, ToolError> {
        let arguments = serde_json::from_str(arguments)
            .map_err(|_| ToolError::Reported("the arguments must be a JSON object".into()))?;
        let request = CallToolRequestParams::new(self.definition.name.clone());
        let result = self.connection.call(request.with_arguments(arguments)).await?;
        let text = readable(&result);
        if result.is_error == Some(true) { Err(ToolError::Reported(text)) } else { Ok(text) }
    }
}

/// A result as text that guardrails can read. Structured content duplicates any text, so it is used
/// only when there is none.
fn readable(result: &CallToolResult) -> String {
    let texts = Vec::from_iter(result.content.iter().map(text));
    match &result.structured_content {
        Some(value) if texts.iter().all(Option::is_none) => value.to_string(),
        _ => Vec::from_iter(texts.iter().map(|text| text.unwrap_or(LEFT_OUT))).join("\n"),
    }
}

fn text(block: &ContentBlock) -> Option<&str> {
    match block {
        ContentBlock::Text(content) => Some(&content.text),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => Some(text),
            _ => None,
        },
        _ => None,
    }
}
