//! Why a plugin did not load, or a call of it did not finish.

use std::time::Duration;

use bytesize::ByteSize;
use wasmtime::Trap;
use wasmtime::component::ResourceTableError;
use wasmtime_wasi::I32Exit;

use super::limits::{
    MAX_AGENT_RUNS, MAX_HANDLES, MAX_HEADER_BYTES, MAX_KEPT_BYTES, MAX_RANDOM_BYTES, MAX_SPANS,
};

/// Why a call of a plugin did not finish. No message holds anything that the plugin wrote.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// It was still running, or sleeping, at its deadline.
    #[error("it ran past its limit of {} (`limits.timeout`)", humantime::format_duration(*.0))]
    Timeout(Duration),
    /// No sandbox came free before its deadline.
    #[error("no sandbox came free within {} (`limits.timeout`)", humantime::format_duration(*.0))]
    Busy(Duration),
    /// It asked for more memory than this.
    #[error("it needs more than {} of memory (`limits.memory`)", ByteSize(*.0))]
    Memory(u64),
    /// It handed the host more than this at once.
    #[error("it returned more than {} (`limits.reply`)", ByteSize(*.0))]
    Reply(u64),
    /// It wrote more than this to files.
    #[error("it wrote more than {} to files (`limits.disk`)", ByteSize(*.0))]
    Disk(u64),
    /// It made more HTTP requests than this.
    #[error("it made more than {0} HTTP requests (`limits.http_requests`)")]
    HttpRequests(u32),
    /// It sent and received more than this.
    #[error("it moved more than {} over HTTP (`limits.http_bytes`)", ByteSize(*.0))]
    HttpBytes(u64),
    /// It held too many files, streams or other handles.
    #[error("it holds more than {MAX_HANDLES} handles")]
    Handles,
    /// It gave a request too many header bytes.
    #[error("it set more than {} of HTTP headers", ByteSize(MAX_HEADER_BYTES as u64))]
    Headers,
    /// It started too many spans.
    #[error("it started more than {MAX_SPANS} spans")]
    Spans,
    /// It ran too many agents.
    #[error("it ran more than {MAX_AGENT_RUNS} agents")]
    AgentRuns,
    /// It gave the host too much to keep.
    #[error("it left more than {} in the context and in spans", ByteSize(MAX_KEPT_BYTES))]
    Kept,
    /// It asked for too many random bytes at once.
    #[error("it asked for more than {} of random bytes at once", ByteSize(MAX_RANDOM_BYTES))]
    Random,
    /// It recursed too deep.
    #[error("it overflowed its stack")]
    StackOverflow,
    /// It exited, with whatever status, instead of answering.
    #[error("it exited instead of answering")]
    Exited,
    /// It panicked, threw, or broke a rule of WebAssembly.
    #[error("it crashed ({0})")]
    Crashed(String),
    /// Its `init`, which had worked when it was loaded, returned an error.
    #[error("its `init` returned an error")]
    Init,
    /// The host could not give it what it was granted.
    #[error("{0}")]
    Host(String),
}

impl Failure {
    pub(super) fn of(error: &wasmtime::Error, reply_limit: u64) -> Self {
        if let Some(failure) = error.downcast_ref::<Self>() {
            return failure.clone();
        }
        // Some wasmtime errors have no type to match on, so they are recognised by their message.
        let says = |words| error.chain().any(|cause| cause.to_string().contains(words));
        match error.downcast_ref::<Trap>() {
            Some(Trap::StackOverflow) => Self::StackOverflow,
            Some(Trap::UnreachableCodeReached) => Self::Crashed("a panic or an exception".into()),
            Some(trap) => Self::Crashed(trap.to_string()),
            None if error.is::<I32Exit>() => Self::Exited,
            None if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) => Self::Handles,
            None if says("store handle limit exceeded") => Self::Handles,
            None if says("too much data is being copied") => Self::Reply(reply_limit),
            None if says("requested len") => Self::Random,
            None if says("size of fields exceeds") => Self::Headers,
            None => Self::Crashed("it misused the host's interface".into()),
        }
    }
}

/// Why a plugin did not load.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The bytes are not a plugin that this host can run.
    #[error("{0}")]
    NotAPlugin(String),
    /// The bytes are not those that were pinned.
    #[error("its SHA-256 is {actual}, not the pinned one")]
    Digest {
        /// The digest that they have.
        actual: String,
    },
    /// The plugin refuses its configuration.
    #[error("it refuses its `config`: {message}")]
    Config {
        /// The path to the invalid key, if the plugin's schema found it.
        path: Vec<String>,
        /// What is wrong.
        message: String,
    },
    /// A call that starts the plugin did not finish.
    #[error("it does not start: {0}")]
    Start(#[from] Failure),
}
