//! The host's side of one instance: what it has been given, and what it has used.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use wasmtime::ResourceLimiter;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::http::{Clients, Egress};
use super::limits::{
    MAX_CORE_INSTANCES, MAX_DENIALS, MAX_HANDLES, MAX_HEADER_BYTES, MAX_MEMORIES, MAX_RANDOM_BYTES,
    MAX_TABLES,
};
use super::output::Printed;
use super::{Denial, Failure, Grants, Limits};
use crate::Call;
use crate::guard::Payload;

/// What all the calls of one plugin are held to.
pub struct Permissions {
    pub name: String,
    pub grants: Grants,
    pub limits: Limits,
    pub clients: Clients,
}

impl Permissions {
    /// How long a call of a tool may take, or else any other call.
    pub fn time_limit(&self, is_tool: bool) -> Duration {
        self.limits.timeout(is_tool || self.grants.waits_on_others())
    }
}

/// One call's running totals and incidents. Streams and requests in flight share it.
pub struct CallUsage {
    pub permissions: Arc<Permissions>,
    pub disk: Meter,
    pub http_requests: Meter,
    pub http_bytes: Meter,
    pub spans: Meter,
    pub kept: Meter,
    pub agent_runs: Meter,
    /// What the plugin was given that no log may repeat.
    pub unchecked: OnceLock<Arc<str>>,
    incidents: Mutex<Incidents>,
}

/// What the host saw go wrong. A guest can swallow the errors that it is given for these.
#[derive(Clone, Default)]
pub struct Incidents {
    pub denials: Vec<Denial>,
    pub breach: Option<Failure>,
    /// Why the last agent that it ran, or the last request that it sent, came to nothing.
    pub last_error: Option<String>,
}

#[derive(Default)]
pub struct Meter(AtomicU64);

impl CallUsage {
    /// Adds `amount` to one of this account's meters. Past `limit`, the call has failed.
    pub fn charge(
        &self,
        meter: &Meter,
        amount: u64,
        limit: u64,
        failure: Failure,
    ) -> Result<(), Failure> {
        let add = |used: u64| used.checked_add(amount).filter(|total| *total <= limit);
        match meter.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add) {
            Ok(_) => Ok(()),
            Err(_) => Err(self.incidents.lock().breach.get_or_insert(failure).clone()),
        }
    }

    /// Logs a denial, and returns what the guest is told.
    pub fn deny(&self, denial: Denial) -> String {
        let table = toml_key(&self.permissions.name);
        let advise =
            |denial: &Denial| format!("to allow it, add `{denial}` under [plugins.{table}]");
        let advice = advise(&denial);
        let denials = &mut self.incidents.lock().denials;
        if denials.len() < MAX_DENIALS && !denials.contains(&denial) {
            let logged = self.unchecked.get().map(|text| advise(&denial.not_quoting(text)));
            let advice = logged.as_ref().unwrap_or(&advice);
            tracing::warn!("the plugin `{}` was denied something; {advice}", self.permissions.name);
            denials.push(denial);
        }
        format!("not granted; {advice}")
    }

    pub fn note_error(&self, cause: String) {
        self.incidents.lock().last_error = Some(cause);
    }

    pub fn take_incidents(&self) -> Incidents {
        std::mem::take(&mut self.incidents.lock())
    }
}

fn toml_key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if is_bare { name.into() } else { serde_json::Value::from(name).to_string() }
}

pub struct StoreData {
    pub usage: Arc<CallUsage>,
    /// Absent while `init` runs, so that it sees the same whether or not it is run again.
    pub call: Option<Call>,
    pub payload: Option<Payload>,
    pub table: ResourceTable,
    pub printed: Option<Printed>,
    pub memory: u64,
    /// It looked for a directory, and has none.
    pub missed_files: bool,
    /// Built on first use: most checks never touch WASI.
    wasi: Option<Box<WasiCtx>>,
    http: WasiHttpCtx,
    egress: Egress,
}

impl StoreData {
    pub fn new(permissions: Arc<Permissions>) -> Result<Self, Failure> {
        let usage = Arc::new(CallUsage {
            permissions,
            disk: Meter::default(),
            http_requests: Meter::default(),
            http_bytes: Meter::default(),
            spans: Meter::default(),
            kept: Meter::default(),
            agent_runs: Meter::default(),
            unchecked: OnceLock::new(),
            incidents: Mutex::default(),
        });
        let mut state = Self {
            egress: Egress(usage.clone()),
            usage,
            call: None,
            payload: None,
            table: ResourceTable::new(),
            printed: None,
            memory: 0,
            missed_files: false,
            wasi: None,
            http: WasiHttpCtx::new(),
        };
        state.table.set_max_capacity(MAX_HANDLES);
        state.http.set_field_size_limit(MAX_HEADER_BYTES);
        if !state.grants().directories.is_empty() {
            state.open_directories()?;
        }
        Ok(state)
    }

    pub fn grants(&self) -> &Grants {
        &self.usage.permissions.grants
    }

    /// Sockets, name lookup and standard input are off unless a builder turns them on.
    fn wasi_builder(usage: &CallUsage, printed: &mut Option<Printed>) -> WasiCtxBuilder {
        let printed = printed.get_or_insert_default();
        let mut builder = WasiCtx::builder();
        builder.stdout(printed.clone()).stderr(printed.clone());
        builder.envs(&usage.permissions.grants.env).max_random_size(MAX_RANDOM_BYTES);
        builder
    }

    fn open_directories(&mut self) -> Result<(), Failure> {
        let mut builder = Self::wasi_builder(&self.usage, &mut self.printed);
        for directory in &self.grants().directories {
            let permissions =
                if directory.writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
            builder.preopened_dir(&directory.host, &directory.guest, permissions).map_err(
                |error| {
                    Failure::Host(format!(
                        "its directory {} cannot be opened: {error}",
                        directory.guest
                    ))
                },
            )?;
        }
        self.wasi = Some(Box::new(builder.build()));
        Ok(())
    }

    fn grow(
        &mut self,
        from: usize,
        to: usize,
        maximum: Option<usize>,
        unit: usize,
    ) -> wasmtime::Result<bool> {
        // Past its own maximum the growth fails anyway, and takes nothing.
        if maximum.is_some_and(|maximum| to > maximum) {
            return Ok(false);
        }
        let bytes = to.saturating_sub(from).saturating_mul(unit);
        let limit = self.usage.permissions.limits.memory;
        self.memory = self.memory.saturating_add(bytes as u64);
        if self.memory > limit { Err(Failure::Memory(limit).into()) } else { Ok(true) }
    }
}

impl WasiView for StoreData {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let build = || Box::new(Self::wasi_builder(&self.usage, &mut self.printed).build());
        WasiCtxView { ctx: self.wasi.get_or_insert_with(build), table: &mut self.table }
    }
}

impl WasiHttpView for StoreData {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.egress }
    }
}

/// One sum over all of a component's memories and tables.
impl ResourceLimiter for StoreData {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, 1)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, size_of::<usize>())
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES as usize
    }

    fn tables(&self) -> usize {
        MAX_TABLES as usize
    }

    fn instances(&self) -> usize {
        MAX_CORE_INSTANCES as usize
    }
}
