//! Running `init` once, and compiling the state that it leaves into a component of its own.
//!
//! A snapshot is right only if `init` depends on nothing but its configuration. So it runs here with
//! every import a trap. One that reads a clock, a variable, a file or random bytes, or that prints,
//! gets no snapshot, and `init` then runs before each call.

use std::collections::HashSet;
use std::time::Duration;

use wasmtime::component::{Component, Instance, Lift, Linker, WasmList};
use wasmtime::wasmparser::{CanonicalFunction, Parser, Payload};
use wasmtime::{Result, Store, format_err};
use wasmtime_wizer::{ComponentInstanceState, Wizer};

use super::bindings::setup;
use super::instance::{Code, Invoker, Purpose};
use super::state::StoreData;
use super::{Failure, LoadError};

/// The interface that wizer adds to a component in order to read its state.
pub const ACCESSORS: &str = "wasmtime:wizer/access";
/// Reading an instance's state is the host's work, so it does not count against the plugin's limit.
const READING_TIME: Duration = Duration::from_secs(60);
/// Wizer keeps 24 bytes for each run of non-zero bytes, so this many runs take about 200 MB.
const MAX_RUNS: usize = 8 << 20;

/// `wasm` with wizer's state accessors added, or unchanged if wizer refuses it.
pub fn instrumented(wasm: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    match Wizer::new().instrument_component(wasm) {
        Ok((_, instrumented)) => instrumented.into(),
        Err(error) => {
            tracing::debug!("a component cannot be snapshotted: {error:#}");
            wasm.into()
        }
    }
}

/// A component that starts where `init` left off, unless that would be wrong. `compiled` is the
/// [`instrumented`] form of `wasm`.
pub async fn take(
    invoker: &Invoker,
    wasm: &[u8],
    compiled: &Component,
    config: &str,
) -> Result<Option<Vec<u8>>, LoadError> {
    let Some(code) =
        compiled.get_export_index(None, ACCESSORS).and_then(|_| isolated(compiled).ok())
    else {
        return Ok(None);
    };
    let timeout = invoker.permissions.time_limit(false);
    let answer = invoker.call(
        &code,
        Purpose { extra_time: READING_TIME, ..Purpose::default() },
        async |store, instance| {
            let (setup, config) = (code.setup.load(&mut *store, &instance)?, config.into());
            let starting = tokio::time::timeout(timeout, setup.call_init(&mut *store, &config));
            if let Err(message) = starting.await.map_err(|_| Failure::Timeout(timeout))?? {
                return Ok(Err(message));
            }
            if makes_own_handles(wasm) {
                return Ok(Err(String::new()));
            }
            store.set_hostcall_fuel(usize::MAX);
            let wizer = Wizer::new();
            let (context, _) = wizer.instrument_component(wasm)?;
            let mut reader = Reader { store, instance, fault: None, seen: HashSet::new() };
            let snapshot = wizer.snapshot_component(&context, &mut reader).await;
            reader.fault.map_or(snapshot, Err).map(Ok)
        },
    );
    match answer.await.outcome {
        Ok(Ok(snapshot)) => Ok(Some(snapshot)),
        // Trying again without a snapshot would only double the wait.
        Err(timeout @ Failure::Timeout(_)) => Err(timeout.into()),
        Ok(Err(_)) | Err(_) => Ok(None),
    }
}

/// Whether a component creates resource handles. The host stores those, so a snapshot would lose
/// them.
fn makes_own_handles(wasm: &[u8]) -> bool {
    Parser::new(0).parse_all(wasm).any(|payload| match payload {
        Ok(Payload::ComponentCanonicalSection(functions)) => functions
            .into_iter()
            .any(|function| matches!(function, Ok(CanonicalFunction::ResourceNew { .. }))),
        _ => false,
    })
}

fn isolated(component: &Component) -> Result<Code> {
    let mut linker = Linker::new(component.engine());
    let component_type = component.component_type();
    for (name, _) in component_type.imports(component.engine()) {
        // Allow the hash table seed, which nearly every `init` needs. It is not meant to be secret.
        if name.starts_with("wasi:random/insecure-seed@") {
            linker
                .instance(name)?
                .func_wrap("insecure-seed", |_, ()| Ok((rand::random::<(u64, u64)>(),)))?;
        }
    }
    linker.define_unknown_imports_as_traps(component)?;
    let pre = linker.instantiate_pre(component)?;
    Ok(Code { setup: setup::GuestIndices::new(&pre)?, pre, init_with: None })
}

/// Reads an instance's state for wizer, whose own reader panics where a call fails.
struct Reader<'a> {
    store: &'a mut Store<StoreData>,
    instance: Instance,
    fault: Option<wasmtime::Error>,
    /// The memories already checked for fragmentation. Wizer reads each twice, and both reads must
    /// return the same bytes.
    seen: HashSet<String>,
}

impl Reader<'_> {
    async fn read<R: Lift + Send + Sync + 'static>(
        &mut self,
        interface: &str,
        function: &str,
    ) -> Option<R> {
        let (store, instance) = (&mut *self.store, self.instance);
        let outcome = async {
            let interface = instance.get_export_index(&mut *store, None, interface);
            let function = instance.get_export_index(&mut *store, interface.as_ref(), function);
            let function = function.ok_or_else(|| format_err!("an accessor is missing"))?;
            instance.get_typed_func::<(), (R,)>(&mut *store, function)?.call_async(store, ()).await
        };
        outcome.await.map(|(value,)| value).map_err(|error| self.fault = Some(error)).ok()
    }
}

impl ComponentInstanceState for Reader<'_> {
    async fn call_func_ret_list_u8(
        &mut self,
        instance: &str,
        func: &str,
        contents: impl FnOnce(&[u8]) + Send,
    ) {
        let memory = self.read::<WasmList<u8>>(instance, func).await;
        let bytes = memory.map_or(&[][..], |memory| memory.as_le_slice(&*self.store));
        let runs = || bytes.windows(2).filter(|pair| pair[0] == 0 && pair[1] != 0).count();
        if self.seen.insert(func.into()) && runs() > MAX_RUNS {
            self.fault = Some(format_err!("the memory is too fragmented"));
            return contents(&[]);
        }
        contents(bytes);
    }

    async fn call_func_ret_s32(&mut self, instance: &str, func: &str) -> i32 {
        self.read(instance, func).await.unwrap_or_default()
    }

    async fn call_func_ret_s64(&mut self, instance: &str, func: &str) -> i64 {
        self.read(instance, func).await.unwrap_or_default()
    }

    async fn call_func_ret_f32(&mut self, instance: &str, func: &str) -> u32 {
        self.read(instance, func).await.map_or(0, f32::to_bits)
    }

    async fn call_func_ret_f64(&mut self, instance: &str, func: &str) -> u64 {
        self.read(instance, func).await.map_or(0, f64::to_bits)
    }
}
