//! MCP in both directions.

mod client;
mod server;
