//! What a request may give away in its verdicts' `info`, its trace and the log.
//!
//! A verdict can come long after a text was first seen, so nothing is decided along the way. Checks
//! only write what happened to a [`PrivacyLog`], and the filters are built from it at the end.

mod filter;
mod log;
mod quotes;

pub use filter::{InfoFilter, TraceFilter, WITHHELD};
pub use log::{Origin, PrivacyLog, TextId};
pub use quotes::QuoteMatcher;
