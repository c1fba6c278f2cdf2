//! What a component is, learned without configuring it or granting it anything.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::bindings::{PACKAGE, VERSION};
use super::engine::Runtime;
use super::instance::{Invoker, Purpose};
use super::load::{check_header, compiled, link, off_executor};
use super::slots::Slots;
use super::usage::Permissions;
use super::{Grants, Limits, LoadError, Manifest, Sandbox, snapshot};

/// What [`Sandbox::examine`] found.
#[derive(Clone, Debug)]
pub struct Examined {
    /// The component's SHA-256, in hexadecimal.
    pub digest: String,
    /// What it says of itself.
    pub manifest: Manifest,
    /// The interfaces that it imports.
    pub imports: Vec<String>,
    /// The interfaces that it exports.
    pub exports: Vec<String>,
}

impl Examined {
    /// Which of `guardrail`, `tools` and `hooks` it is.
    pub fn kinds(&self) -> Vec<&'static str> {
        let is = |kind: &&str| self.exports.contains(&format!("{PACKAGE}/{kind}@{VERSION}"));
        ["guardrail", "tools", "hooks"].into_iter().filter(is).collect()
    }
}

impl Sandbox {
    /// Compiles a plugin and asks it to describe itself. Its `init` does not run.
    pub async fn examine(&self, name: &str, wasm: &[u8]) -> Result<Examined, LoadError> {
        let (runtime, name, wasm) = (self.0.clone(), name.to_owned(), wasm.to_vec());
        off_executor(async move { examine(runtime, name, &wasm).await }).await
    }
}

async fn examine(runtime: Arc<Runtime>, name: String, wasm: &[u8]) -> Result<Examined, LoadError> {
    check_header(wasm)?;
    let (digest, grants) = (hex::encode(Sha256::digest(wasm)), Grants::default());
    let share = Slots::share();
    let permissions =
        Permissions { name, grants, limits: Limits::default(), clients: Default::default() };
    let invoker = Invoker { runtime, share, permissions: Arc::new(permissions) };
    let component = compiled(&invoker, wasm, &digest)?;
    let code = link(&invoker, &component)?;
    let describing = invoker.call(&code, Purpose::default(), async |store, instance| {
        code.setup.load(&mut *store, &instance)?.call_describe(store).await.map(Ok)
    });
    let manifest = describing.await.outcome?.map_err(LoadError::NotAPlugin)?.into();

    let (shape, engine) = (component.component_type(), component.engine());
    let exports = shape.exports(engine).map(|(name, _)| name.to_owned());
    Ok(Examined {
        digest,
        manifest,
        imports: shape.imports(engine).map(|(name, _)| name.to_owned()).collect(),
        exports: exports.filter(|name| name != snapshot::ACCESSORS).collect(),
    })
}
