//! The host's side of one instance.

use std::sync::Arc;

use wasmtime::ResourceLimiter;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::http::Egress;
use super::limits::{
    MAX_CORE_INSTANCES, MAX_HANDLES, MAX_HEADER_BYTES, MAX_MEMORIES, MAX_RANDOM_BYTES, MAX_TABLES,
};
use super::output::Printed;
use super::usage::{CallUsage, Permissions};
use super::{Failure, Grants};
use crate::Call;
use crate::guard::Payload;

pub struct StoreData {
    pub usage: Arc<CallUsage>,
    /// `None` during `init`, so that `init` behaves the same at load time and before a call.
    pub call: Option<Call>,
    pub payload: Option<Payload>,
    pub table: ResourceTable,
    pub printed: Option<Printed>,
    pub memory: u64,
    /// Whether the plugin asked for its directories and was granted none.
    pub missed_files: bool,
    /// Built on first use: most checks never touch WASI.
    wasi: Option<Box<WasiCtx>>,
    http: WasiHttpCtx,
    egress: Egress,
}

impl StoreData {
    pub fn new(permissions: Arc<Permissions>) -> Result<Self, Failure> {
        let usage = Arc::new(CallUsage::new(permissions));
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
        // Growth past the declared maximum fails anyway, so it is not charged.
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

/// The memory limit applies to the sum of all of a component's memories and tables.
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
