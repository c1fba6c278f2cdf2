//! The `[server]` table.

use std::num::NonZeroUsize;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Config, ConfigError};
use crate::text::suggest;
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
    /// The agents and models that a client may name. Unless set, the default agent, or with no
    /// agent every model.
    pub expose: Option<Vec<String>>,
    /// The context keys that a client may set.
    pub client_context: Vec<String>,
    /// Kinds of content that may pass through unread.
    pub allow_unchecked: Vec<Media>,
    /// The keys that clients authenticate with.
    pub keys: Vec<KeyTable>,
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
            keys: Vec::new(),
            hosts: Vec::new(),
            max_body: MAX_BODY.as_u64(),
            max_concurrent: None,
            client_timeout: None,
            drain_timeout: None,
        }
    }
}

impl ServerTable {
    pub fn max_body(&self) -> usize {
        self.max_body.try_into().unwrap_or(usize::MAX)
    }

    pub fn max_concurrent(&self) -> usize {
        self.max_concurrent.map_or(MAX_CONCURRENT, usize::from)
    }

    pub fn client_timeout(&self) -> Duration {
        self.client_timeout.unwrap_or(CLIENT_TIMEOUT)
    }

    pub fn drain_timeout(&self) -> Duration {
        self.drain_timeout.unwrap_or(DRAIN_TIMEOUT)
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
pub struct KeyTable {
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
        match (&self.file.server.expose, self.default_agent()) {
            (Some(names), _) => names.iter().map(String::as_str).collect(),
            (None, Some(agent)) => vec![agent],
            (None, None) => self.file.models.keys().map(String::as_str).collect(),
        }
    }

    pub(super) fn validate_server(&self) -> Result<(), ConfigError> {
        let (agents, models) = (&self.file.agents, &self.file.models);
        for name in self.file.server.expose.iter().flatten() {
            let fault = match (agents.contains_key(name), models.contains_key(name)) {
                (true, true) => format!("`{name}` is both an agent and a model; rename one"),
                (false, false) => {
                    let known = agents.keys().chain(models.keys()).map(String::as_str);
                    format!("there is no agent or model `{name}`; {}", suggest(name, known))
                }
                _ => continue,
            };
            return Err(self.source.error(&["server", "expose", name], fault));
        }
        Ok(())
    }
}
