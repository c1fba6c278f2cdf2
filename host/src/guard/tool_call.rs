//! The guarded tool call: arguments are checked, the tool runs, and its result is checked.

use std::sync::Arc;

use serde_json::Value;

use super::json::{self, Token};
use super::masker::Masker;
use super::{Check, Decision, Guard, Guardrails, Ledger, Stage, Stop, combined};
use crate::Call;
use crate::tool::{Tool, ToolError};
use crate::trace::{self, Span, SpanData};

/// A tool, with the guardrails that are its own and the redacted values that it may have back.
#[derive(Clone)]
pub struct GuardedTool {
    pub(crate) tool: Arc<dyn Tool>,
    pub(crate) guardrails: Guardrails,
    reveal: Vec<String>,
}

impl GuardedTool {
    /// A tool under the agent's and the run's guardrails alone.
    pub fn new(tool: Arc<dyn Tool>) -> Self {
        Self { tool, guardrails: Guardrails::default(), reveal: Vec::new() }
    }

    /// Checks each call's arguments with `guard` too.
    pub fn input_guardrail(mut self, guard: Guard) -> Self {
        self.guardrails.add(Stage::ToolInput, guard);
        self
    }

    /// Checks each result with `guard` too.
    pub fn output_guardrail(mut self, guard: Guard) -> Self {
        self.guardrails.add(Stage::ToolOutput, guard);
        self
    }

    /// Gives the tool the values behind placeholders with these labels, and masks them again in
    /// its result.
    pub fn reveal(mut self, labels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.reveal.extend(labels.into_iter().map(Into::into));
        self
    }
}

impl<T: Tool + 'static> From<T> for GuardedTool {
    fn from(tool: T) -> Self {
        Self::new(Arc::new(tool))
    }
}

/// A tool at one place in a run.
pub(crate) struct ToolGuard<'a> {
    pub tool: &'a GuardedTool,
    /// The name that the caller knows it by.
    pub name: &'a str,
    /// The run's and the agent's guardrails.
    pub around: [&'a Guardrails; 2],
    pub call: &'a Call,
    pub ledger: &'a Arc<Ledger>,
}

pub(crate) enum Admission<'a> {
    Admitted(Box<Admitted<'a>>),
    /// The call does not run, and its caller is told this.
    Refused(String),
}

/// A call whose arguments have passed.
pub(crate) struct Admitted<'a> {
    guard: ToolGuard<'a>,
    /// The arguments as they may be shown and stored.
    pub arguments: String,
    revealed: String,
    span: Span,
}

/// What came of a call that ran.
pub(crate) struct Ran {
    pub succeeded: bool,
    /// A guardrail kept the result back.
    pub is_withheld: bool,
    /// What its caller may read.
    pub result: Result<String, Stop>,
}

impl<'a> ToolGuard<'a> {
    /// Checks a call's arguments against the tool's schema and the guardrails.
    pub async fn admit(self, arguments: &str) -> Result<Admission<'a>, Stop> {
        let mut span = Span::start(SpanData::Function { name: self.name.into() });
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        let (refusal, message) = match span.scope(self.clear(arguments)).await {
            Ok(Ok((arguments, revealed))) => {
                span.record_text("input", || arguments.as_str().into());
                return Ok(Admission::Admitted(Box::new(Admitted {
                    guard: self,
                    arguments,
                    revealed,
                    span,
                })));
            }
            Ok(Err(fault)) => {
                // It can quote arguments that no guardrail has read.
                trace::forget_value(&fault);
                ("the arguments are not valid".into(), format!("Error: {fault}"))
            }
            Err(stop) => {
                span.fail(stop.summary());
                (stop.to_string(), rejection(stop)?)
            }
        };
        span.fail(refusal);
        Ok(Admission::Refused(message))
    }

    /// The arguments as they were cleared and as the tool gets them, or what is wrong with them.
    async fn clear(&self, arguments: &str) -> Result<Result<(String, String), String>, Stop> {
        let revealed = match self.prepare(arguments) {
            Ok(revealed) => revealed,
            Err(fault) => return Ok(Err(fault)),
        };
        let (check, guards) = self.check(Stage::ToolInput);
        let cleared = check.decoded(&guards, arguments).await?;
        let revealed =
            if cleared.redactions.is_empty() { Ok(revealed) } else { self.prepare(&cleared.text) };
        Ok(revealed.map(|revealed| (cleared.text, revealed)))
    }

    /// The schema judges the revealed arguments, since a placeholder fits no pattern.
    fn prepare(&self, arguments: &str) -> Result<String, String> {
        let revealed = match &self.tool.reveal[..] {
            [] => arguments.into(),
            labels => self.ledger.vault.lock().reveal(arguments, labels).map_err(|placeholder| {
                format!("the value behind {placeholder} is no longer known; ask the user for it again")
            })?,
        };
        let value: Value = serde_json::from_str(&revealed)
            .map_err(|error| format!("the arguments are not valid JSON: {error}"))?;
        // Parsers differ on which of two equal keys counts, so the schema may have judged the other.
        if json::tokens(&revealed).filter(|token| matches!(token, Token::Key(_))).count()
            != count_keys(&value)
        {
            return Err("the arguments repeat a key".into());
        }
        let fit = self.tool.tool.definition().parameters.check(&value);
        fit.map_err(|fault| format!("the arguments do not fit the tool's schema: {fault}"))?;
        Ok(revealed)
    }

    fn check(&self, stage: Stage) -> (Check, Vec<Guard>) {
        let check =
            Check { tool: Some(self.name.into()), ..Check::new(stage, self.call, self.ledger) };
        (check, combined(stage, self.around.into_iter().chain([&self.tool.guardrails])))
    }
}

