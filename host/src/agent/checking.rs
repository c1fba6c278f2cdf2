//! Guardrails alone, outside any run.

use std::sync::Arc;

use super::Runner;
use super::journal::Journal;
use super::turns::{Loop, Shared};
use crate::guard::{Check, Cleared, Decision, Guard, Guardrails, Ledger, Report, Stage, Stop};
use crate::{Call, Message, trace};

/// What came of [`Runner::check`].
#[derive(Clone, Debug)]
pub struct Checked {
    /// The text as it would go on, or why it would not.
    pub outcome: Result<Cleared, Stop>,
    /// Every verdict that finished.
    pub guardrails: Vec<Report>,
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
}

impl Runner {
    /// Checks `text` as a run would at `stage`. No model is called, unless a guard runs an agent.
    pub async fn check(&self, stage: Stage, guards: &[Guard], text: &str) -> Checked {
        trace::hold_text(Box::pin(self.check_held(stage, guards, text))).await
    }

    async fn check_held(&self, stage: Stage, guards: &[Guard], text: &str) -> Checked {
        let shared = Shared::new(self.0.clone(), Guardrails::default(), Ledger::default());
        let call = Loop::new(shared.clone(), Call::default(), Journal::default()).call;
        let check = Check::new(stage, &call, &shared.ledger);
        let outcome = match stage {
            Stage::Input => check.prompt(guards, Arc::new(vec![Message::user(text)])).await,
            Stage::Output => check.plain(guards, text).await,
            Stage::ToolInput | Stage::ToolOutput => check.decoded(guards, text).await,
        };
        Checked { outcome, guardrails: shared.ledger.close().await }
    }
}
