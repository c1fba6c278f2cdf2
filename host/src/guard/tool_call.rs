//! The guarded tool call: arguments are checked, the tool runs, and its result is checked.

use std::sync::Arc;

use serde_json::Value;

use super::engine::Check;
use super::redact::{Masker, repeats_a_key};
use super::text::Format;
use super::{Decision, Guard, Guardrails, Pipeline, Stage, Stop, combined};
use crate::privacy::Origin;
use crate::tool::{Tool, ToolError};
use crate::trace::{Span, SpanData, Status};
use crate::{Call, Role};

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

/// A tool at one place in a request.
pub(crate) struct ToolGuard<'a> {
    pub tool: &'a GuardedTool,
    /// The name that the caller knows it by.
    pub name: &'a str,
    /// The run-wide guardrails and the agent's.
    pub around: [&'a Guardrails; 2],
    /// The confidential input guards, if a model is to read the result.
    pub model_guards: &'a [Guard],
    pub call: &'a Call,
    pub pipeline: &'a Arc<Pipeline>,
}

pub(crate) enum Admission<'a> {
    Admitted(Box<Admitted<'a>>),
    /// The call does not run, and its caller is told this.
    Refused(ToolResult),
}

/// A call whose arguments have passed.
pub(crate) struct Admitted<'a> {
    guard: ToolGuard<'a>,
    /// The arguments as they may be shown and stored.
    pub arguments: String,
    revealed: String,
    span: Span,
}

/// What the caller of a tool may read: its result, or what stands in its place.
pub(crate) struct ToolResult {
    pub text: String,
    pub status: Status,
}

impl ToolResult {
    pub fn error(fault: impl std::fmt::Display) -> Self {
        Self { text: format!("Error: {fault}"), status: Status::Failed }
    }

    /// At a tool stage a rejection is a message for the model, and the run goes on.
    fn instead_of(stop: Stop) -> Result<Self, Stop> {
        match stop {
            Stop::Blocked(report)
                if report.action == Decision::Reject && report.stage != Stage::Input =>
            {
                Ok(Self { text: report.message.unwrap_or_default(), status: Status::Blocked })
            }
            Stop::TooLarge(_) => Ok(Self::error(stop)),
            stop => Err(stop),
        }
    }
}

/// What came of a call that ran.
pub(crate) struct Ran {
    /// The tool returned a result and not an error, whatever the guardrails made of it.
    pub succeeded: bool,
    pub result: Result<ToolResult, Stop>,
}

