//! A guardrail as the operator uses it: named, placed at stages, and with a policy.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Guardrail, Stage, Subject, Traits, Verdict};
use crate::Call;

/// What the host does with any verdict but allow, whatever the guardrail asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Enforcement {
    /// Replace the findings. A verdict without any blocks.
    Redact,
    /// Put a message in the subject's place.
    Reject,
    /// Stop the run.
    Tripwire,
    /// Report the verdict, and never hold, change or fail the run.
    Monitor,
}

/// What the host does when a guardrail gives no verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnError {
    /// Fail the run.
    #[default]
    Fail,
    /// Report the failure, and let the subject through unchecked.
    Allow,
}

/// A [`Guardrail`] with a name and a policy. Clones share the guardrail.
#[derive(Clone)]
pub struct Guard {
    pub(super) name: Arc<str>,
    pub(super) guardrail: Arc<dyn Guardrail>,
    pub(super) traits: Traits,
    pub(super) action: Option<Enforcement>,
    pub(super) on_error: OnError,
    parallel: Option<bool>,
}

impl Guard {
    /// A guard whose verdicts are followed as they are given, and whose failure fails the run.
    pub fn new(name: &str, guardrail: impl Guardrail + 'static) -> Self {
        Self {
            name: name.into(),
            traits: guardrail.traits(),
            guardrail: Arc::new(guardrail),
            action: None,
            on_error: OnError::Fail,
            parallel: None,
        }
    }

    /// A guard from a closure that waits, for [`Call::run_agent`] say, or that can fail.
    pub fn from_async<F, Fut>(name: &str, check: F) -> Self
    where
        F: Fn(Subject, Call) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = anyhow::Result<Verdict>> + Send,
    {
        Self::new(name, AsyncClosure(check))
    }

    /// Makes it run before the other guardrails, and at input read all that a model is sent.
    pub fn confidential(mut self) -> Self {
        self.traits.confidential = true;
        self
    }

    /// Sets what the host does with any verdict but allow.
    pub fn action(self, action: impl Into<Option<Enforcement>>) -> Self {
        Self { action: action.into(), ..self }
    }

    /// Sets whether at input it races the first model call. A confidential guard never does.
    pub fn parallel(self, parallel: impl Into<Option<bool>>) -> Self {
        Self { parallel: parallel.into(), ..self }
    }

    /// Sets what the host does when it gives no verdict.
    pub fn on_error(self, on_error: OnError) -> Self {
        Self { on_error, ..self }
    }

    /// Its name in results and traces.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it keeps data from leaving.
    pub fn is_confidential(&self) -> bool {
        self.traits.confidential
    }

    pub(crate) fn is_monitor(&self) -> bool {
        self.action == Some(Enforcement::Monitor)
    }

    pub(crate) fn races(&self) -> bool {
        !self.traits.confidential && self.parallel.unwrap_or(self.traits.runs_agents)
    }

    /// Whether it is confidential and has no way out, as the bundled finders are.
    pub(crate) fn runs_first(&self) -> bool {
        self.group() == 0
    }

    /// Whether both are one guardrail under one policy.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.guardrail, &other.guardrail)
            && (self.action, self.on_error) == (other.action, other.on_error)
    }

    /// The enforced guard called `name`, with those whose redactions it must see.
    pub(super) fn leading_to(guards: &[Self], name: &str) -> Vec<Self> {
        let enforced = || guards.iter().filter(|guard| !guard.is_monitor());
        let group = enforced().filter(|guard| guard.name() == name).map(Self::group).max();
        enforced()
            .filter(|guard| guard.name() == name || Some(guard.group()) < group)
            .cloned()
            .collect()
    }

    /// Groups run in this order, so that text is redacted before anything can send it away.
    pub(super) fn group(&self) -> u8 {
        match self.traits {
            Traits { confidential: true, reaches_out: false, .. } => 0,
            Traits { confidential: true, .. } => 1,
            _ => 2,
        }
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Guard").field(&self.name).finish()
    }
}

struct AsyncClosure<F>(F);

#[async_trait]
impl<F, Fut> Guardrail for AsyncClosure<F>
where
    F: Fn(Subject, Call) -> Fut + Send + Sync,
    Fut: Future<Output = anyhow::Result<Verdict>> + Send,
{
    async fn check(&self, subject: &Subject, call: &Call) -> anyhow::Result<Verdict> {
        (self.0)(subject.clone(), call.clone()).await
    }
}

/// Guards for each stage.
#[derive(Clone, Debug, Default)]
pub struct Guardrails([Vec<Guard>; 4]);

impl Guardrails {
    pub(crate) const NONE: Self = Self([const { Vec::new() }; 4]);

    /// Adds a guard at a stage.
    pub fn add(&mut self, stage: Stage, guard: Guard) {
        self.0[stage as usize].push(guard);
    }

    /// Adds all of `other`'s guards.
    pub fn extend(&mut self, other: &Self) {
        for (own, more) in self.0.iter_mut().zip(&other.0) {
            own.extend_from_slice(more);
        }
    }

    /// The guards at a stage.
    pub fn at(&self, stage: Stage) -> &[Guard] {
        &self.0[stage as usize]
    }
}

/// The guards of all `lists`. One that stands in several runs once.
pub(crate) fn combined<'a>(lists: impl IntoIterator<Item = &'a [Guard]>) -> Vec<Guard> {
    let mut guards: Vec<Guard> = Vec::new();
    for guard in lists.into_iter().flatten() {
        if !guards.iter().any(|known| known.is_same(guard)) {
            guards.push(guard.clone());
        }
    }
    guards
}