impl Admitted<'_> {
    pub fn name(&self) -> &str {
        self.guard.name
    }

    /// Starts a span inside the call's, for one that is acted on without being run.
    pub fn child_span(&self, data: SpanData) -> Span {
        self.span.child(|| Span::start(data))
    }

    /// Runs the tool, and checks what it returns. `finished` is called between the two.
    pub async fn run(mut self, finished: impl FnOnce()) -> Ran {
        let (check, guards) = self.guard.check(Stage::ToolOutput);
        let tool = self.guard.tool;
        let call = Call { reveals: self.revealed != self.arguments, ..self.guard.call.clone() };
        let outcome =
            self.span.gated_scope(&check.gate, tool.tool.call(&self.revealed, &call)).await;
        finished();
        let outcome = match (outcome, &tool.reveal[..]) {
            (outcome, []) | (outcome @ Err(ToolError::Broke(_)), _) => outcome,
            (Ok(text), labels) => self.mask(&text, labels),
            (Err(ToolError::Reported(text)), labels) => {
                self.mask(&text, labels).and_then(|text| Err(ToolError::Reported(text)))
            }
        };

        let succeeded = outcome.is_ok();
        let result = match &outcome {
            Ok(text) | Err(ToolError::Reported(text)) => {
                let cleared = self.span.scope(check.decoded(&guards, text)).await;
                cleared.map(|cleared| cleared.text)
            }
            Err(ToolError::Broke(cause)) => {
                tracing::warn!("the tool `{}` failed: {cause}", self.name());
                Ok(format!("the tool failed: {cause}"))
            }
        };
        match (&result, outcome) {
            (Err(stop), _) => self.span.fail(stop.summary()),
            (_, Err(ToolError::Broke(cause))) => self.span.fail(cause),
            (_, Err(ToolError::Reported(_))) => self.span.fail("the tool returned an error"),
            (_, Ok(_)) => {}
        }
        if let Ok(text) = &result {
            self.span.record_text("output", || text.as_str().into());
        }
        let result = result.map(|text| if succeeded { text } else { format!("Error: {text}") });
        Ran { succeeded, is_withheld: result.is_err(), result: result.or_else(rejection) }
    }

    fn mask(&self, text: &str, labels: &[String]) -> Result<String, ToolError> {
        let mut vault = self.guard.ledger.vault.lock();
        let masker = Masker::new(&vault, |label| labels.contains(label));
        let masked = masker.map(|masker| masker.mask(text, &mut vault));
        masked.ok_or_else(|| {
            ToolError::Broke("there are too many values to mask in its result".into())
        })
    }
}

/// At a tool stage a rejection is a message for the model, and the run goes on.
fn rejection(stop: Stop) -> Result<String, Stop> {
    match stop {
        Stop::Blocked(report) if report.action == Decision::Reject => {
            Ok(report.message.unwrap_or_default())
        }
        Stop::TooLarge(_) => Ok(format!("Error: {stop}")),
        stop => Err(stop),
    }
}

fn count_keys(value: &Value) -> usize {
    match value {
        Value::Object(fields) => fields.len() + fields.values().map(count_keys).sum::<usize>(),
        Value::Array(items) => items.iter().map(count_keys).sum(),
        _ => 0,
    }
}
