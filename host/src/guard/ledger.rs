//! What all the checks of one run share.

use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::masker::Masker;
use super::vault::Vault;
use super::{Report, Stage, Stop};
use crate::{Message, trace};

type Listener = Box<dyn Fn(&Report) + Send + Sync>;

/// A run's redacted values, its verdicts so far, and its monitored checks in progress.
#[derive(Default)]
pub(crate) struct Ledger {
    pub(super) vault: Mutex<Vault>,
    reports: Mutex<Vec<Report>>,
    monitors: Mutex<JoinSet<()>>,
    listener: Option<Listener>,
}

impl Ledger {
    /// A ledger that tells `listener` of each verdict as it comes.
    pub fn reporting_to(listener: impl Fn(&Report) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Box::new(listener)), ..Self::default() }
    }

    /// Keeps the placeholders that `text` holds from being given to other values.
    pub fn reserve_placeholders(&self, text: &str) {
        self.vault.lock().reserve(text);
    }

    /// Puts placeholders in `messages` for every value that the run has redacted elsewhere.
    pub fn mask_known_values(&self, messages: &mut [Message]) -> Result<(), Stop> {
        let mut vault = self.vault.lock();
        let masker = Masker::new(&vault, |_| true).ok_or(Stop::TooLarge(Stage::Input))?;
        for message in messages {
            let arguments = message.tool_calls.iter_mut().map(|call| &mut call.arguments);
            for text in arguments.chain([&mut message.content]) {
                *text = masker.mask(text, &mut vault);
            }
        }
        Ok(())
    }

    pub(super) fn record(&self, report: Report) {
        tracing::debug!("{}", report.summary());
        if let Some(listener) = &self.listener {
            listener(&report);
        }
        self.reports.lock().push(report);
    }

    /// Runs a monitored check beside the run, which does not wait for it to go on.
    pub(super) fn monitor(&self, check: impl Future<Output = ()> + Send + 'static) {
        self.monitors.lock().spawn(trace::in_current_scope(check));
    }

    /// Waits for the monitored checks, and returns every verdict.
    pub async fn close(&self) -> Vec<Report> {
        loop {
            let mut monitors = std::mem::take(&mut *self.monitors.lock());
            if monitors.is_empty() {
                return std::mem::take(&mut self.reports.lock());
            }
            while monitors.join_next().await.is_some() {}
        }
    }

    /// Stops the monitored checks of a run that nobody waits for any more.
    pub fn abandon(&self) {
        self.monitors.lock().abort_all();
    }
}
