//! Traces: what they hold, and where they go.

mod export;
mod files;
mod library;
mod privacy;
mod store;
mod view;
