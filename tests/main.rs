//! The integration tests: one binary, a file a topic. They drive the real command and the library
//! through real components, and real HTTP on loopback.

mod support;

mod agent_loop;
mod arbitrary;
mod architecture;
mod authoring;
#[cfg(unix)]
mod authoring_languages;
mod authoring_sharing;
mod bundled;
mod chat;
mod check;
#[cfg(unix)]
mod colour;
mod completions;
mod configuration;
mod configuration_schema;
mod eval;
mod examples;
mod gateway;
mod gateway_fields;
mod gateway_responses;
mod grants;
mod handoffs;
mod kubernetes;
mod library;
mod limits;
mod mcp_client;
mod mcp_server;
mod models;
mod models_failing;
mod packaging;
mod racing;
mod real_model;
mod redaction;
mod reload;
mod reload_cuts;
mod reload_load;
mod scripted;
mod server;
mod server_clients;
mod server_limits;
mod sessions;
mod sessions_cancelled;
mod snapshots;
mod stages;
mod streaming;
mod tracing_export;
mod tracing_files;
mod tracing_library;
mod tracing_privacy;
mod tracing_store;
mod tracing_view;
