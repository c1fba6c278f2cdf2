//! Guardrails alone, outside any run.

use serde::Serialize;
use serde_json::{Value, json};

use super::Runner;
use super::request::{GuardedRequest, RequestOptions};
use crate::guard::{Cleared, Decision, Format, Guard, Redaction, Report, Stage, Stop};
use crate::privacy::Origin;
use crate::{Context, Usage};

/// What came of [`Runner::check`].
#[derive(Clone, Debug)]
pub struct Checked {
    /// The text as it would go on, or why it would not.
    pub outcome: Result<Cleared, Stop>,
    /// Every verdict that finished.
    pub guardrails: Vec<Report>,
    /// What the model calls of any judges cost.
    pub usage: Usage,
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
        if self.usage.requests > 0 {
            object["usage"] = json!(self.usage);
        }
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
        let options = RequestOptions { context, ..RequestOptions::default() };
        self.check_with(options, stage, guards, text).await
    }

    pub(crate) async fn check_with(
        &self,
        options: RequestOptions,
        stage: Stage,
        guards: &[Guard],
        text: &str,
    ) -> Checked {
        // At the other stages the text stands for a model's or a tool's, whose verdicts may not quote it.
        let origin = if stage == Stage::Input { Origin::Caller } else { Origin::New };
        let (outcome, summary) = GuardedRequest::handle(self, options, |request| async move {
            let check = request.pipeline.check(stage, origin, &request.call());
            check.text(guards, text, Format::at(stage)).await
        })
        .await;
        Checked { outcome, guardrails: summary.guardrails, usage: summary.usage }
    }
}
