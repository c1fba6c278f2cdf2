//! `[sessions]`, and the store that it describes.

use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::{Config, ConfigError};
use crate::session::{Budget, Database, SessionStore};
use crate::units;

const AT_URL: [&str; 2] = ["sessions", "url"];
const AT_VARIABLE: [&str; 2] = ["sessions", "url_env"];

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SessionsTable {
    /// `postgres://USER@HOST/DATABASE` or `sqlite:FILE`, with no password.
    url: Option<String>,
    /// A variable that holds the URL instead.
    url_env: Option<String>,
    /// The most messages that a run starts from.
    history_messages: Option<NonZeroU32>,
    /// The largest size of those messages, as JSON.
    #[serde(deserialize_with = "units::size")]
    #[schemars(schema_with = "units::size_schema")]
    history_size: u64,
}

impl Default for SessionsTable {
    fn default() -> Self {
        let history_size = Budget::default().bytes;
        Self { url: None, url_env: None, history_messages: None, history_size }
    }
}

impl Config {
    /// The store of `[sessions]`. It reads `url_env` now, and connects when it is first used.
    pub fn sessions(&self) -> Result<SessionStore, ConfigError> {
        Ok(SessionStore::new(self.session_database()?).with_budget(self.history_budget()))
    }

    /// How much of a conversation's history a run starts from.
    pub fn history_budget(&self) -> Budget {
        let SessionsTable { history_messages, history_size, .. } = self.sessions;
        let messages = history_messages.map_or(Budget::default().messages, u32::from);
        Budget { messages, bytes: history_size }
    }

    pub(super) fn validate_sessions(&self) -> Result<(), ConfigError> {
        let table = &self.sessions;
        let Some(url) = &table.url else { return Ok(()) };
        let has_password = |url: &Url| {
            url.password().is_some() || url.query_pairs().any(|(name, _)| name == "password")
        };
        let fault = match self.database_at(&AT_URL, url)? {
            Database::Postgres(url) if has_password(&url) => {
                "`sessions.url` holds a password; put the URL in a variable, and name that in `url_env`"
            }
            _ if table.url_env.is_some() => "[sessions] takes `url` or `url_env`, not both",
            _ => return Ok(()),
        };
        Err(self.source.error(&[], fault))
    }

    /// Whether the store that `earlier` made can go on serving, with its connections.
    pub(crate) fn has_same_sessions(&self, earlier: &Self) -> bool {
        self.sessions == earlier.sessions
    }

    /// The SQLite file that `[sessions]` names. Whoever can change it can forge a cleared history.
    pub(crate) fn session_file(&self) -> Option<PathBuf> {
        match self.session_database() {
            Ok(Database::Sqlite(path)) => Some(path),
            _ => None,
        }
    }

    fn session_database(&self) -> Result<Database, ConfigError> {
        match &self.sessions {
            SessionsTable { url: Some(url), .. } => self.database_at(&AT_URL, url),
            SessionsTable { url_env: Some(variable), .. } => {
                self.database_at(&AT_VARIABLE, &self.secret(&AT_VARIABLE, variable)?)
            }
            _ => Ok(Database::Project(self.directory().into())),
        }
    }

    /// The error shows neither `url` nor its line, which may hold a password.
    fn database_at(&self, keys: &[&str], url: &str) -> Result<Database, ConfigError> {
        let database = match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => Url::parse(url).ok().map(Database::Postgres),
            Some(("sqlite", path)) => Some(path.strip_prefix("//").unwrap_or(path))
                .filter(|path| !path.is_empty() && *path != ":memory:" && !path.contains('?'))
                .map(|path| Database::Sqlite(self.directory().join(path))),
            _ => None,
        };
        database.ok_or_else(|| {
            let forms = "postgres://USER@HOST/DATABASE or sqlite:FILE";
            self.source.error(&[], format!("`{}` must give a URL such as {forms}", keys.join(".")))
        })
    }
}
