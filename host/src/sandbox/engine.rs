//! The engine that all plugins share, and the clock that interrupts them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Enabled, Engine, EngineWeak, PoolingAllocationConfig, Result};

use super::cache::Cache;
use super::compile_cache::CompileCache;
use super::limits::{
    MAX_CORE_INSTANCES, MAX_MEMORIES, MAX_STACK_BYTES, MAX_TABLE_ELEMENTS, MAX_TABLES,
};
use super::slots::{Slots, TOTAL_SLOTS};
use super::state::StoreData;
use super::{Observer, SandboxOptions, bindings, files, request_line};

/// How long a guest keeps its thread before others get a turn.
const TIME_SLICE: Duration = Duration::from_millis(2);

/// Up to this much, resetting the pages that a call wrote is cheaper than mapping them anew.
const MEMORY_KEPT_RESIDENT: usize = 8 << 20;
const TABLE_KEPT_RESIDENT: usize = 64 << 10;
/// Snapshots up to this size are mapped copy-on-write, however sparse they are.
const DENSE_IMAGE_BYTES: u64 = 128 << 20;

pub struct Runtime {
    pub engine: Engine,
    pub linker: Linker<StoreData>,
    pub cache: Cache,
    pub slots: Slots,
    pub clock: Clock,
    pub observer: Option<Observer>,
}

impl Runtime {
    pub fn new(options: SandboxOptions) -> Result<Self> {
        let engine = Engine::new(&pooled()?).or_else(|error| {
            tracing::debug!(
                "no instance pool ({error:#}); allocating for each call, which is slower"
            );
            Engine::new(&on_demand()?)
        })?;

        // Guests import WASI functions that they never use, so link all of WASI. Each instance's
        // context denies what is not granted.
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        bindings::host::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
        linker.allow_shadowing(true);
        files::guard(&mut linker)?;
        request_line::bound_request_lines(&mut linker)?;

        Ok(Self {
            cache: Cache::new(options.cache_dir, &engine),
            clock: Clock::start(&engine)?,
            slots: Slots::all(),
            observer: options.observer,
            engine,
            linker,
        })
    }
}

fn common() -> Result<Config> {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(MAX_STACK_BYTES)
        .memory_guaranteed_dense_image_size(DENSE_IMAGE_BYTES);
    // Only native debuggers read unwind info, and registering it slows every start.
    config.native_unwind_info(cfg!(windows));
    config.enable_incremental_compilation(Arc::new(CompileCache::default()))?;
    Ok(config)
}

/// The pool is sized so that every slot can hold the largest component at once.
fn pooled() -> Result<Config> {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(TOTAL_SLOTS)
        .total_stacks(TOTAL_SLOTS)
        .max_memories_per_component(MAX_MEMORIES)
        .max_memories_per_module(MAX_MEMORIES)
        .total_memories(TOTAL_SLOTS * MAX_MEMORIES)
        .max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(MAX_TABLES)
        .total_tables(TOTAL_SLOTS * MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instances_per_component(MAX_CORE_INSTANCES)
        .total_core_instances(TOTAL_SLOTS * MAX_CORE_INSTANCES)
        .max_component_instance_size(16 << 20)
        .max_core_instance_size(8 << 20)
        .linear_memory_keep_resident(MEMORY_KEPT_RESIDENT)
        .table_keep_resident(TABLE_KEPT_RESIDENT)
        .pagemap_scan(Enabled::Auto);
    let mut config = common()?;
    config.allocation_strategy(pool);
    Ok(config)
}

/// The fallback where the pool's terabytes of address space are not available. Memories reserve
/// little, and the compiled code checks bounds itself.
fn on_demand() -> Result<Config> {
    let mut config = common()?;
    config
        .memory_reservation(0)
        .memory_reservation_for_growth(16 << 20)
        .memory_guard_size(64 << 10);
    Ok(config)
}

/// Advances the engine's epoch while any guest runs. It is a thread of its own, because spinning
/// guests could keep a task from ever being polled.
pub struct Clock {
    running: Arc<AtomicUsize>,
    thread: Thread,
}

/// Keeps the [`Clock`] ticking.
pub struct Ticking<'a>(&'a Clock);

impl Clock {
    fn start(engine: &Engine) -> std::io::Result<Self> {
        let running = Arc::new(AtomicUsize::new(0));
        let (engine, watched) = (engine.weak(), Arc::downgrade(&running));
        let builder = thread::Builder::new().name("banister-clock".into()).stack_size(64 << 10);
        let thread =
            builder.spawn(move || while tick(&engine, &watched).is_some() {})?.thread().clone();
        Ok(Self { running, thread })
    }

    pub fn keep_ticking(&self) -> Ticking<'_> {
        if self.running.fetch_add(1, Ordering::SeqCst) == 0 {
            self.thread.unpark();
        }
        Ticking(self)
    }
}

fn tick(engine: &EngineWeak, running: &Weak<AtomicUsize>) -> Option<()> {
    thread::sleep(TIME_SLICE);
    engine.upgrade()?.increment_epoch();
    if running.upgrade()?.load(Ordering::SeqCst) == 0 {
        thread::park();
    }
    Some(())
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        self.thread.unpark();
    }
}
