//! What all the checks of one request share.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinSet;

use super::redact::{Masker, Vault};
use super::{Report, Stage, Stop};
use crate::privacy::{InfoFilter, PrivacyLog, TextId};
use crate::{Message, trace};

/// Hears of each verdict as it comes, without its `info`.
pub(crate) type Listener = Arc<dyn Fn(&Report) + Send + Sync>;

/// A request's redacted values, its verdicts so far, and its monitored checks in progress.
pub(crate) struct Pipeline {
    pub(super) vault: Mutex<Vault>,
    privacy: Arc<PrivacyLog>,
    verdicts: Mutex<Vec<Recorded>>,
    monitors: Mutex<JoinSet<()>>,
    listener: Option<Listener>,
}

/// A verdict's `info` stays apart from its report until the request ends, so that no copy of the
/// report can carry it out unfiltered.
struct Recorded {
    report: Report,
    info: Option<Value>,
    text: TextId,
}

impl Pipeline {
    pub fn new(listener: Option<Listener>) -> Arc<Self> {
        let (vault, privacy, verdicts, monitors) = Default::default();
        Arc::new(Self { vault, privacy, verdicts, monitors, listener })
    }

    pub fn privacy(&self) -> &Arc<PrivacyLog> {
        &self.privacy
    }

    /// Keeps the placeholders that `texts` hold from being given to other values.
    pub fn reserve_placeholders<'a>(&self, texts: impl Iterator<Item = &'a str>) {
        let mut vault = self.vault.lock();
        texts.for_each(|text| vault.reserve(text));
    }

    /// Puts placeholders in `messages` for every value that the request has redacted elsewhere.
    pub fn mask_known_values<'a>(
        &self,
        messages: impl IntoIterator<Item = &'a mut Message>,
    ) -> Result<(), Stop> {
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

    pub(super) fn record(&self, report: Report, info: Option<Value>, text: TextId) {
        tracing::debug!("{}", report.for_log());
        if let Some(listener) = &self.listener {
            listener(&report);
        }
        self.verdicts.lock().push(Recorded { report, info, text });
    }

    /// Runs a monitored check beside the request, which does not wait for it to go on.
    pub(super) fn monitor(&self, check: impl Future<Output = ()> + Send + 'static) {
        self.monitors.lock().spawn(trace::in_current_scope(check));
    }

    pub fn has_monitors(&self) -> bool {
        !self.monitors.lock().is_empty()
    }

    pub async fn wait_for_monitors(&self) {
        // A monitored judge's agent can start more.
        while self.has_monitors() {
            let mut monitors = std::mem::take(&mut *self.monitors.lock());
            while monitors.join_next().await.is_some() {}
        }
    }

    pub fn cancel_monitors(&self) {
        self.monitors.lock().abort_all();
    }

    /// Every verdict so far, each with as much of its `info` as the caller may read. `blocker`, a
    /// copy of one of them, is given its `info` too.
    pub fn finish(&self, mut blocker: Option<&mut Report>) -> Vec<Report> {
        let mut filter = None;
        let finish = |Recorded { report, mut info, text }| {
            if let Some(info) = info.as_mut().filter(|_| text != TextId::CALLER) {
                let filter = filter.get_or_insert_with(|| InfoFilter::for_caller(&self.privacy));
                filter.remove_quotes(info);
            }
            if let Some(blocker) = blocker.take_if(|blocker| **blocker == report) {
                blocker.info.clone_from(&info);
            }
            Report { info, ..report }
        };
        let verdicts = std::mem::take(&mut *self.verdicts.lock());
        verdicts.into_iter().map(finish).collect()
    }
}
