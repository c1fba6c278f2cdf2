//! Checking the context values that an agent's instructions print.

use std::ops::Range;
use std::sync::Arc;

use super::engine::{Check, CheckedText, Fit};
use super::redact::Edits;
use super::text::{Format, WholeText};
use super::{Decision, Enforcement, Guard, Payload, Stop};
use crate::{Call, Role};

/// An agent's instructions, filled from the context.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Prompt {
    pub text: String,
    /// The ranges of `text` that may come from the context, in order.
    pub printed: Vec<Range<usize>>,
    /// The template's source. What stands there is the operator's, even if an expression prints it.
    pub source: Arc<str>,
}

/// Guardrails read all of it, since the words round a value can show what it is: `password: {{ x }}`.
struct PromptText<'a>(&'a Prompt, WholeText<'a>);

impl CheckedText for PromptText<'_> {
    fn text(&self) -> &str {
        &self.0.text
    }

    fn fit(&self, finding: &Range<usize>) -> Fit {
        let Prompt { text, printed, source } = self.0;
        let next = printed.get(printed.partition_point(|range| range.end <= finding.start));
        let is_printed = next.is_some_and(|range| range.start < finding.end);
        if is_printed && !source.contains(&text[finding.clone()]) {
            Fit::Redactable
        } else {
            Fit::Literal
        }
    }

    fn payload(&self, edits: Edits, call: &mut Call) -> Option<Payload> {
        self.1.payload(edits, call)
    }
}

impl Check {
    /// The instructions as a model may read them. The operator's own words neither change nor block.
    pub async fn instructions(&self, guards: &[Guard], prompt: &Prompt) -> Result<String, Stop> {
        const FORMAT: Format = Format::Message(Role::System);
        let whole = PromptText(prompt, WholeText::new(&prompt.text, FORMAT));
        let mut guards = guards.to_vec();
        loop {
            let report = match self.find(&guards, &whole).await {
                Ok((_, edits)) => return Ok(whole.1.document.edit_single(edits)),
                Err(Stop::Blocked(report)) if report.labels.is_empty() => report,
                Err(stop) => return Err(stop),
            };
            // A block without findings does not say where its cause is, so its guardrail is asked
            // about the values alone.
            let is_rejection = report.action == Decision::Reject;
            let action = if is_rejection { Enforcement::Reject } else { Enforcement::Tripwire };
            let mut asked = Guard::leading_to(&guards, &report.guardrail);
            for guard in asked.iter_mut().filter(|guard| guard.name() == report.guardrail) {
                guard.action = Some(action);
            }
            let values = prompt.printed.iter().map(|range| &prompt.text[range.clone()]);
            self.text(&asked, &Vec::from_iter(values).join("\n"), FORMAT).await?;
            guards.retain(|guard| guard.name() != report.guardrail);
        }
    }
}
