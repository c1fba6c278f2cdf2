//! Sessions in a database. SQLite and PostgreSQL are sent the same statements.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::anyhow;
use async_trait::async_trait;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use sqlx::{AnyPool, Executor};
use tokio::sync::OnceCell;

use super::{Budget, Database, Session, encode};
use crate::Message;

/// A database of sessions. It connects when it is first used, and is cheap to clone.
#[derive(Clone)]
pub struct SessionStore {
    database: Arc<Database>,
    pool: Arc<OnceCell<AnyPool>>,
    budget: Budget,
}

/// What [`SessionStore::list`] tells of a session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionInfo {
    /// Whose it is.
    pub owner: String,
    /// The session's id, unique for its owner.
    pub id: String,
    /// How many messages it holds.
    pub messages: u64,
    /// When it was last added to.
    pub updated: SystemTime,
}

impl SessionStore {
    /// The sessions in `database`, with the default budget.
    pub fn new(database: Database) -> Self {
        Self { database: Arc::new(database), pool: Arc::default(), budget: Budget::default() }
    }

    /// Sets how much of a history is read.
    pub fn with_budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// One conversation, which exists once something is added to it. Any text will do as a name,
    /// and two owners never share a session. The command line's owner is the empty one.
    pub fn session(&self, owner: &str, id: &str) -> Arc<dyn Session> {
        let (key, owner, id) = (key(owner, id), encode(&owner), encode(&id));
        Arc::new(Stored { store: self.clone(), key, owner, id })
    }

    /// Every owner's sessions, the latest first.
    pub async fn list(&self) -> anyhow::Result<Vec<SessionInfo>> {
        let query = "SELECT owner, id, messages, updated FROM banister_sessions
            ORDER BY updated DESC, session";
        let rows = sqlx::query_as(query).fetch_all(self.pool().await?).await.map_err(plain)?;
        let describe = |(owner, id, messages, updated): (String, String, i64, i64)| {
            Ok(SessionInfo {
                owner: decode(&owner)?,
                id: decode(&id)?,
                messages: messages.try_into()?,
                updated: UNIX_EPOCH + Duration::from_millis(updated.try_into()?),
            })
        };
        rows.into_iter().map(describe).collect()
    }

    /// All of a session's messages as they are stored, whatever the budget.
    pub async fn messages(&self, owner: &str, id: &str) -> anyhow::Result<Vec<Message>> {
        let sized = self.read_from(&key(owner, id), 0).await?;
        Ok(sized.into_iter().map(|(message, _)| message).collect())
    }

    /// Removes a session, and says whether there was one. A SQLite file is rewritten without it.
    pub async fn delete(&self, owner: &str, id: &str) -> anyhow::Result<bool> {
        let pool = self.pool().await?;
        let query = sqlx::query("DELETE FROM banister_sessions WHERE session = $1");
        let deleted = pool.execute(query.bind(key(owner, id))).await.map_err(plain)?;
        if let Some(scrub) = self.database.dialect().scrub {
            pool.execute(scrub).await.map_err(plain)?;
        }
        Ok(deleted.rows_affected() > 0)
    }

    /// Connects on first use. A failure is not cached, so a server recovers when its database does.
    async fn pool(&self) -> anyhow::Result<&AnyPool> {
        self.pool.get_or_try_init(|| self.database.open()).await
    }

    /// The position of the oldest message within the budget, or `None` if no message fits.
    async fn first_in_budget(&self, key: &str) -> anyhow::Result<Option<i64>> {
        // Both databases know a text's length without reading it.
        let query = "SELECT messages_before, CAST(octet_length(body) AS BIGINT)
            FROM banister_messages WHERE session = $1 ORDER BY messages_before DESC LIMIT $2";
        let query = sqlx::query_as(query).bind(key).bind(i64::from(self.budget.messages));
        let rows: Vec<(i64, i64)> = query.fetch_all(self.pool().await?).await.map_err(plain)?;
        let count = self.budget.room_for(rows.iter().map(|(_, size)| *size as u64));
        Ok(rows[..count].last().map(|(position, _)| *position))
    }

    /// The messages from `position` on, each with its size. One statement sees whole appends only.
    async fn read_from(&self, key: &str, position: i64) -> anyhow::Result<Vec<(Message, u64)>> {
        let query = "SELECT body FROM banister_messages
            WHERE session = $1 AND messages_before >= $2 ORDER BY messages_before";
        let query = sqlx::query_scalar(query).bind(key).bind(position);
        let bodies: Vec<String> = query.fetch_all(self.pool().await?).await.map_err(plain)?;
        bodies.iter().map(|body| Ok((decode(body)?, body.len() as u64))).collect()
    }
}

struct Stored {
    store: SessionStore,
    key: String,
    /// `owner` and `id` are JSON-encoded.
    owner: String,
    id: String,
}

#[async_trait]
impl Session for Stored {
    async fn history(&self) -> anyhow::Result<Vec<Message>> {
        let Self { store, key, .. } = self;
        let Some(first) = store.first_in_budget(key).await? else { return Ok(Vec::new()) };
        Ok(store.budget.tidy(store.read_from(key, first).await?, first > 0))
    }

    async fn append(&self, messages: &[Message]) -> anyhow::Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        self.insert(self.store.pool().await?, messages).await.map_err(plain)
    }
}

impl Stored {
    async fn insert(&self, pool: &AnyPool, messages: &[Message]) -> sqlx::Result<()> {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        // Update the session's row first: its lock serializes concurrent appends.
        let reserve = "INSERT INTO banister_sessions AS earlier VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (session) DO UPDATE
            SET messages = earlier.messages + $4, updated = $5
            RETURNING messages - $4";
        let reserve = sqlx::query_scalar(reserve).bind(&self.key).bind(&self.owner).bind(&self.id);
        let reserve = reserve.bind(messages.len() as i64).bind(now as i64);

        let mut transaction = pool.begin().await?;
        let first: i64 = reserve.fetch_one(&mut *transaction).await?;
        for (position, body) in (first..).zip(messages.iter().map(encode)) {
            let insert = sqlx::query("INSERT INTO banister_messages VALUES ($1, $2, $3)");
            transaction.execute(insert.bind(&self.key).bind(position).bind(body)).await?;
        }
        transaction.commit().await
    }
}

fn key(owner: &str, id: &str) -> String {
    hex::encode(Sha256::digest(encode(&[owner, id])))
}

/// Decodes a stored row. serde's error is dropped, because it would quote the text.
fn decode<T: DeserializeOwned>(json: &str) -> anyhow::Result<T> {
    serde_json::from_str(json).map_err(|_| anyhow!("a stored row is damaged; delete the session"))
}

/// Drops the error's source chain, which would repeat what sqlx's message already says.
fn plain(error: sqlx::Error) -> anyhow::Error {
    anyhow!("{error}")
}
