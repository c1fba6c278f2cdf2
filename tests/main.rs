//! The integration tests: one binary, a file a topic. They drive the real command and the library
//! through real components, and real HTTP on loopback.

mod support;

mod agent_loop;
mod authoring;
#[cfg(unix)]
mod authoring_languages;
mod authoring_sharing;
mod chat;
mod eval;
mod gateway;
mod gateway_responses;
mod kubernetes;
mod mcp_client;
mod mcp_server;
mod models;
mod real_model;
mod reload;
mod reload_load;
mod scripted;
mod server;
mod server_clients;
mod server_limits;
mod sessions;
mod tracing_export;
mod tracing_library;
mod tracing_privacy;
mod tracing_store;
mod tracing_view;
mod bundled;
mod check;
mod configuration;
mod examples;
mod grants;
mod handoffs;
mod library;
mod limits;
mod packaging;
mod racing;
mod redaction;
mod snapshots;
mod stages;
mod streaming;
