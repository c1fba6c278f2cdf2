//! A deployment that follows its files.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot, watch};

use super::status::Status;
use super::watcher::{Published, ReloadRequest, Watcher};
use crate::config::{Config, ConfigError};
use crate::deployment::{Deployment, Scope};
use crate::sandbox::Sandbox;

/// The latest good [`Deployment`] of a configuration file and its plugins.
///
/// One task loads them again when they change. Clones share it, and it ends with the last of them.
#[derive(Clone)]
pub struct Live {
    state: watch::Receiver<Published>,
    requests: mpsc::Sender<ReloadRequest>,
}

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
        let state =
            Watcher::start(config, sandbox, options.scope, options.on_hangup, inbox).await?;
        Ok(Self { state, requests })
    }

    /// The deployment to start a run with. Later reloads do not affect it.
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
        // Sending and waiting fail only if the runtime is shutting down. The status is then
        // unchanged.
        if self.requests.send(request).await.is_ok() {
            let _ = done.await;
        }
        self.status()
    }

    /// Waits for a deployment newer than `generation`, and returns its generation.
    pub async fn later_than(&self, generation: u64) -> u64 {
        let mut state = self.state.clone();
        let later = state.wait_for(|state| state.status.generation > generation).await;
        match later.ok().map(|state| state.status.generation) {
            Some(generation) => generation,
            None => std::future::pending().await,
        }
    }
}
