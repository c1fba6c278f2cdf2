//! The one task that reloads: it waits for the files to settle, loads them, and swaps the
//! deployment.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures::stream::{self, BoxStream, StreamExt};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::sleep;

use super::file_stamps::{FileStamps, Inputs};
use super::safety_check;
use super::status::{ReloadError, Status};
use super::write_detector::WriteDetector;
use crate::config::{Config, ConfigError};
use crate::deployment::{Deployment, Scope};
use crate::sandbox::Sandbox;

/// How often the files are looked at, and how long they must then stay the same.
const POLL: Duration = Duration::from_millis(150);
/// A refused reload is retried this often, as its cause may be outside the files, such as a server
/// that is down.
const RETRY: Duration = Duration::from_secs(15);

/// The deployment that is being served, and how the reloads have gone.
pub struct Published {
    pub deployment: Arc<Deployment>,
    pub status: Status,
}

/// A request for a reload. The sender is signalled when the reload is over.
pub type ReloadRequest = oneshot::Sender<()>;

pub struct Watcher {
    state: watch::Sender<Published>,
    sandbox: Sandbox,
    scope: Scope<'static>,
    /// The files of the last configuration that parsed, so that a missing one is noticed when it
    /// appears.
    inputs: Inputs,
    /// The files' stamps at the last reload, successful or refused.
    handled: FileStamps,
    handled_at: Instant,
    write_detector: WriteDetector,
}

impl Watcher {
    pub async fn start(
        config: Config,
        sandbox: Sandbox,
        scope: Scope<'static>,
        on_hangup: bool,
        requests: mpsc::Receiver<ReloadRequest>,
    ) -> Result<watch::Receiver<Published>, ConfigError> {
        let hangups = if on_hangup { hangups()? } else { stream::pending().boxed() };
        let inputs = Inputs::of(&config);
        let stamps = inputs.stamps().await;
        let write_detector = WriteDetector::watch(config.path());
        // The caller read the file before the stamps were taken, and it may have changed in
        // between.
        let is_stale = write_detector.has_had_file() && !config.is_as_saved();
        let handled = if is_stale { FileStamps::default() } else { stamps };

        let deployment = Arc::new(load(config, sandbox.clone(), scope, None).await?);
        let status =
            Status { generation: 1, loaded_at: SystemTime::now(), failures: 0, error: None };
        let (state, receiver) = watch::channel(Published { deployment, status });
        let (handled_at, readers) = (Instant::now(), state.clone());
        let watcher = Self { state, sandbox, scope, inputs, handled, handled_at, write_detector };
        tokio::spawn(async move {
            tokio::select! {
                () = readers.closed() => {}
                () = watcher.watch(hangups, requests) => {}
            }
        });
        Ok(receiver)
    }

    async fn watch(
        mut self,
        mut hangups: BoxStream<'static, ()>,
        mut requests: mpsc::Receiver<ReloadRequest>,
    ) {
        loop {
            tokio::select! {
                Some(()) = hangups.next() => self.reload(true).await,
                Some(request) = requests.recv() => {
                    self.reload(true).await;
                    // Whoever asked may have stopped waiting.
                    let _ = request.send(());
                }
                () = sleep(POLL) => {
                    self.write_detector.listen();
                    let is_refused = self.state.borrow().status.error.is_some();
                    let is_due = is_refused && self.handled_at.elapsed() >= RETRY;
                    if is_due || self.inputs.stamps().await != self.handled {
                        self.reload(false).await;
                    }
                }
            }
        }
    }

    /// `is_asked` marks an explicit request or SIGHUP, which declares the files complete.
    async fn reload(&mut self, is_asked: bool) {
        if is_asked {
            self.write_detector.assume_complete();
        }
        let served = self.state.borrow().deployment.clone();
        loop {
            let stamps = self.inputs.stamps().await;
            sleep(POLL).await;
            if self.inputs.stamps().await != stamps {
                continue;
            }
            let is_whole = self.write_detector.is_whole();
            let config = match self.write_detector.has_had_file() {
                true => served.config.reread(),
                false => Ok(served.config.clone()),
            };
            if let Some(inputs) = config.as_ref().ok().map(Inputs::of)
                && inputs != self.inputs
            {
                self.inputs = inputs;
                continue;
            }
            let loaded = match config {
                Ok(config) => {
                    load(config, self.sandbox.clone(), self.scope, Some(served.clone())).await
                }
                Err(error) => Err(error),
            };
            // Start over if the files changed while loading, or the deployment could mix two
            // versions.
            if self.inputs.stamps().await != stamps {
                continue;
            }

            match loaded
                .and_then(|next| safety_check::check(&served, &next, is_whole).map(|()| next))
            {
                Ok(next) => self.serve(next),
                Err(error) => self.refuse(&served, &error, is_asked || stamps != self.handled),
            }
            (self.handled, self.handled_at) = (stamps, Instant::now());
            return;
        }
    }

    fn serve(&self, deployment: Deployment) {
        let path = deployment.config.path().display().to_string();
        let earlier = self.state.borrow().status.clone();
        let (generation, loaded_at) = (earlier.generation + 1, SystemTime::now());
        let status = Status { generation, loaded_at, error: None, ..earlier };
        self.state.send_replace(Published { deployment: Arc::new(deployment), status });
        tracing::info!("reloaded {path}; this is generation {generation}");
    }

    /// Records and logs a refused reload, unless it is a retry that failed in the same way.
    fn refuse(&self, served: &Deployment, error: &ConfigError, is_news: bool) {
        let file = error.file().unwrap_or(served.config.path()).to_owned();
        let refusal = Some(ReloadError { file, message: error.to_string() });
        if is_news || self.state.borrow().status.error != refusal {
            self.state.send_modify(|state| {
                state.status.failures += 1;
                state.status.error = refusal;
            });
            tracing::error!("not reloaded, so the last good set keeps serving: {error}");
        }
    }
}

/// Loads on a blocking thread, since loading reads files and builds HTTP clients.
async fn load(
    config: Config,
    sandbox: Sandbox,
    scope: Scope<'static>,
    earlier: Option<Arc<Deployment>>,
) -> Result<Deployment, ConfigError> {
    let runtime = Handle::current();
    let loading = tokio::task::spawn_blocking(move || {
        runtime.block_on(Deployment::load_after(earlier.as_deref(), &config, &sandbox, scope))
    });
    loading.await.unwrap_or_else(|lost| Err(ConfigError::new(format!("cannot load: {lost}"))))
}

#[cfg(unix)]
fn hangups() -> Result<BoxStream<'static, ()>, ConfigError> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut signal = signal(SignalKind::hangup())
        .map_err(|error| ConfigError::new(format!("cannot listen for SIGHUP: {error}")))?;
    Ok(stream::poll_fn(move |context| signal.poll_recv(context)).boxed())
}

#[cfg(not(unix))]
fn hangups() -> Result<BoxStream<'static, ()>, ConfigError> {
    Ok(stream::pending().boxed())
}
