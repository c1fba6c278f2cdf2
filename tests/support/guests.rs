//! The components under `tests/guests`, built on first use, and a sandbox for them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use banister::deployment::bundled;
use banister::sandbox::{Plugin, PluginSpec, Sandbox, SandboxOptions};
use serde_json::Value;

/// Shared by all tests, so that each component is compiled once.
pub fn cache_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

/// Builds a workspace of plugins in the repository, and returns where its components are.
pub fn build(workspace: &str) -> PathBuf {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join(workspace);
    super::guest_build::build(&workspace, env!("CARGO_TARGET_TMPDIR").as_ref()).unwrap()
}

pub fn wasm(name: &str) -> Vec<u8> {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| build("tests/guests"));
    std::fs::read(BUILT.join(format!("{name}.wasm"))).unwrap()
}

pub fn sandbox() -> &'static Sandbox {
    static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
        Sandbox::with_options(SandboxOptions { cache_dir: Some(cache_dir()), observer: None })
            .unwrap()
    });
    &SANDBOX
}

pub fn misfit(config: Value) -> PluginSpec {
    PluginSpec::new("misfit", wasm("misfit")).config(config)
}

pub fn load(spec: PluginSpec) -> Plugin {
    banister::block_on(sandbox().load(spec)).unwrap()
}

pub fn load_bundled(name: &str, config: Value) -> Plugin {
    load(bundled::plugin(name).unwrap().config(config))
}
