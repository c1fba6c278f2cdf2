//! The integration tests: one binary, a folder a topic. They drive the real command and the library
//! through real components, and real HTTP on loopback.

mod support;

mod agents;
mod arbitrary;
mod authoring;
mod cli;
mod config;
mod gateway;
mod guardrails;
mod mcp;
mod models;
mod parity;
mod reload;
mod repository;
mod sandbox;
mod server;
mod sessions;
mod tracing;
