//! From a component's bytes to a [`Plugin`].

use std::sync::Arc;

use sha2::{Digest, Sha256};
use wasmtime::component::{Component, InstancePre};

use super::bindings::{PACKAGE, VERSION, guardrail, hooks, setup, tools};
use super::engine::Runtime;
use super::instance::{Code, Invoker, Purpose};
use super::loaded::{Declarations, Exports, Loaded};
use super::slots::Slots;
use super::state::StoreData;
use super::usage::Permissions;
use super::{LoadError, MAX_COMPONENT_BYTES, Manifest, Plugin, PluginSpec, snapshot};
use crate::Schema;
use crate::guard::Traits;
use crate::text::excerpt;
use crate::tool::Definition;

const LONGEST_MESSAGE: usize = 600;
/// More tools than any model accepts in a request.
const MAX_TOOLS: usize = 512;

pub async fn load(
    runtime: Arc<Runtime>,
    spec: PluginSpec,
    earlier: Option<Plugin>,
) -> Result<Plugin, LoadError> {
    off_executor(load_here(runtime, spec, earlier)).await
}

/// Runs `work` on a blocking thread: hashing and compiling would stall the async executor.
pub async fn off_executor<T: Send + 'static>(
    work: impl Future<Output = Result<T, LoadError>> + Send + 'static,
) -> Result<T, LoadError> {
    let handle = tokio::runtime::Handle::current();
    let loading = tokio::task::spawn_blocking(move || handle.block_on(work));
    loading.await.unwrap_or_else(|error| {
        Err(LoadError::NotAPlugin(format!("it cannot be compiled: {error}")))
    })
}

async fn load_here(
    runtime: Arc<Runtime>,
    spec: PluginSpec,
    earlier: Option<Plugin>,
) -> Result<Plugin, LoadError> {
    let PluginSpec { name, wasm, sha256, config, grants, limits } = spec;
    check_header(&wasm)?;
    let digest = hex::encode(Sha256::digest(&wasm));
    if sha256.is_some_and(|pin| !pin.trim_start_matches("sha256:").eq_ignore_ascii_case(&digest)) {
        return Err(LoadError::Digest { actual: digest });
    }
    let is_same = |Plugin(loaded): &Plugin| {
        let permissions = &loaded.invoker.permissions;
        // Compare configurations as text, since the order of keys can matter to a plugin.
        (&loaded.digest, &loaded.config) == (&digest, &config.to_string())
            && (&permissions.name, &permissions.grants, &permissions.limits)
                == (&name, &grants, &limits)
    };
    if let Some(plugin) = earlier.filter(is_same) {
        return Ok(plugin);
    }
    let share = Slots::share();
    let invoker = Invoker {
        runtime,
        share,
        permissions: Arc::new(Permissions { name, grants, limits, clients: Default::default() }),
    };

    let code = prepare(&invoker, &wasm, &digest, &config).await?;
    let exports = Exports {
        guardrail: export(&code.pre, "guardrail", guardrail::GuestIndices::new)?,
        tools: export(&code.pre, "tools", tools::GuestIndices::new)?,
        hooks: export(&code.pre, "hooks", hooks::GuestIndices::new)?,
    };
    let declarations = ask(&invoker, &code, &exports).await?;
    Ok(Plugin(Arc::new(Loaded {
        invoker,
        code,
        digest,
        config: config.to_string(),
        declarations,
        exports,
    })))
}

pub fn check_header(wasm: &[u8]) -> Result<(), LoadError> {
    let fault = match wasm {
        _ if wasm.len() as u64 > MAX_COMPONENT_BYTES => {
            format!("it is over the limit of {} MiB", MAX_COMPONENT_BYTES >> 20)
        }
        [] => "it is empty; build or copy it again".into(),
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            "it is a core module, not a component; build it for wasm32-wasip2".into()
        }
        [0, b'a', b's', b'm', ..] => return Ok(()),
        _ => "it is not WebAssembly; a plugin is a component built for wasm32-wasip2".into(),
    };
    Err(LoadError::NotAPlugin(fault))
}

