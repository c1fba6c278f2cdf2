//! A database of sessions: SQLite, or the PostgreSQL server that `BANISTER_TEST_POSTGRES` names.

use banister::session::{Database, SessionStore};
use banister::{Message, block_on};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};
use url::Url;

use super::Project;

/// An empty database of one test's own.
pub struct Backend {
    url: String,
    schema: Option<String>,
    _directory: Option<tempfile::TempDir>,
}

impl Backend {
    pub fn sqlite() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let url = format!("sqlite://{}", directory.path().join("会话.db").display());
        Self { url, schema: None, _directory: Some(directory) }
    }

    pub fn postgres() -> Self {
        let server =
            std::env::var("BANISTER_TEST_POSTGRES").expect("BANISTER_TEST_POSTGRES is set");
        let (mut url, schema) =
            (Url::parse(&server).unwrap(), format!("t{}", rand::random::<u64>()));
        url.query_pairs_mut().append_pair("options[search_path]", &schema);
        let backend = Self { url: url.into(), schema: Some(schema.clone()), _directory: None };
        backend.execute(format!("CREATE SCHEMA {schema}"));
        backend
    }

    pub fn execute(&self, sql: String) {
        sqlx::any::install_default_drivers();
        let mut connection = block_on(AnyConnection::connect(&self.url)).unwrap();
        block_on(connection.execute(AssertSqlSafe(sql))).unwrap();
    }

    pub fn store(&self) -> SessionStore {
        SessionStore::new(match self.url.strip_prefix("sqlite://") {
            Some(path) => Database::Sqlite(path.into()),
            None => Database::Postgres(self.url.parse().unwrap()),
        })
    }

    pub fn project(&self, config: &str) -> Project {
        Project::new(&format!("sessions.url_env = 'DATABASE'\n{config}")).env("DATABASE", &self.url)
    }

    /// The messages of the session `s`.
    pub fn stored(&self) -> Vec<Message> {
        block_on(self.store().messages("", "s")).unwrap()
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        if let Some(schema) = self.schema.as_ref().filter(|_| !std::thread::panicking()) {
            self.execute(format!("DROP SCHEMA {schema} CASCADE"));
        }
    }
}
