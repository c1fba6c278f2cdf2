//! One guard's part in one check: calling it, and applying the operator's policy to its verdict.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use serde_json::Value;

use super::check::{Check, Fit};
use crate::Call;
use crate::call::CalledGuardrail;
use crate::guard::redact::is_label;
use crate::guard::{
    Action, Decision, Enforcement, Finding, Guard, OnError, Report, Stage, Stop, Subject, Verdict,
};
use crate::trace::{Span, SpanData};

/// A streamed answer takes several calls of a guard, which add up to one report and one span.
pub struct GuardCall {
    pub guard: Guard,
    /// How much of its group's text it has judged for good.
    pub settled: usize,
    /// It failed on a part of the stream and may be passed over, so it is only asked once more.
    pub awaits_whole: bool,
    cleared_by: Vec<Arc<str>>,
    found: Vec<Finding>,
    labels: BTreeSet<String>,
    info: Option<Value>,
    span: Option<Span>,
    elapsed: Duration,
}

impl GuardCall {
    pub fn new(guard: Guard, cleared_by: Vec<Arc<str>>) -> Self {
        let (found, labels, elapsed) = Default::default();
        Self {
            guard,
            settled: 0,
            awaits_whole: false,
            cleared_by,
            found,
            labels,
            info: None,
            span: None,
            elapsed,
        }
    }

    /// The findings to redact since this was last called, as places in the group's text.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.found)
    }

    /// Judges `subject`, which is the group's text from `self.settled` on.
    pub async fn judge(
        &mut self,
        check: &Check,
        subject: Subject,
        call: &Call,
        fit: &(dyn Fn(&Range<usize>) -> Fit + Sync),
    ) -> Result<(), Stop> {
        let guardrail = CalledGuardrail {
            name: self.guard.name.clone(),
            subject: subject.text.clone(),
            cleared_by: self.cleared_by.clone(),
        };
        let call = Call { guardrail: Some(guardrail), ..call.clone() };

        let span = self.span.get_or_insert_with(|| start_span(&self.guard, check));
        let started = Instant::now();
        let answer = span.scope(self.guard.guardrail.check(&subject, &call)).await;
        self.elapsed += started.elapsed();
        let verdict = match answer.and_then(|verdict| validated(verdict, &subject)) {
            Ok(verdict) => verdict,
            Err(error) => return self.fail(check, &subject, format!("{error:#}")),
        };
        if let Some(info) = &verdict.info {
            span.record_text("info", || info.clone());
        }
        self.info = verdict.info.or(self.info.take());
        let action = self.locate(verdict.action, check, &subject, fit);
        self.settled += verdict.settled;

        let (decision, message) = self.decide(action, check, fit);
        if let Some(message) = message.as_ref().filter(|_| decision == Decision::Reject) {
            check.pipeline.privacy().add_rejection(message);
        }
        if decision.blocks() {
            let report = self.report(check, decision, message);
            self.record(check, report.clone());
            return Err(Stop::Blocked(Box::new(report)));
        }
        if !subject.partial {
            let redacted_earlier = decision == Decision::Allow && !self.labels.is_empty();
            let decision = if redacted_earlier { Decision::Redact } else { decision };
            let report = self.report(check, decision, None);
            self.record(check, report);
        }
        Ok(())
    }

    /// `action` with its findings as places in the group's text, and without the operator's words.
    fn locate(
        &mut self,
        action: Action,
        check: &Check,
        subject: &Subject,
        fit: &dyn Fn(&Range<usize>) -> Fit,
    ) -> Action {
        let (start, mut findings) = match action {
            Action::Redact(findings) if !findings.is_empty() => (self.settled, findings),
            action => return action,
        };
        findings.retain_mut(|Finding { range, .. }| {
            *range = range.start + start..range.end + start;
            fit(range) != Fit::Literal
        });
        for Finding { label, .. } in &findings {
            if !self.labels.contains(label) {
                self.labels.insert(label.clone());
            }
        }
        if !self.guard.is_monitor() {
            let value = |Finding { range, .. }: &Finding| {
                &subject.text[range.start - start..range.end - start]
            };
            check.pipeline.privacy().add_values(check.text, findings.iter().map(value));
        }
        Verdict::redact(findings).action
    }

    fn decide(
        &mut self,
        action: Action,
        check: &Check,
        fit: &dyn Fn(&Range<usize>) -> Fit,
    ) -> (Decision, Option<String>) {
        let trip = |why: &str| (Decision::Tripwire, Some(why.into()));
        match (self.guard.action, action) {
            (_, Action::Allow) => (Decision::Allow, None),
            (Some(Enforcement::Monitor), _) => (Decision::Monitor, None),
            (Some(Enforcement::Tripwire), _) | (None, Action::Tripwire) => {
                (Decision::Tripwire, None)
            }
            (None | Some(Enforcement::Reject), Action::Reject(message)) => {
                (Decision::Reject, Some(message))
            }
            (Some(Enforcement::Reject), _) => (Decision::Reject, Some(self.rejection(check.stage))),
            // Changed arguments would do what nobody asked for.
            (None, Action::Redact(_)) if check.stage == Stage::ToolInput => {
                (Decision::Reject, Some(self.rejection(check.stage)))
            }
            (_, Action::Redact(findings)) if !findings.is_empty() => {
                for finding in &findings {
                    if let Fit::Unredactable(why) = fit(&finding.range) {
                        return trip(why);
                    }
                }
                self.found.extend(findings);
                (Decision::Redact, None)
            }
            _ => trip("its verdict names nothing to redact"),
        }
    }

    fn rejection(&self, stage: Stage) -> String {
        let subject = match stage {
            Stage::Input => "message",
            Stage::Output => "answer",
            Stage::ToolInput => "call",
            Stage::ToolOutput => "result",
        };
        let rejected =
            format!("This {subject} was rejected by the guardrail `{}`", self.guard.name);
        match Vec::from_iter(self.labels.iter().map(String::as_str)).join(", ") {
            labels if labels.is_empty() => format!("{rejected}."),
            labels => format!("{rejected}, which found {labels}."),
        }
    }

    fn fail(&mut self, check: &Check, subject: &Subject, cause: String) -> Result<(), Stop> {
        let tolerated = self.guard.is_monitor() || self.guard.on_error == OnError::Allow;
        if tolerated && subject.partial {
            self.awaits_whole = true;
            return Ok(());
        }
        let told = if self.is_plugin() { &cause } else { "it returned an error" };
        self.span.iter_mut().for_each(|span| span.fail(told));
        let report = self.report(check, Decision::Failed, Some(cause));
        self.record(check, report.clone());
        if !tolerated {
            return Err(Stop::Failed(Box::new(report)));
        }
        tracing::warn!("{}", report.for_log());
        check.pipeline.privacy().pass_unchecked();
        Ok(())
    }

    /// A plugin's failure is in the host's words. Any other guardrail's may quote the subject.
    fn is_plugin(&self) -> bool {
        self.guard.guardrail.digest().is_some()
    }

    fn record(&mut self, check: &Check, report: Report) {
        if !check.is_quiet || report.action == Decision::Redact {
            check.pipeline.record(report, self.info.take(), check.text);
        }
    }

    fn report(&mut self, check: &Check, action: Decision, message: Option<String>) -> Report {
        let report = Report {
            guardrail: self.guard.name.to_string(),
            stage: check.stage,
            action,
            info: None,
            agent: check.call.agent().into(),
            tool: check.tool.clone(),
            labels: std::mem::take(&mut self.labels).into_iter().collect(),
            message,
            place: check.place.filter(|_| action.blocks()),
            elapsed: self.elapsed,
            message_is_private: action == Decision::Failed && !self.is_plugin(),
        };
        if let Some(mut span) = self.span.take() {
            span.record_verdict(action.as_str(), action.blocks(), &report.labels);
        }
        report
    }
}

