//! Running a file of cases against a plugin, in the sandbox and under the grants that a run has.

use std::path::Path;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;

use super::cases::{Case, Cases, Ending, Event, Outcome};
use super::{Package, streaming, warn_if_unbuilt};
use crate::agent::{GuardedRequest, RequestOptions};
use crate::config::{Config, ConfigError, Source};
use crate::deployment::{Deployment, Scope};
use crate::guard::{Decision, Format, Guard, Stage, Stop};
use crate::privacy::Origin;
use crate::sandbox::{CallReport, Plugin, Sandbox, SandboxOptions};
use crate::text::suggest;
use crate::tool::{Tool, ToolError};
use crate::{Call, Hooks, Runner};

/// A plugin, loaded with its cases.
pub struct TestRunner {
    cases: Cases,
    source: Source,
    plugin: Plugin,
    runner: Runner,
    calls: Arc<Mutex<Vec<CallReport>>>,
}

/// What came of one case.
pub struct CaseResult {
    /// The case's name.
    pub name: String,
    /// A guardrail's action, or `ok`, `error` or `failed`.
    pub verdict: String,
    /// What a guardrail added to its verdict.
    pub info: Option<Value>,
    /// Why the case failed. Empty if it passed.
    pub faults: Vec<String>,
    /// What the sandbox saw of the call, unless none was made.
    pub call: Option<CallReport>,
    /// The time that the call may take.
    pub time_limit: Duration,
    /// The bytes of memory that it may have.
    pub memory_limit: u64,
    /// Whether the text was also streamed, and the results compared.
    pub was_streamed: bool,
}

/// The export that a case calls, with what it is given.
enum Target<'a> {
    Guardrail(Guard, &'a str),
    Tool(Arc<dyn Tool>, Value),
    Hooks(Arc<dyn Hooks>, &'a Event),
}

impl TestRunner {
    /// Reads the cases at `path`, and loads the plugin that they name as `config` sets it up.
    pub async fn load(config: &Config, path: &Path) -> anyhow::Result<Self> {
        let source = Source::read(path).map_err(|error| {
            ConfigError::new(format!("cannot read {}: {error}", path.display()))
        })?;
        let cases: Cases = source.parse()?;
        if let Ok(package) = Package::read(&path.with_file_name("."))
            && package.name() == cases.plugin
        {
            warn_if_unbuilt(&package);
        }
        let calls = Arc::<Mutex<Vec<CallReport>>>::default();
        let heard = calls.clone();
        let observer = Arc::new(move |call: &CallReport| heard.lock().push(call.clone()));
        let sandbox = Sandbox::with_options(SandboxOptions {
            observer: Some(observer),
            ..Default::default()
        })?;

        let scope = Scope::Plugins(slice::from_ref(&cases.plugin));
        let deployment =
            Deployment::load_scope(config, &sandbox, scope).await.inspect_err(|_| {
                // What a plugin printed as it failed to start is its author's best clue.
                if let Some(CallReport { printed, error: Some(error), .. }) = calls.lock().last() {
                    tracing::info!("{printed}{error}");
                }
            })?;
        let plugin = deployment.plugin(&cases.plugin).cloned();
        let plugin =
            plugin.ok_or_else(|| source.error(&["plugin"], "name one plugin, not a glob"))?;
        let tests = Self { cases, source, plugin, runner: deployment.runner().clone(), calls };
        if tests.is_empty() {
            return Err(tests.source.error(&["case"], "there is no [[case]]").into());
        }
        (0..tests.len()).try_for_each(|index| tests.target(index).map(drop))?;
        Ok(tests)
    }

    /// How many cases there are.
    pub fn len(&self) -> usize {
        self.cases.list.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.cases.list.is_empty()
    }

    /// Runs the case at `index`.
    pub async fn run(&mut self, index: usize) -> Result<CaseResult, ConfigError> {
        let (case, target) = (&self.cases.list[index], self.target(index)?);
        let options =
            || RequestOptions { context: case.context.clone().into(), ..RequestOptions::default() };
        self.calls.lock().clear();
        let calling =
            async |request: Arc<GuardedRequest>| call_target(&request, case, &target).await;
        let (outcome, summary) = GuardedRequest::handle(&self.runner, options(), calling).await;
        let outcome = outcome.unwrap_or_else(stopped);
        // Take the last report: plugin calls nested in an agent that this plugin ran end before it
        // does.
        let call = self.calls.lock().pop();
        let mut reports = summary.guardrails.into_iter();
        let info = reports
            .rfind(|report| report.guardrail == self.plugin.name())
            .and_then(|report| report.info);
        let outcome =
            match call.as_ref().filter(|call| !call.crashed).and_then(|call| call.error.as_ref()) {
                // A run withholds the plugin's error, which may quote the text, but an author needs
                // it.
                Some(words) if outcome.ending == Ending::Failed => {
                    Outcome { text: words.clone(), ..outcome }
                }
                _ => outcome,
            };
        let mut faults = case.expect.faults(&outcome, info.as_ref(), &summary.context);

        let mut was_streamed = false;
        if let Target::Guardrail(guard, text) = &target
            && self.plugin.traits().incremental
            && outcome.ending != Ending::Failed
        {
            was_streamed = true;
            faults.extend(
                streaming::difference(&self.runner, options, &case.agent, guard, text).await,
            );
        }
        Ok(CaseResult {
            name: case.name.clone(),
            verdict: outcome.ending.name(),
            info,
            faults,
            call,
            time_limit: self.plugin.time_limit(matches!(target, Target::Tool(..))),
            memory_limit: self.plugin.limits().memory,
            was_streamed,
        })
    }

    fn target(&self, index: usize) -> Result<Target<'_>, ConfigError> {
        let fault =
            |key, message: &str| self.source.error(&["case", &index.to_string(), key], message);
        let lacks = |key, kind| {
            fault(key, &format!("the plugin `{}` exports no {kind}", self.plugin.name()))
        };
        match &self.cases.list[index] {
            Case { text: Some(text), event: None, arguments: None, .. } => Ok(Target::Guardrail(
                self.plugin.guard().ok_or_else(|| lacks("text", "guardrail"))?,
                text,
            )),
            Case { tool: Some(name), arguments, text: None, event: None, stage: None, .. } => {
                let tools = self.plugin.tools().ok_or_else(|| lacks("tool", "tools"))?;
                let tool =
                    tools.iter().find(|tool| tool.definition().name == *name).ok_or_else(|| {
                        let advice =
                            suggest(name, tools.iter().map(|tool| &*tool.definition().name));
                        fault("tool", &format!("there is no tool `{name}`; {advice}"))
                    })?;
                Ok(Target::Tool(tool.clone(), arguments.clone().unwrap_or_default().into()))
            }
            Case {
                event: Some(event),
                text: None,
                tool: None,
                arguments: None,
                stage: None,
                ..
            } => Ok(Target::Hooks(
                self.plugin.hooks().ok_or_else(|| lacks("event", "hooks"))?,
                event,
            )),
            _ => Err(fault(
                "name",
                "a case has a `text` for a guardrail, a `tool` to call, or an `event` for a hook",
            )),
        }
    }
}

