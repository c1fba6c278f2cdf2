//! The `[server]` table.

use std::num::NonZeroUsize;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Config;
use crate::units;

/// As much as one check reads.
const MAX_BODY: ByteSize = ByteSize::mib(8);
/// A stream mostly waits on its model, and costs two descriptors and little memory.
const MAX_CONCURRENT: usize = 4096;
/// Time to send the largest body over a poor line.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);
/// Kubernetes kills a pod 30 seconds after it asks it to stop.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(25);

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerTable {
    /// The agents and models that a client may name. Unless set, the default agent, or without
    /// one every model.
    pub expose: Option<Vec<String>>,
    /// The context keys that a client may set.
    pub client_context: Vec<String>,
    /// Kinds of content that may pass through unread.
    pub allow_unchecked: Vec<Media>,
    /// Whether only confidential guardrails read a client's system prompt and tool definitions.
    trust_system_prompt: bool,
    /// The keys that clients authenticate with.
    pub keys: Vec<ApiKey>,
    /// More names that `Host` may hold on loopback, such as a proxy's.
    pub hosts: Vec<String>,
    /// The largest body of a request.
    #[serde(deserialize_with = "units::size")]
    #[schemars(schema_with = "units::size_schema")]
    max_body: u64,
    /// The most POST requests at once.
    max_concurrent: Option<NonZeroUsize>,
    /// How long a client may take over its headers, over its body, or to read on.
    #[serde(deserialize_with = "units::duration")]
    #[schemars(schema_with = "units::duration_schema")]
    client_timeout: Option<Duration>,
    /// How long requests may go on after the server is told to stop.
    #[serde(deserialize_with = "units::duration")]
    #[schemars(schema_with = "units::duration_schema")]
    drain_timeout: Option<Duration>,
}

impl Default for ServerTable {
    fn default() -> Self {
        Self {
            expose: None,
            client_context: Vec::new(),
            allow_unchecked: Vec::new(),
            trust_system_prompt: false,
            keys: Vec::new(),
            hosts: Vec::new(),
            max_body: MAX_BODY.as_u64(),
            max_concurrent: None,
            client_timeout: None,
            drain_timeout: None,
        }
    }
}

/// What `banister serve` offers, and its limits.
#[derive(Clone)]
pub struct ServerConfig {
    expose: Option<Vec<String>>,
    pub client_context: Vec<String>,
    pub allow_unchecked: Vec<Media>,
    pub trust_system_prompt: bool,
    pub keys: Vec<ApiKey>,
    pub hosts: Vec<String>,
    pub max_body: usize,
    pub max_concurrent: usize,
    pub client_timeout: Duration,
    pub drain_timeout: Duration,
}

impl From<ServerTable> for ServerConfig {
    fn from(table: ServerTable) -> Self {
        Self {
            expose: table.expose,
            client_context: table.client_context,
            allow_unchecked: table.allow_unchecked,
            trust_system_prompt: table.trust_system_prompt,
            keys: table.keys,
            hosts: table.hosts,
            max_body: table.max_body.try_into().unwrap_or(usize::MAX),
            max_concurrent: table.max_concurrent.map_or(MAX_CONCURRENT, usize::from),
            client_timeout: table.client_timeout.unwrap_or(CLIENT_TIMEOUT),
            drain_timeout: table.drain_timeout.unwrap_or(DRAIN_TIMEOUT),
        }
    }
}

/// Content that no guardrail can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Media {
    Image,
    Audio,
    File,
}

/// A client's key.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApiKey {
    /// The variable that holds the key.
    pub env: String,
    /// Context for this client's runs.
    #[serde(default)]
    pub context: Map<String, Value>,
}

/// Who can reach a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Programs on this machine.
    Loopback,
    /// Anyone on the network, so callers need keys.
    Network,
}

impl Config {
    /// Has deployments of this configuration read the server's keys and its exposed models too.
    pub(crate) fn served_to(self, audience: Audience) -> Self {
        Self { audience: Some(audience), ..self }
    }

    /// The agents and models that a client may name.
    pub(crate) fn exposed(&self) -> Vec<&str> {
        match (&self.server.expose, self.default_agent()) {
            (Some(names), _) => names.iter().map(String::as_str).collect(),
            (None, Some(agent)) => vec![agent],
            (None, None) => self.models.keys().map(String::as_str).collect(),
        }
    }
}
