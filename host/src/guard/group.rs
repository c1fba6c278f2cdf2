//! The order of a check: groups one after another, the guards of a group at once.
//!
//! A whole text and a streamed one take the same path. The whole one takes it once.

use std::ops::Range;
use std::sync::Arc;

use futures::stream::{FuturesUnordered, StreamExt};

use super::guard_call::GuardCall;
use super::marks::{self, Mark, Masked, Settled};
use super::vault::Vault;
use super::{Check, Decision, Guard, MAX_SUBJECT_BYTES, Payload, Stop, Subject};
use crate::Call;

/// What is being checked.
pub trait CheckedText: Sync {
    /// The text so far.
    fn text(&self) -> &str;

    /// Whether a placeholder can stand for this range of the text.
    fn is_redactable(&self, _range: &Range<usize>) -> bool {
        true
    }

    /// The payload after `edits` of the text. Where the text is part of the conversation, this
    /// edits that of `call` too.
    fn payload(&self, _edits: Vec<(Range<usize>, String)>, _call: &mut Call) -> Option<Payload> {
        None
    }
}

impl CheckedText for String {
    fn text(&self) -> &str {
        self
    }
}

pub struct Groups(Vec<Group>);

impl Groups {
    pub fn new(guards: &[Guard]) -> Self {
        let mut guards = guards.to_vec();
        guards.sort_by_key(Guard::group);
        Self(guards.chunk_by(|a, b| a.group() == b.group()).map(Group::new).collect())
    }

    /// Judges what has been added to `checked`. Unless it is `partial`, that settles all of it.
    pub async fn advance(
        &mut self,
        check: &Check,
        checked: &dyn CheckedText,
        partial: bool,
    ) -> Result<Settled, Stop> {
        let mut settled = Settled { end: checked.text().len(), marks: Vec::new() };
        if settled.end > MAX_SUBJECT_BYTES {
            let is_enforced = self.0.iter().any(|group| !group.guard_calls.is_empty());
            return if is_enforced { Err(Stop::TooLarge(check.stage)) } else { Ok(settled) };
        }
        for group in &mut self.0 {
            settled = group.advance(check, checked, settled, partial).await?;
        }
        Ok(settled)
    }
}

struct Group {
    guard_calls: Vec<GuardCall>,
    monitors: Vec<Guard>,
    /// What the group reads: the text that earlier groups settled, without what they redacted.
    view: Masked,
    /// Numbers the view's placeholders. The run's own vault numbers only the final ones, so that
    /// they come in order of appearance whichever group found them.
    vault: Option<Vault>,
    /// Marks beyond what the whole group has settled.
    pending: Vec<Mark>,
}

impl Group {
    fn new(guards: &[Guard]) -> Self {
        let (monitors, enforced): (Vec<_>, _) = guards.iter().cloned().partition(Guard::is_monitor);
        let guard_calls = enforced.into_iter().map(GuardCall::new).collect();
        Self { guard_calls, monitors, view: Masked::default(), vault: None, pending: Vec::new() }
    }

    async fn advance(
        &mut self,
        check: &Check,
        checked: &dyn CheckedText,
        earlier: Settled,
        partial: bool,
    ) -> Result<Settled, Stop> {
        let mut unused = Vault::default();
        let vault = match earlier.marks.is_empty() {
            true => &mut unused,
            false => self.vault.get_or_insert_with(|| check.ledger.vault.lock().clone()),
        };
        self.view.extend(checked.text(), &earlier, vault);
        let mut call = Call { for_guardrail: true, ..check.call.clone() };
        let payload = checked.payload(vault.edits(&earlier.marks, checked.text()), &mut call);
        self.pending.extend(earlier.marks);

        let subject = Subject {
            stage: check.stage,
            tool: check.tool.clone(),
            text: Arc::default(),
            partial,
            payload,
        };
        self.judge(check, checked, subject, &call).await?;
        Ok(self.settle(if partial { self.settled_by_all() } else { earlier.end }))
    }

    async fn judge(
        &mut self,
        check: &Check,
        checked: &dyn CheckedText,
        blank: Subject,
        call: &Call,
    ) -> Result<(), Stop> {
        let view = &self.view;
        // The guards share one copy of the text, unless they have settled different lengths of it.
        let mut text = Arc::<str>::default();
        let mut subject_from = |start: usize| {
            if text.len() != view.text.len() - start {
                text = view.text[start..].into();
            }
            Subject { text: text.clone(), ..blank.clone() }
        };
        if !blank.partial {
            for guard in self.monitors.drain(..) {
                let (owned, subject, call) = (check.clone(), subject_from(0), call.clone());
                check.ledger.monitor(async move {
                    // A monitored guard's verdict and failure are reported, and stop nothing.
                    let _ = GuardCall::new(guard).judge(&owned, subject, &call, &|_| true).await;
                });
            }
        }

        let is_redactable = |range: &Range<usize>| {
            view.original_range(range).is_none_or(|range| checked.is_redactable(&range))
        };
        let mut running = FuturesUnordered::new();
        for guard_call in &mut self.guard_calls {
            if !blank.partial || (!guard_call.awaits_whole && guard_call.settled < view.text.len())
            {
                running.push(guard_call.judge(
                    check,
                    subject_from(guard_call.settled),
                    call,
                    &is_redactable,
                ));
            }
        }
        let mut rejection = None;
        while let Some(outcome) = running.next().await {
            match outcome {
                Ok(()) => {}
                // The run may go on after a rejection, so a slower tripwire must still be heard.
                Err(Stop::Blocked(report)) if report.action == Decision::Reject => {
                    rejection.get_or_insert(report);
                }
                Err(stop) => return Err(stop),
            }
        }
        rejection.map_or(Ok(()), |report| Err(Stop::Blocked(report)))
    }

    fn settled_by_all(&self) -> usize {
        let least = self.guard_calls.iter().map(|guard_call| guard_call.settled).min();
        self.view.original_start(least.unwrap_or(self.view.text.len()))
    }

    /// Gives up the original as far as `end`, or to the start of a mark that `end` would cut.
    fn settle(&mut self, end: usize) -> Settled {
        for finding in self.guard_calls.iter_mut().flat_map(GuardCall::take_findings) {
            let range = self.view.original_range(&finding.range);
            self.pending.extend(range.map(|range| Mark::new(range, finding.label)));
        }
        marks::merge(&mut self.pending);
        let whole = self.pending.partition_point(|mark| mark.range.end <= end);
        let later = self.pending.split_off(whole);
        let end = later.first().map_or(end, |mark| end.min(mark.range.start));
        Settled { end, marks: std::mem::replace(&mut self.pending, later) }
    }
}