/// Code whose instances start initialised: a snapshot if possible, or else `init` before each call.
async fn prepare(
    invoker: &Invoker,
    wasm: &[u8],
    digest: &str,
    config: &serde_json::Value,
) -> Result<Code, LoadError> {
    let (cache, config_text) = (&invoker.runtime.cache, config.to_string());
    let snapshot_key = format!("{digest} {config_text}");
    if let Some(snapshot) = cache.get(&snapshot_key) {
        return link(invoker, &snapshot);
    }
    let compiled = compiled(invoker, wasm, digest)?;
    let code = link(invoker, &compiled)?;
    check_config(invoker, &code, config).await?;
    if let Some(snapshot) = snapshot::take(invoker, wasm, &compiled, &config_text).await?
        && let Ok(snapshot) = compile(invoker, &snapshot, &snapshot_key)
    {
        return link(invoker, &snapshot);
    }

    tracing::debug!(
        "the plugin `{}` has no snapshot, so its `init` runs before each call",
        invoker.permissions.name
    );
    let starting = invoker.call(&code, Purpose::default(), async |store, instance| {
        code.setup.load(&mut *store, &instance)?.call_init(store, &config_text).await
    });
    let refused = |message: String| LoadError::Config {
        path: Vec::new(),
        message: excerpt(&message, LONGEST_MESSAGE),
    };
    starting.await.outcome?.map_err(refused)?;
    Ok(Code { init_with: Some(config_text), ..code })
}

/// The component as it is before `init`, from the cache if it is there.
pub fn compiled(invoker: &Invoker, wasm: &[u8], digest: &str) -> Result<Component, LoadError> {
    let _turn = invoker.runtime.cache.turn_at(digest);
    let cached = invoker.runtime.cache.get(digest);
    cached.map_or_else(|| compile(invoker, &snapshot::instrumented(wasm), digest), Ok)
}

fn compile(invoker: &Invoker, wasm: &[u8], key: &str) -> Result<Component, LoadError> {
    tracing::debug!("compiling the plugin `{}`", invoker.permissions.name);
    let component = Component::from_binary(&invoker.runtime.engine, wasm).map_err(|error| {
        not_a_plugin(
            "it is not a component that can be run; if it was cut short, build or copy it again",
            &error,
        )
    })?;
    invoker.runtime.cache.put(key, &component);
    Ok(component)
}

pub fn link(invoker: &Invoker, component: &Component) -> Result<Code, LoadError> {
    let (component_type, engine) = (component.component_type(), component.engine());
    let names =
        component_type.imports(engine).chain(component_type.exports(engine)).map(|(name, _)| name);
    let mut versions =
        names.filter(|name| name.starts_with(PACKAGE)).filter_map(|name| name.rsplit_once('@'));
    let series = VERSION.trim_end_matches(char::is_numeric);
    if let Some((_, version)) = versions.find(|(_, version)| !version.starts_with(series)) {
        return Err(LoadError::NotAPlugin(format!(
            "it was built against {PACKAGE}@{version}, and this host speaks {VERSION}; rebuild it against this host's WIT"
        )));
    }
    let pre = invoker.runtime.linker.instantiate_pre(component).map_err(|error| {
        let advice = "a plugin can import only WASI 0.2 and this host's interface";
        LoadError::NotAPlugin(format!("{}; {advice}", excerpt(&error.to_string(), LONGEST_MESSAGE)))
    })?;
    let setup = export(&pre, "setup", setup::GuestIndices::new)?.ok_or_else(|| {
        LoadError::NotAPlugin(format!("it is a component, but does not export {PACKAGE}/setup@{VERSION}; build it with the plugin SDK"))
    })?;
    Ok(Code { pre, setup, init_with: None })
}

/// Looks up one of the WIT package's interfaces. `None` if the component does not export it.
fn export<T>(
    pre: &InstancePre<StoreData>,
    interface: &str,
    find: fn(&InstancePre<StoreData>) -> wasmtime::Result<T>,
) -> Result<Option<T>, LoadError> {
    let exported =
        pre.component().get_export_index(None, format!("{PACKAGE}/{interface}@{VERSION}").as_str());
    exported.map(|_| find(pre).map_err(|error| mismatch(&error))).transpose()
}

