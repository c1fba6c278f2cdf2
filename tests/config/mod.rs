//! `banister.toml`, and its schema.

mod schema;
mod validation;
