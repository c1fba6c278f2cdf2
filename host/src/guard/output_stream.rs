//! Holding back an agent's text until its output guardrails have settled it.

use super::engine::{Check, Groups};
use super::redact::Masked;
use super::{Guard, Stop};

/// New text worth a round of sandbox calls: a few words, not each token.
const MIN_STEP_BYTES: usize = 24;

/// One text on its way out. However it is cut into chunks, the same text comes out.
pub(crate) struct OutputStream {
    check: Check,
    groups: Groups,
    incremental: bool,
    step: usize,
    written: String,
    /// How long `written` must be for the next check.
    next_check: usize,
    cleared: Masked,
}

impl OutputStream {
    pub fn new(check: Check, guards: &[Guard]) -> Self {
        let mut enforced = guards.iter().filter(|guard| !guard.is_monitor()).peekable();
        let step = if enforced.peek().is_some() { MIN_STEP_BYTES } else { 0 };
        Self {
            groups: Groups::new(&check, guards),
            check,
            incremental: enforced.all(|guard| guard.traits.incremental),
            step,
            written: String::new(),
            next_check: step,
            cleared: Masked::default(),
        }
    }

    /// Takes the next chunk.
    pub fn push(&mut self, chunk: &str) {
        self.written.push_str(chunk);
    }

    /// Checks the chunks so far if that is due, and returns the text that may now be shown.
    pub async fn settle(&mut self) -> Result<&str, Stop> {
        if !self.incremental || self.written.len() < self.next_check {
            return Ok("");
        }
        self.advance(true).await
    }

    /// Takes the `whole` text, of which the chunks were the start, and returns the rest to show.
    pub async fn finish(&mut self, whole: &str) -> Result<&str, Stop> {
        self.written.push_str(whole.get(self.written.len()..).unwrap_or_default());
        self.advance(false).await
    }

    /// All the text that came in. It is not cleared.
    pub fn written(&self) -> &str {
        &self.written
    }

    /// All the text that was cleared.
    pub fn into_text(self) -> String {
        self.check.pipeline.vault.lock().reserve(&self.cleared.text);
        self.cleared.text
    }

    async fn advance(&mut self, partial: bool) -> Result<&str, Stop> {
        let settled = self.groups.advance(&self.check, &self.written, partial).await?;
        // Text that stays unsettled is read again each time. Waiting in proportion to it keeps
        // the total linear.
        let unsettled = self.written.len() - settled.end;
        self.next_check = self.written.len() + self.step.max(unsettled / 4);

        let shown = self.cleared.text.len();
        self.cleared.extend(&self.written, &settled, &mut self.check.pipeline.vault.lock(), None);
        Ok(&self.cleared.text[shown..])
    }
}
