//! Stored conversations.

mod cancelled;
mod storage;
