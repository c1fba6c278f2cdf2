//! Writing, building and sharing plugins.

mod commands;
#[cfg(unix)]
mod languages;
mod sharing;