/// Checks a verdict against its subject, and keeps only what is settled.
fn validated(mut verdict: Verdict, subject: &Subject) -> anyhow::Result<Verdict> {
    let text = &*subject.text;
    if !subject.partial {
        verdict.settled = text.len();
    }
    ensure!(text.is_char_boundary(verdict.settled), "`settled` is not a place in the text");
    if let Action::Redact(findings) = &mut verdict.action
        && !findings.is_empty()
    {
        for Finding { range, label } in findings.iter() {
            let is_piece = text.get(range.clone()).is_some_and(|piece| !piece.is_empty());
            ensure!(is_piece, "a finding is not a piece of the text");
            ensure!(is_label(label), "a finding's label is not up to 40 of A-Z, 0-9 and _");
        }
        findings.sort_by_key(|finding| finding.range.start);
        for finding in findings.iter().rev() {
            if finding.range.end > verdict.settled {
                verdict.settled = verdict.settled.min(finding.range.start);
            }
        }
        findings.retain(|finding| finding.range.end <= verdict.settled);
        if findings.is_empty() {
            verdict.action = Action::Allow;
        }
    }
    Ok(verdict)
}

fn start_span(guard: &Guard, check: &Check) -> Span {
    let span = Span::start(SpanData::Guardrail {
        name: guard.name.clone(),
        stage: check.stage.as_str().into(),
        // This verdict stands if the span is dropped before a verdict.
        verdict: "cancelled".into(),
        triggered: false,
        labels: Vec::new(),
        digest: guard.guardrail.digest().map(Into::into),
    });
    span.depend_on(check.pipeline.privacy(), check.text);
    span
}
