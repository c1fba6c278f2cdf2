//! One call in one fresh instance: its slot, its deadline, and what became of it.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::unconstrained;
use tokio::time::sleep;
use wasmtime::component::{Instance, InstancePre};
use wasmtime::{CallHook, Store, UpdateDeadline};

use super::bindings::setup;
use super::engine::Runtime;
use super::limits::{MAX_HANDLES, MAX_TRANSFER_BYTES};
use super::slots::Slots;
use super::state::StoreData;
use super::usage::{Incidents, Permissions};
use super::{Denial, Failure};
use crate::Call;
use crate::text::printable;
use crate::trace::{Span, SpanData};

/// What became of one call of a plugin.
#[derive(Clone, Debug, Default)]
pub struct CallReport {
    /// The plugin's name.
    pub plugin: String,
    /// What it printed, up to the output limit.
    pub printed: String,
    /// The error that a guardrail or hook returned, or a crash with its backtrace.
    pub error: Option<String>,
    /// Whether it gave no answer, in which case `error` comes from the host and not the plugin.
    pub crashed: bool,
    /// What it tried without a grant.
    pub denials: Vec<Denial>,
    /// How long it took, the wait for a sandbox included.
    pub elapsed: Duration,
    /// The most bytes of memory that it had.
    pub memory: u64,
}

/// Makes one plugin's calls, under its permissions and its share of the slots.
pub struct Invoker {
    pub runtime: Arc<Runtime>,
    pub permissions: Arc<Permissions>,
    pub share: Slots,
}

/// Compiled code with its imports linked.
pub struct Code {
    pub pre: InstancePre<StoreData>,
    pub setup: setup::GuestIndices,
    /// The configuration for `init`, if the code is not a snapshot taken after it.
    pub init_with: Option<String>,
}

/// What kind of call is made.
#[derive(Clone, Copy, Default)]
pub struct Purpose {
    pub is_tool: bool,
    pub depth: usize,
    /// Time added to the plugin's timeout, for work that the host does.
    pub extra_time: Duration,
}

impl Purpose {
    pub fn of(call: &Call, is_tool: bool) -> Self {
        Self { is_tool, depth: call.depth, ..Self::default() }
    }
}

/// What a guest answered, and what the host saw meanwhile.
pub struct CallOutcome<T> {
    pub outcome: Result<Result<T, String>, Failure>,
    pub incidents: Incidents,
}

impl Invoker {
    /// Runs `body` in a fresh instance of `code`. Its inner error is the guest's own.
    pub async fn call<T>(
        &self,
        code: &Code,
        purpose: Purpose,
        body: impl AsyncFnOnce(&mut Store<StoreData>, Instance) -> wasmtime::Result<Result<T, String>>,
    ) -> CallOutcome<T> {
        let (grants, started) = (&self.permissions.grants, Instant::now());
        let timeout =
            self.permissions.time_limit(purpose.is_tool).saturating_add(purpose.extra_time);
        let failed =
            |failure| CallOutcome { outcome: Err(failure), incidents: Incidents::default() };

        let taking = self.runtime.slots.take(&self.share, grants, purpose.is_tool, purpose.depth);
        let Some(_slot) = within(timeout, started, taking).await else {
            return failed(Failure::Busy(timeout));
        };
        let _ticking = self.runtime.clock.keep_ticking();
        // The store is declared after the slot, so that the instance is dropped before the slot is
        // freed.
        let mut store = match self.store(started, timeout) {
            Ok(store) => store,
            Err(failure) => return failed(failure),
        };
        let running = async {
            let instance = code.pre.instantiate_async(&mut store).await?;
            if let Some(config) = &code.init_with {
                let setup = code.setup.load(&mut store, &instance)?;
                setup.call_init(&mut store, config).await?.map_err(|_| Failure::Init)?;
            }
            body(&mut store, instance).await
        };
        let outcome = within(timeout, started, pin!(running)).await;
        let outcome = outcome.unwrap_or_else(|| Err(Failure::Timeout(timeout).into()));
        self.conclude(store.data(), outcome, started)
    }

