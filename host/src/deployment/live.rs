//! A deployment that follows its files.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Serialize, Serializer};
use tokio::sync::{mpsc, oneshot, watch};

use super::watcher::Watcher;
use super::{Deployment, Scope};
use crate::config::{Config, ConfigError};
use crate::sandbox::Sandbox;

/// The latest good [`Deployment`] of a configuration file and its plugins.
///
/// One task loads them again when they change. Clones share it, and it ends with the last of them.
#[derive(Clone)]
pub struct Live {
    state: watch::Receiver<State>,
    requests: mpsc::Sender<Request>,
}

pub(super) struct State {
    pub deployment: Arc<Deployment>,
    pub status: Status,
}

/// Asks for a reload, and hears when it is over.
pub(super) type Request = oneshot::Sender<()>;

/// How a [`Live`] is set up.
#[derive(Clone, Copy, Debug)]
pub struct LiveOptions {
    /// How much to load.
    pub scope: Scope<'static>,
    /// Whether SIGHUP reloads. If so, it never again ends the process.
    pub on_hangup: bool,
}

impl Default for LiveOptions {
    fn default() -> Self {
        Self { scope: Scope::Agents, on_hangup: true }
    }
}

/// What is being served, and whether the files agree with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Status {
    /// 1 at the start, and one more for each reload that took effect.
    pub generation: u64,
    /// When this generation took effect.
    #[serde(serialize_with = "rfc3339")]
    pub loaded_at: SystemTime,
    /// How many reloads have been refused.
    pub failures: u64,
    /// Why the files as they are now are not being served.
    pub error: Option<ReloadError>,
}

/// Why a reload was refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ReloadError {
    /// The file or directory that is wrong.
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    /// What is wrong with it. This can quote lines of the configuration.
    pub message: String,
}

impl Live {
    /// Loads every agent of `config`, and reloads when its files change and on SIGHUP.
    pub async fn start(config: Config, sandbox: Sandbox) -> Result<Self, ConfigError> {
        Self::start_with(config, sandbox, LiveOptions::default()).await
    }

    /// Like [`start`](Self::start), set up by `options`.
    pub async fn start_with(
        config: Config,
        sandbox: Sandbox,
        options: LiveOptions,
    ) -> Result<Self, ConfigError> {
        let (requests, inbox) = mpsc::channel(1);
        let state = Watcher::start(config, sandbox, options, inbox).await?;
        Ok(Self { state, requests })
    }

    /// The set to start a run with. It stays as it is for as long as it is held.
    pub fn current(&self) -> Arc<Deployment> {
        self.state.borrow().deployment.clone()
    }

    /// How the reloads have gone.
    pub fn status(&self) -> Status {
        self.state.borrow().status.clone()
    }

    /// Does what SIGHUP does, and waits for the outcome.
    pub async fn reload(&self) -> Status {
        let (request, done) = oneshot::channel();
        // Either fails only where the runtime is shutting down, and the status then stands.
        if self.requests.send(request).await.is_ok() {
            let _ = done.await;
        }
        self.status()
    }

    /// Waits for a set that is later than `generation`, and returns that set's generation.
    pub async fn later_than(&self, generation: u64) -> u64 {
        let mut state = self.state.clone();
        let later = state.wait_for(|state| state.status.generation > generation).await;
        match later.ok().map(|state| state.status.generation) {
            Some(generation) => generation,
            None => std::future::pending().await,
        }
    }
}

fn rfc3339<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

fn lossy<S: Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
