//! The agent loop, from the command line and from Rust.

mod handoffs;
mod library;
mod racing;
mod turns;