fn mismatch(error: &wasmtime::Error) -> LoadError {
    not_a_plugin("its exports do not match this host's WIT; rebuild it against that", error)
}

fn not_a_plugin(advice: &str, error: &wasmtime::Error) -> LoadError {
    LoadError::NotAPlugin(format!(
        "{advice} ({})",
        excerpt(&error.root_cause().to_string(), LONGEST_MESSAGE)
    ))
}

async fn check_config(
    invoker: &Invoker,
    code: &Code,
    config: &serde_json::Value,
) -> Result<(), LoadError> {
    let describing = invoker.call(code, Purpose::default(), async |store, instance| {
        match code.setup.load(&mut *store, &instance) {
            Ok(setup) => setup.call_describe(store).await.map(Ok),
            Err(error) => Ok(Err(mismatch(&error).to_string())),
        }
    });
    let described = describing.await.outcome?.map_err(LoadError::NotAPlugin)?;
    let Some(schema) = described.config_schema else { return Ok(()) };
    match schema_from("its configuration", &schema)?.locate_fault(config) {
        Some((path, message)) => {
            Err(LoadError::Config { path, message: excerpt(&message, LONGEST_MESSAGE) })
        }
        None => Ok(()),
    }
}

impl From<setup::Manifest> for Manifest {
    fn from(
        setup::Manifest { version, description, config_schema, needs }: setup::Manifest,
    ) -> Self {
        let config_schema = config_schema.and_then(|schema| serde_json::from_str(&schema).ok());
        Self { version, description, config_schema, needs }
    }
}

fn schema_from(owner: &str, json: &str) -> Result<Schema, LoadError> {
    serde_json::from_str(json).map_err(|error| {
        LoadError::NotAPlugin(excerpt(
            &format!("the schema of {owner} is faulty: {error}"),
            LONGEST_MESSAGE,
        ))
    })
}

/// Asks a plugin what it offers. This also checks the types of its exports.
async fn ask(invoker: &Invoker, code: &Code, exports: &Exports) -> Result<Declarations, LoadError> {
    let asking = invoker.call(code, Purpose::default(), async |store, instance| {
        let typed = (|| {
            exports.hooks.as_ref().map(|export| export.load(&mut *store, &instance)).transpose()?;
            let guardrail = exports
                .guardrail
                .as_ref()
                .map(|export| export.load(&mut *store, &instance))
                .transpose()?;
            let tools = exports
                .tools
                .as_ref()
                .map(|export| export.load(&mut *store, &instance))
                .transpose()?;
            wasmtime::Result::<_>::Ok((code.setup.load(&mut *store, &instance)?, guardrail, tools))
        })();
        let (setup, guardrail, tools) = match typed {
            Ok(typed) => typed,
            Err(error) => return Ok(Err(mismatch(&error).to_string())),
        };
        let manifest = setup.call_describe(&mut *store).await?;
        let traits = match guardrail {
            Some(guardrail) => Some(guardrail.call_get_traits(&mut *store).await?),
            None => None,
        };
        let definitions = match tools {
            Some(tools) => tools.call_definitions(store).await?,
            None => Vec::new(),
        };
        Ok(Ok((manifest, traits, definitions)))
    });
    let (manifest, traits, definitions) = asking.await.outcome?.map_err(LoadError::NotAPlugin)?;
    if definitions.len() > MAX_TOOLS {
        return Err(LoadError::NotAPlugin(format!("it defines more than {MAX_TOOLS} tools")));
    }

    let grants = &invoker.permissions.grants;
    let define = |tools::Definition { name, description, parameters }| {
        let parameters = schema_from(&format!("its tool `{name}`"), &parameters)?;
        Ok(Definition { name, description, parameters })
    };
    Ok(Declarations {
        manifest: manifest.into(),
        traits: Traits {
            confidential: traits.is_some_and(|traits| traits.confidential),
            incremental: traits.is_some_and(|traits| traits.incremental),
            reaches_out: grants.has_way_out(),
            runs_agents: !grants.agents.is_empty(),
        },
        definitions: definitions.into_iter().map(define).collect::<Result<_, LoadError>>()?,
    })
}
