//! The guardrails that `check` and `eval` apply, and applying them to many texts.

use std::sync::Arc;

use banister::Runner;
use banister::agent::Checked;
use banister::deployment::Scope;
use banister::guard::{Guard, Stage};
use futures::{Stream, StreamExt, stream};
use tokio_util::task::AbortOnDropHandle;

use super::Project;

/// The guardrails to apply when none is named or configured.
const FINDERS: [&str; 2] = ["secrets", "pii"];
/// Texts per task: enough that spawning the task costs little next to checking them.
const BATCH: usize = 16;
/// Concurrent tasks: enough to keep every core busy without flooding a judge's server.
const TASKS: usize = 8;

#[derive(clap::Args)]
pub struct Selection {
    /// A guardrail to apply; repeat it for more [default: the default agent's and the run-wide
    /// ones, or else secrets and pii]
    #[arg(short, long = "guardrail", value_name = "NAME")]
    guardrails: Vec<String>,

    /// The stage to check as
    #[arg(long, value_enum, default_value_t = Stage::Input)]
    stage: Stage,
}

pub struct Checker {
    runner: Runner,
    stage: Stage,
    guards: Vec<Guard>,
}

impl Selection {
    pub async fn load(self, project: &Project) -> anyhow::Result<Arc<Checker>> {
        let Self { mut guardrails, stage } = self;
        let config = project.config_or_empty()?;
        if guardrails.is_empty() {
            guardrails = config.default_guardrails(stage);
        }
        if guardrails.is_empty() {
            tracing::info!(
                "no guardrail is named or configured for this stage, so `secrets` and `pii` apply"
            );
            guardrails = FINDERS.map(String::from).into();
        }
        let deployment = project.deploy(&config, Scope::Guardrails(&guardrails)).await?;
        Ok(Arc::new(Checker {
            runner: deployment.runner().clone(),
            stage,
            guards: deployment.guards().into(),
        }))
    }
}

impl Checker {
    /// The same guardrails with their own verdicts, whatever `action` their tables set.
    pub fn without_actions(&self) -> Arc<Self> {
        let guards = self.guards.iter().map(|guard| guard.clone().action(None)).collect();
        Arc::new(Self { runner: self.runner.clone(), stage: self.stage, guards })
    }

    pub async fn check(&self, text: &str) -> Checked {
        self.runner.check(self.stage, &self.guards, text).await
    }

    /// Applies `work` to `items` on every core, and yields the results in order, a few at a time.
    pub fn map<T, R, Fut>(
        self: &Arc<Self>,
        items: impl Iterator<Item = T>,
        work: fn(Arc<Self>, T) -> Fut,
    ) -> impl Stream<Item = anyhow::Result<Vec<R>>>
    where
        T: Send + 'static,
        R: Send + 'static,
        Fut: Future<Output = R> + Send + 'static,
    {
        let spawn = move |batch: Vec<T>| {
            let steps = Vec::from_iter(batch.into_iter().map(|item| work(self.clone(), item)));
            AbortOnDropHandle::new(tokio::spawn(stream::iter(steps).buffered(1).collect()))
        };
        stream::iter(items).chunks(BATCH).map(spawn).buffered(TASKS).map(|results| Ok(results?))
    }
}
