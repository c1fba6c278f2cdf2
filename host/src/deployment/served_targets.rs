//! What a server offers of a deployment, and to whom.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::Deployment;
use super::models::Models;
use crate::config::{ApiKey, Audience, Config, ConfigError};
use crate::model::Model;
use crate::session::{Database, SessionStore};

/// What a request's `model` can name.
#[derive(Clone)]
pub enum Target {
    Agent,
    Model(Arc<dyn Model>),
}

#[derive(Clone)]
pub struct ServedTargets {
    pub targets: IndexMap<String, Target>,
    pub sessions: SessionStore,
    /// Callers need no key.
    pub is_open: bool,
    /// By digest, so that the time a look-up takes says nothing of a key.
    keys: HashMap<[u8; 32], ApiKey>,
}

impl ServedTargets {
    /// Only a server has need of the keys' variables. For any other use, nothing is offered.
    pub(super) fn resolve(
        config: &Config,
        models: &mut Models,
        earlier: Option<&Deployment>,
    ) -> Result<Self, ConfigError> {
        let Some(audience) = config.audience else {
            let (targets, keys) = Default::default();
            let sessions = SessionStore::new(Database::Project(config.directory().into()));
            return Ok(Self { targets, sessions, is_open: false, keys });
        };
        let sessions = match earlier.filter(|earlier| config.has_same_sessions(&earlier.config)) {
            Some(earlier) => earlier.served_targets.sessions.clone(),
            None => config.sessions()?,
        };

        let mut keys = HashMap::new();
        for key in &config.server.keys {
            let at = ["server", "keys"];
            let digest = Sha256::digest(config.secret(&at, &key.env)?).into();
            if let Some(other) = keys.insert(digest, key.clone()) {
                let fault = format!("{} and {} hold the same key", other.env, key.env);
                return Err(config.error(&at, fault));
            }
        }
        if keys.is_empty() && audience == Audience::Network {
            let fault = r#"an address other than loopback needs API keys; add `keys = [{ env = "NAME" }]` to [server]"#;
            return Err(config.error(&["server", "keys"], fault));
        }

        let mut targets = IndexMap::new();
        for name in config.exposed() {
            let target = match config.agents.contains_key(name) {
                true => Target::Agent,
                false => Target::Model(models.get(config, name)?),
            };
            targets.insert(name.into(), target);
        }
        Ok(Self { targets, sessions, is_open: keys.is_empty(), keys })
    }

    pub fn key(&self, secret: &str) -> Option<&ApiKey> {
        self.keys.get::<[u8; 32]>(&Sha256::digest(secret).into())
    }
}
