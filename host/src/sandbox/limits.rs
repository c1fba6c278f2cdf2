//! What one call of a plugin may use.

use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::units;

/// A local check takes microseconds, so this timeout only ends one that hangs.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(5);
/// The timeout for tools, and for plugins that wait on servers or models.
const WAITING_TIMEOUT: Duration = Duration::from_secs(60);
/// Room for a Python runtime, the largest subject, and copies of it.
const MEMORY: ByteSize = ByteSize::mib(128);
/// The reply limit: as much as a check can read, and more than a model's context holds.
const REPLY: ByteSize = ByteSize::mib(8);
/// The disk limit: plenty for a report, but too little to fill a disk.
const DISK: ByteSize = ByteSize::mib(64);
/// Enough to follow redirects or page through an API, too few to flood a server.
const HTTP_REQUESTS: u32 = 32;
/// The HTTP traffic limit: a few large documents. The host buffers what a plugin sends.
const HTTP_BYTES: ByteSize = ByteSize::mib(32);

/// Compiling cannot be cancelled, so its input is bounded. A Python plugin is about 20 MiB.
pub const MAX_COMPONENT_BYTES: u64 = 128 << 20;
/// Rust's, Python's and JavaScript's components have one memory, a few tables and some dozens of
/// core instances. These leave room for components that are composed of several.
pub(super) const MAX_MEMORIES: u32 = 4;
pub(super) const MAX_TABLES: u32 = 8;
pub(super) const MAX_CORE_INSTANCES: u32 = 512;
pub(super) const MAX_TABLE_ELEMENTS: usize = 200_000;
/// A quarter of the fiber stack that a call runs on. Host functions need the rest.
pub(super) const MAX_STACK_BYTES: usize = 512 << 10;
/// What a guest may hand over at once: the largest subject, with room to spare.
pub(super) const MAX_TRANSFER_BYTES: usize = 16 << 20;
/// Open files, streams and the like. Each can hold one of the process's descriptors.
pub(super) const MAX_HANDLES: usize = 256;
/// A findings list takes several times the room of the text that it is about.
pub(super) const MAX_VERDICT_BYTES: usize = 64 << 20;
/// Enough random bytes for any key, but too few to stall a thread.
pub(super) const MAX_RANDOM_BYTES: u64 = 64 << 10;
/// The most that common servers accept, for a request's headers and for each part of its URL.
pub(super) const MAX_HEADER_BYTES: usize = 32 << 10;
/// A few screens of debug output. The rest is dropped, and the plugin continues.
pub(super) const MAX_PRINTED_BYTES: usize = 16 << 10;
/// Context values and span data outlive the call, in the host's memory.
pub(super) const MAX_KEPT_BYTES: u64 = 1 << 20;
/// More spans from one call would clutter the trace.
pub(super) const MAX_SPANS: u64 = 256;
/// Agent runs are capped because each one costs model calls.
pub(super) const MAX_AGENT_RUNS: u64 = 16;
/// The most denials logged for one call. More would flood the log.
pub(super) const MAX_DENIALS: usize = 8;

/// The limits that an operator can set. Each is for one call.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Time, the wait for a free sandbox included. Unless set, 5 s, or 60 s for a tool and for a
    /// plugin that is granted HTTP or agents.
    #[serde(deserialize_with = "units::duration")]
    #[schemars(schema_with = "units::duration_schema")]
    pub timeout: Option<Duration>,
    /// Bytes of all its memories and tables together.
    #[serde(deserialize_with = "units::size")]
    #[schemars(schema_with = "units::size_schema")]
    pub memory: u64,
    /// Bytes that it returns.
    #[serde(deserialize_with = "units::size")]
    #[schemars(schema_with = "units::size_schema")]
    pub reply: u64,
    /// Bytes that it writes to files.
    #[serde(deserialize_with = "units::size")]
    #[schemars(schema_with = "units::size_schema")]
    pub disk: u64,
    /// HTTP requests.
    pub http_requests: u32,
    /// Bytes of HTTP bodies, sent and received.
    #[serde(deserialize_with = "units::size")]
    #[schemars(schema_with = "units::size_schema")]
    pub http_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: None,
            memory: MEMORY.as_u64(),
            reply: REPLY.as_u64(),
            disk: DISK.as_u64(),
            http_requests: HTTP_REQUESTS,
            http_bytes: HTTP_BYTES.as_u64(),
        }
    }
}

impl Limits {
    pub(super) fn timeout(&self, waits_on_others: bool) -> Duration {
        self.timeout.unwrap_or(if waits_on_others { WAITING_TIMEOUT } else { LOCAL_TIMEOUT })
    }
}
