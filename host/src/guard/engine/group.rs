//! The order of a check: groups one after another, the guards of a group at once.
//!
//! A whole text and a streamed one take the same path. The whole one takes it once.

use std::ops::Range;
use std::sync::Arc;

use futures::stream::{FuturesUnordered, StreamExt};

use super::check::{Check, CheckedText, Fit};
use super::guard_call::GuardCall;
use crate::Call;
use crate::guard::redact::{self, Edits, Mark, Masked, Settled, Vault};
use crate::guard::{Decision, Guard, MAX_SUBJECT_BYTES, Stage, Stop, Subject};

impl Check {
    /// Has `guards` judge a whole text, and returns what they redact, with the edits for that.
    pub(in crate::guard) async fn find(
        &self,
        guards: &[Guard],
        checked: &dyn CheckedText,
    ) -> Result<(Vec<Mark>, Edits), Stop> {
        self.pipeline.vault.lock().reserve(checked.text());
        let marks = self.judge(guards, checked).await?;
        let edits = self.pipeline.vault.lock().edits(&marks, checked.text());
        Ok((marks, edits))
    }

    /// Like [`find`](Self::find), but gives out no placeholder.
    pub(in crate::guard) async fn judge(
        &self,
        guards: &[Guard],
        checked: &dyn CheckedText,
    ) -> Result<Vec<Mark>, Stop> {
        Ok(Groups::new(self, guards).advance(self, checked, false).await?.marks)
    }
}

/// One check in progress. Its text counts as held back until all of it has passed.
pub struct Groups(Vec<Group>);

impl Groups {
    pub fn new(check: &Check, guards: &[Guard]) -> Self {
        check.pipeline.privacy().begin_check(check.text);
        let mut ordered = Vec::from_iter(guards);
        ordered.sort_by_key(|guard| guard.group());
        let start = |guard: &Guard| GuardCall::new(guard.clone(), cleared_by(check, guards, guard));
        let groups = ordered.chunk_by(|a, b| a.group() == b.group());
        Self(groups.map(|group| Group::new(group.iter().copied().map(start))).collect())
    }

    /// Judges what has been added to `checked`. Unless it is `partial`, that settles all of it.
    pub async fn advance(
        &mut self,
        check: &Check,
        checked: &dyn CheckedText,
        partial: bool,
    ) -> Result<Settled, Stop> {
        let mut settled = Settled { end: checked.text().len(), marks: Vec::new() };
        if settled.end <= MAX_SUBJECT_BYTES {
            for group in &mut self.0 {
                settled = group.advance(check, checked, settled, partial).await?;
            }
        } else if self.0.iter().any(|group| !group.guard_calls.is_empty()) {
            return Err(Stop::TooLarge(check.stage));
        }
        if !partial {
            check.pipeline.privacy().pass_check(check.text);
        }
        Ok(settled)
    }
}

/// The names of the input guards that need not read `guard`'s subject again if it sends that to a model.
fn cleared_by(check: &Check, guards: &[Guard], guard: &Guard) -> Vec<Arc<str>> {
    if check.stage != Stage::Input {
        return Vec::new();
    }
    // Of two judges that redact, one model would read the text unredacted in either order.
    let precedes = |other: &&Guard| {
        other.group() < guard.group()
            || (other.group() == guard.group() && other.traits.runs_agents)
    };
    let earlier = guards.iter().filter(|other| other.is_confidential() && !other.is_monitor());
    let earlier = earlier.filter(precedes).map(|other| &other.name);
    check.cleared_by.iter().chain(earlier).cloned().collect()
}

struct Group {
    guard_calls: Vec<GuardCall>,
    monitors: Vec<GuardCall>,
    /// What the group reads: the text that earlier groups settled, without what they redacted.
    view: Masked,
    /// Numbers the view's placeholders. The request's own vault numbers only the final ones, so that
    /// they come in order of appearance whichever group found them.
    vault: Vault,
    /// Marks beyond what the whole group has settled.
    pending: Vec<Mark>,
}

impl Group {
    fn new(calls: impl Iterator<Item = GuardCall>) -> Self {
        let (monitors, guard_calls) = calls.partition(|call| call.guard.is_monitor());
        Self {
            guard_calls,
            monitors,
            view: Masked::default(),
            vault: Vault::default(),
            pending: Vec::new(),
        }
    }

    async fn advance(
        &mut self,
        check: &Check,
        checked: &dyn CheckedText,
        earlier: Settled,
        partial: bool,
    ) -> Result<Settled, Stop> {
        let edits = {
            let (base, text) = (check.pipeline.vault.lock(), checked.text());
            self.view.extend(text, &earlier, &mut self.vault, Some(&base));
            let edit = |mark: &Mark| {
                let placeholder = self.vault.placeholder_over(Some(&base), mark, text);
                (mark.range.clone(), placeholder.to_string())
            };
            earlier.marks.iter().map(edit).collect()
        };
        let mut call = Call { for_guardrail: true, ..check.call.clone() };
        let payload = checked.payload(edits, &mut call);
        self.pending.extend(earlier.marks);

        let subject = Subject {
            stage: check.stage,
            tool: check.tool.clone().filter(|_| check.stage != Stage::Input),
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
            for mut monitor in self.monitors.drain(..) {
                let (owned, subject, call) = (check.clone(), subject_from(0), call.clone());
                check.pipeline.monitor(async move {
                    // A monitored guard's verdict and failure are reported, and stop nothing.
                    let _ = monitor.judge(&owned, subject, &call, &|_| Fit::Redactable).await;
                });
            }
        }

        let fit = |finding: &Range<usize>| {
            view.original_range(finding).map_or(Fit::Redactable, |finding| checked.fit(&finding))
        };
        let mut running = FuturesUnordered::new();
        for guard_call in &mut self.guard_calls {
            if !blank.partial || (!guard_call.awaits_whole && guard_call.settled < view.text.len())
            {
                let subject = subject_from(guard_call.settled);
                check.pipeline.privacy().add_subject(check.text, &subject.text);
                running.push(guard_call.judge(check, subject, call, &fit));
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
        redact::merge(&mut self.pending);
        let whole = self.pending.partition_point(|mark| mark.range.end <= end);
        let later = self.pending.split_off(whole);
        let end = later.first().map_or(end, |mark| end.min(mark.range.start));
        Settled { end, marks: std::mem::replace(&mut self.pending, later) }
    }
}
