//! Guardrails alone, outside any run.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::Runner;
use super::session_writer::SessionWriter;
use super::turns::{Loop, Shared};
use crate::guard::{
    Check, Cleared, Decision, Guard, Guardrails, Ledger, Redaction, Report, Stage, Stop,
};
use crate::{Call, Context, trace};

/// What came of [`Runner::check`].
#[derive(Clone, Debug)]
pub struct Checked {
    /// The text as it would go on, or why it would not.
    pub outcome: Result<Cleared, Stop>,
    /// Every verdict that finished.
    pub guardrails: Vec<Report>,
}

/// A piece of a text, in code points.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RedactedSpan {
    /// Where it starts.
    pub start: usize,
    /// Where what follows it starts.
    pub end: usize,
    /// Its label.
    pub kind: String,
}

impl Checked {
    /// What happened to the text, all in all.
    pub fn decision(&self) -> Decision {
        match &self.outcome {
            Ok(cleared) if cleared.redactions.is_empty() => Decision::Allow,
            Ok(_) => Decision::Redact,
            Err(Stop::Blocked(report)) => report.action,
            Err(Stop::Failed(_) | Stop::TooLarge(_)) => Decision::Failed,
        }
    }

    /// The cleared text, or the message that takes its place.
    pub fn text(&self) -> Option<&str> {
        match &self.outcome {
            Ok(cleared) => Some(&cleared.text),
            Err(Stop::Blocked(report)) if report.action == Decision::Reject => {
                report.message.as_deref()
            }
            Err(_) => None,
        }
    }

    /// What was redacted from `original`, which is the text that was checked.
    pub fn spans(&self, original: &str) -> Vec<RedactedSpan> {
        let (mut bytes, mut code_points) = (0, 0);
        let mut advance = |to: usize| {
            code_points += original[bytes..to].chars().count();
            bytes = to;
            code_points
        };
        let span = |Redaction { range, label }: &Redaction| RedactedSpan {
            start: advance(range.start),
            end: advance(range.end),
            kind: label.clone(),
        };
        self.outcome.iter().flat_map(|cleared| &cleared.redactions).map(span).collect()
    }

    /// Adds to `object` what `banister check` prints of the check of `original`.
    pub fn describe(&self, mut object: Value, original: &str) -> Value {
        object["action"] = json!(self.decision());
        object["text"] = self.text().into();
        object["spans"] = json!(self.spans(original));
        match &self.outcome {
            Ok(_) => {}
            Err(Stop::Blocked(report)) => object["blocked_by"] = json!(report),
            Err(stop) => object["error"] = stop.to_string().into(),
        }
        object
    }
}

impl Runner {
    /// Checks `text` as a run would at `stage`. No model is called, unless a guard runs an agent.
    pub async fn check(&self, stage: Stage, guards: &[Guard], text: &str) -> Checked {
        self.check_in(Context::default(), stage, guards, text).await
    }

    /// Like [`check`](Self::check), with a context for the guards that may read it.
    pub async fn check_in(
        &self,
        context: Context,
        stage: Stage,
        guards: &[Guard],
        text: &str,
    ) -> Checked {
        let status =
            |checked: &Checked| checked.outcome.is_ok().then_some(trace::Status::Completed);
        trace::hold_text(Box::pin(self.check_held(context, stage, guards, text)), status).await
    }

    async fn check_held(
        &self,
        context: Context,
        stage: Stage,
        guards: &[Guard],
        text: &str,
    ) -> Checked {
        let (call, ledger) = self.outside_a_run(context, Ledger::default());
        let check = Check::new(stage, &call, &ledger);
        let outcome = check.as_staged(guards, text).await;
        Checked { outcome, guardrails: ledger.close().await }
    }

    /// What checks need where no agent is in charge. Their guards can still run agents.
    pub(crate) fn outside_a_run(&self, context: Context, ledger: Ledger) -> (Call, Arc<Ledger>) {
        let shared = Shared::new(self.0.clone(), Guardrails::default(), ledger);
        let call = Call { context, ..Call::default() };
        (Loop::new(shared.clone(), call, SessionWriter::default()).call, shared.ledger.clone())
    }
}