impl<'a> ToolGuard<'a> {
    /// Checks a call's arguments against the tool's schema and the guardrails.
    pub async fn admit(self, arguments: &str) -> Result<Admission<'a>, Stop> {
        let mut span = Span::start(SpanData::Function { name: self.name.into() });
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        let (check, guards) = self.check(Stage::ToolInput);
        span.depend_on(self.pipeline.privacy(), check.text);
        match span.scope(self.clear(&check, &guards, arguments)).await {
            Ok(Ok((arguments, revealed))) => {
                span.record_text("input", || arguments.as_str().into());
                Ok(Admission::Admitted(Box::new(Admitted {
                    guard: self,
                    arguments,
                    revealed,
                    span,
                })))
            }
            Ok(Err(fault)) => {
                self.pipeline.privacy().add_argument_fault(&fault);
                span.fail("the arguments are not valid");
                Ok(Admission::Refused(ToolResult::error(fault)))
            }
            Err(stop) => {
                span.fail(stop.summary());
                ToolResult::instead_of(stop).map(Admission::Refused)
            }
        }
    }

    /// The arguments as they were cleared and as the tool gets them, or what is wrong with them.
    async fn clear(
        &self,
        check: &Check,
        guards: &[Guard],
        arguments: &str,
    ) -> Result<Result<(String, String), String>, Stop> {
        self.pipeline.vault.lock().reserve(arguments);
        let revealed = match self.prepare(arguments) {
            Ok(revealed) => revealed,
            Err(fault) => return Ok(Err(fault)),
        };
        let cleared = check.text(guards, arguments, Format::Json).await?;
        let revealed =
            if cleared.redactions.is_empty() { Ok(revealed) } else { self.prepare(&cleared.text) };
        Ok(revealed.map(|revealed| (cleared.text, revealed)))
    }

    /// The schema judges the revealed arguments, since a placeholder fits no pattern.
    fn prepare(&self, arguments: &str) -> Result<String, String> {
        let revealed = match &self.tool.reveal[..] {
            [] => arguments.into(),
            labels => self.pipeline.vault.lock().reveal(arguments, labels).map_err(|placeholder| {
                format!("the value behind {placeholder} is no longer known; ask the user for it again")
            })?,
        };
        let value: Value = serde_json::from_str(&revealed)
            .map_err(|error| format!("the arguments are not valid JSON: {error}"))?;
        // Parsers differ on which of two equal keys counts, so the schema may have judged the other.
        if repeats_a_key(&revealed, &value) {
            return Err("the arguments repeat a key".into());
        }
        let fit = self.tool.tool.definition().parameters.check(&value);
        fit.map_err(|fault| format!("the arguments do not fit the tool's schema: {fault}"))?;
        Ok(revealed)
    }

    fn check(&self, stage: Stage) -> (Check, Vec<Guard>) {
        let check =
            self.pipeline.check(stage, Origin::New, self.call).of_tool(self.name.to_owned());
        let lists = self.around.into_iter().chain([&self.tool.guardrails]);
        (check, combined(lists.map(|guardrails| guardrails.at(stage))))
    }

    /// Masks the values that the tool was given, where its result or its error repeats them.
    fn mask(&self, outcome: Result<String, ToolError>) -> Result<String, ToolError> {
        let labels = &self.tool.reveal;
        let mask = |text: &str| {
            let mut vault = self.pipeline.vault.lock();
            let masker = Masker::new(&vault, |label| labels.contains(label));
            let too_many =
                || ToolError::Broke("there are too many values to mask in its result".into());
            Ok(masker.ok_or_else(too_many)?.mask(text, &mut vault))
        };
        match outcome {
            _ if labels.is_empty() => outcome,
            Ok(text) => mask(&text),
            Err(ToolError::Reported(text)) => Err(ToolError::Reported(mask(&text)?)),
            Err(ToolError::Broke(_)) => outcome,
        }
    }

    /// Has the confidential input guards read `text`, but for those that have `already` done so.
    async fn clear_for_model(
        &self,
        check: &Check,
        already: &[Guard],
        text: String,
    ) -> Result<String, Stop> {
        let is_new = |guard: &&Guard| !already.iter().any(|other| other.is_same(guard));
        let guards = Vec::from_iter(self.model_guards.iter().filter(is_new).cloned());
        if guards.is_empty() {
            return Ok(text);
        }
        let check = Check { stage: Stage::Input, ..check.clone() };
        Ok(check.text(&guards, &text, Format::Message(Role::Tool)).await?.text)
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
        let Self { guard, span, revealed, arguments } = &mut self;
        let (check, guards) = guard.check(Stage::ToolOutput);
        span.depend_on(guard.pipeline.privacy(), check.text);
        let call = Call { reveals: revealed != arguments, ..guard.call.clone() };
        let outcome = span.scope(guard.tool.tool.call(revealed, &call)).await;
        finished();

        let (text, succeeded) = match guard.mask(outcome) {
            Ok(text) => (text, true),
            Err(ToolError::Reported(text)) => (text, false),
            Err(ToolError::Broke(cause)) => {
                tracing::warn!("the tool `{}` failed: {cause}", guard.name);
                span.fail(&cause);
                let text = format!("the tool failed: {cause}");
                span.record_text("output", || text.as_str().into());
                return Ran { succeeded: false, result: Ok(ToolResult::error(text)) };
            }
        };
        let clearing = async {
            let cleared = check.text(&guards, &text, Format::Json).await?;
            guard.clear_for_model(&check, &guards, cleared.text).await
        };
        let result = match span.scope(clearing).await {
            Ok(text) => {
                span.record_text("output", || text.as_str().into());
                if succeeded {
                    Ok(ToolResult { text, status: Status::Completed })
                } else {
                    span.fail("the tool returned an error");
                    Ok(ToolResult::error(text))
                }
            }
            Err(stop) => {
                span.fail(stop.summary());
                // A rejection's message can quote the result.
                let replacing = async {
                    let ToolResult { text, status } = ToolResult::instead_of(stop)?;
                    let text = guard.clear_for_model(&check, &[], text).await?;
                    guard.pipeline.privacy().add_rejection(&text);
                    Ok(ToolResult { text, status })
                };
                span.scope(replacing).await
            }
        };
        Ran { succeeded, result }
    }
}