async fn call_target(
    request: &Arc<GuardedRequest>,
    case: &Case,
    target: &Target<'_>,
) -> Result<Outcome, Stop> {
    let call = Call { agent: case.agent.as_str().into(), ..request.call() };
    Ok(match target {
        Target::Guardrail(guard, text) => {
            let stage = case.stage.unwrap_or(Stage::Input);
            let tool =
                case.tool.clone().filter(|_| matches!(stage, Stage::ToolInput | Stage::ToolOutput));
            // The author wrote the text, and may read all that `info` quotes of it.
            let check = request.pipeline.check(stage, Origin::Caller, &call).of_tool(tool);
            let cleared = check.text(slice::from_ref(guard), text, Format::at(stage)).await?;
            let ending = if cleared.redactions.is_empty() { Ending::Allow } else { Ending::Redact };
            Outcome { ending, text: cleared.text }
        }
        Target::Tool(tool, arguments) => call_tool(&**tool, arguments, &call).await,
        Target::Hooks(hooks, event) => {
            match hooks.on_event(event.as_heard(&event.arguments()), &call).await {
                Ok(()) => Outcome { ending: Ending::Ok, text: String::new() },
                Err(error) => Outcome { ending: Ending::Failed, text: format!("{error:#}") },
            }
        }
    })
}

fn stopped(stop: Stop) -> Outcome {
    match stop {
        Stop::Blocked(report) => {
            let ending =
                if report.action == Decision::Reject { Ending::Reject } else { Ending::Tripwire };
            Outcome { ending, text: report.message.unwrap_or_default() }
        }
        stop => Outcome { ending: Ending::Failed, text: stop.to_string() },
    }
}

async fn call_tool(tool: &dyn Tool, arguments: &Value, call: &Call) -> Outcome {
    let (ending, text) = match tool.definition().parameters.check(arguments) {
        Err(fault) => {
            (Ending::Error, format!("the arguments do not fit the tool's schema: {fault}"))
        }
        Ok(()) => match tool.call(&arguments.to_string(), call).await {
            Ok(result) => (Ending::Ok, result),
            Err(ToolError::Reported(message)) => (Ending::Error, message),
            Err(ToolError::Broke(cause)) => (Ending::Failed, cause),
        },
    };
    Outcome { ending, text }
}
