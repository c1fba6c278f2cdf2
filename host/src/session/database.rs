//! Opening the database and bringing its schema up to date. All that differs between SQLite and
//! PostgreSQL is here.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, anyhow, ensure};
use sha2::{Digest, Sha256};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::{AnyConnection, AnyPool, Connection, Executor};
use url::Url;

use crate::dirs;

/// Schema migrations, in order. Append new ones, and never edit an old one.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/1.sql")];
/// A server that is up answers long before this.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Where sessions are stored. It has no `Debug`, since a URL can hold a password.
#[derive(Clone)]
#[non_exhaustive]
pub enum Database {
    /// The SQLite file that the user's [data directory](dirs::data) has for the project in this
    /// directory.
    Project(PathBuf),
    /// A SQLite file of your choice.
    Sqlite(PathBuf),
    /// A PostgreSQL server, by its `postgres://` URL.
    Postgres(Url),
}

pub(super) struct Dialect {
    /// Runs on each new connection.
    prepare: &'static str,
    /// Begins a transaction that waits for any other process's migration.
    begin_migration: &'static str,
    /// Removes what deleted rows leave behind.
    pub scrub: Option<&'static str>,
    connections: u32,
}

/// SQLite keeps its rollback journal: a write-ahead log would retain deleted text, and switching to
/// one does not wait for other processes.
const SQLITE: Dialect = Dialect {
    prepare: "PRAGMA busy_timeout = 60000; PRAGMA secure_delete = ON",
    begin_migration: "BEGIN IMMEDIATE",
    // `secure_delete` misses the copies that moving rows between pages has left.
    scrub: Some("VACUUM"),
    // There is one writer at a time, and the pool queues more fairly than the file's lock.
    connections: 1,
};

const POSTGRES: Dialect = Dialect {
    // Under a stricter isolation level, concurrent appends would fail instead of waiting.
    prepare: "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED",
    // The number is "banister" in ASCII.
    begin_migration: "BEGIN; SELECT pg_advisory_xact_lock(7089068687645500786)",
    scrub: None,
    connections: 10,
};

impl Database {
    pub(super) fn dialect(&self) -> &'static Dialect {
        if matches!(self, Self::Postgres(_)) { &POSTGRES } else { &SQLITE }
    }

    pub(super) async fn open(&self) -> anyhow::Result<AnyPool> {
        let path = match self {
            Self::Postgres(url) => {
                let host = url.host_str().unwrap_or("localhost");
                let pool = connect(url.as_str(), self.dialect()).await;
                return pool.map_err(|error| anyhow!("cannot use PostgreSQL at {host}: {error}"));
            }
            Self::Sqlite(path) => path.clone(),
            Self::Project(directory) => project_file(directory)?,
        };
        let pool = async { connect(&sqlite_url(&path)?, self.dialect()).await };
        pool.await.map_err(|error| anyhow!("cannot use {}: {error}", path.display()))
    }
}

/// The project's database file. Its name hashes the project's path, so that projects share no
/// sessions.
fn project_file(project: &Path) -> anyhow::Result<PathBuf> {
    let project = fs::canonicalize(project.join("."))
        .with_context(|| format!("cannot find the project at {}", project.display()))?;
    let name = String::from_iter(
        project.file_name().unwrap_or_default().to_string_lossy().chars().take(32),
    );
    let hash = hex::encode(&Sha256::digest(project.as_os_str().as_encoded_bytes())[..8]);

    let data = dirs::data().context("there is no directory for sessions; set BANISTER_DATA")?;
    let directory = data.join("sessions");
    dirs::make_private(&directory)
        .with_context(|| format!("cannot use {}", directory.display()))?;
    Ok(directory.join(format!("{name}-{hash}.db")))
}

/// Creates the file for its owner alone. SQLite gives the journal the same mode.
fn sqlite_url(path: &Path) -> anyhow::Result<String> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Never open an existing file here: closing it would release this process's locks on it.
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let url = Url::from_file_path(fs::canonicalize(path)?).ok().context("it has no URL")?;
    Ok(format!("sqlite://{}", url.path()))
}

async fn connect(url: &str, dialect: &'static Dialect) -> anyhow::Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let options: AnyConnectOptions = url.parse()?;
    // Connect directly: the pool would retry a refused connection and then report only a timeout.
    let connecting = tokio::time::timeout(CONNECT_TIMEOUT, AnyConnection::connect_with(&options));
    let mut connection = connecting.await.context("it does not answer")??;
    connection.execute(dialect.prepare).await?;
    migrate(&mut connection, dialect).await?;
    connection.close().await?;

    let pool = AnyPoolOptions::new().max_connections(dialect.connections).after_connect(
        move |connection, _| {
            Box::pin(async move { connection.execute(dialect.prepare).await.map(drop) })
        },
    );
    Ok(pool.connect_lazy_with(options))
}

/// sqlx's own migrator takes no lock on SQLite, so processes that start together would collide.
async fn migrate(connection: &mut AnyConnection, dialect: &Dialect) -> anyhow::Result<()> {
    let newest = MIGRATIONS.len() as i64;
    // An up-to-date schema needs no lock, and no permission to create tables.
    let mut found = version(connection).await.unwrap_or(0);
    if found < newest {
        let mut transaction = connection.begin_with(dialect.begin_migration).await?;
        transaction
            .execute("CREATE TABLE IF NOT EXISTS banister_migrations (version BIGINT PRIMARY KEY)")
            .await?;
        found = version(&mut transaction).await?;
        for (number, step) in (1i64..).zip(MIGRATIONS).skip(found as usize) {
            transaction.execute(step).await?;
            let record = sqlx::query("INSERT INTO banister_migrations VALUES ($1)").bind(number);
            transaction.execute(record).await?;
        }
        transaction.commit().await?;
    }
    ensure!(
        found <= newest,
        "its schema is version {found}, and this Banister knows up to {newest}; upgrade Banister"
    );
    Ok(())
}

async fn version(connection: &mut AnyConnection) -> sqlx::Result<i64> {
    let query = sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM banister_migrations");
    query.fetch_one(connection).await
}