    fn store(&self, started: Instant, timeout: Duration) -> Result<Store<StoreData>, Failure> {
        let mut store = Store::new(&self.runtime.engine, StoreData::new(self.permissions.clone())?);
        store.limiter(|state| state);
        store.set_hostcall_fuel(
            MAX_TRANSFER_BYTES.max(self.permissions.limits.reply.try_into().unwrap_or(usize::MAX)),
        );
        store.set_max_component_handles(MAX_HANDLES);
        // A busy guest yields to other tasks, which lets its timeout fire. The first tick can come
        // at once, so the deadline is two ticks.
        store.set_epoch_deadline(2);
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        // Epochs are checked only in loops and calls of the guest's own, not between host calls.
        store.call_hook(move |_, transition| match transition {
            CallHook::CallingHost if started.elapsed() > timeout => {
                Err(Failure::Timeout(timeout).into())
            }
            _ => Ok(()),
        });
        Ok(store)
    }

    fn conclude<T>(
        &self,
        state: &StoreData,
        outcome: wasmtime::Result<Result<T, String>>,
        started: Instant,
    ) -> CallOutcome<T> {
        // Report a missing `allow.read` only after an error with no output: some runtimes list
        // their directories at startup, and JavaScript's does when it first prints.
        let has_printed =
            || state.printed.as_ref().is_some_and(|printed| !printed.text().is_empty());
        if state.missed_files && matches!(outcome, Ok(Err(_))) && !has_printed() {
            state.usage.deny(Denial::of("allow.read", "DIRECTORY"));
        }
        let mut incidents = state.usage.take_incidents();
        for denial in &incidents.denials {
            drop(Span::start(SpanData::Denial {
                name: self.permissions.name.clone(),
                grant: denial.grant().into(),
            }));
        }
        if let Some(observer) = &self.runtime.observer {
            let error = match &outcome {
                Ok(answer) => answer.as_ref().err().cloned(),
                Err(error) => Some(format!("{error:?}")),
            };
            observer(&CallReport {
                plugin: self.permissions.name.clone(),
                printed: state.printed.as_ref().map(|printed| printed.text()).unwrap_or_default(),
                error: error.map(|error| printable(&error).into()),
                crashed: outcome.is_err(),
                denials: incidents.denials.clone(),
                elapsed: started.elapsed(),
                memory: state.memory,
            });
        }
        let outcome = match incidents.breach.take() {
            Some(breach) => Err(breach),
            None => outcome.map_err(|error| Failure::of(&error, self.permissions.limits.reply)),
        };
        CallOutcome { outcome, incidents }
    }
}

/// Like tokio's `timeout`, but sets no timer for work that is done at once, as most calls are.
async fn within<T>(limit: Duration, started: Instant, work: impl Future<Output = T>) -> Option<T> {
    let expiry = async { sleep(limit.saturating_sub(started.elapsed())).await };
    tokio::select! {
        biased;
        outcome = work => Some(outcome),
        // `unconstrained`: the work may have used up tokio's cooperative budget for this task.
        () = unconstrained(expiry) => None,
    }
}

impl<T> CallOutcome<T> {
    /// The answer, or an error written by the host. The guest's own error may quote unchecked text.
    pub fn in_hosts_words(self) -> anyhow::Result<T> {
        let Incidents { denials, last_error, .. } = self.incidents;
        self.outcome?.map_err(|_| match (denials.first(), last_error) {
            (Some(denial), _) => {
                anyhow::anyhow!("it returned an error after it was denied `{}`", denial.grant())
            }
            (None, Some(last_error)) => anyhow::anyhow!("it returned an error after {last_error}"),
            (None, None) => anyhow::anyhow!("it returned an error, which `--plugin-output` shows"),
        })
    }
}
