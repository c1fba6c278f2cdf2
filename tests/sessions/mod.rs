//! Stored conversations.

mod cancelled;
mod handoffs;
mod storage;
