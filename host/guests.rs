//! Builds a Cargo workspace of plugins. The build script, the tests and the benchmarks share this.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const TARGET: &str = "wasm32-wasip2";

/// Builds `workspace`, and returns the directory that holds its components. `scratch` is any
/// directory that cargo gave the caller.
pub fn build(workspace: &Path, scratch: &Path) -> Result<PathBuf> {
    ensure_target()?;
    // Plugins are the same for every profile of the host, so all profiles share one directory.
    let root = scratch.ancestors().find(|directory| directory.join(".rustc_info.json").exists());
    let target_dir = root.unwrap_or(scratch).join("guests");

    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--quiet", "--locked", "--release", "--target", TARGET]);
    cargo.arg("--manifest-path").arg(workspace.join("Cargo.toml"));
    cargo.env("CARGO_TARGET_DIR", &target_dir).env("CARGO_BUILD_BUILD_DIR", &target_dir);
    // The host's flags are for another target, and clippy's wrapper must not run on the plugins.
    cargo
        .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+simd128")
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    let status = cargo.status().context("cannot run cargo")?;
    ensure!(status.success(), "the plugins in {} do not build", workspace.display());
    Ok(target_dir.join(TARGET).join("release"))
}

fn ensure_target() -> Result<()> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let libraries = rustc.args(["--print", "target-libdir", "--target", TARGET]).output()?.stdout;
    let is_installed = Path::new(String::from_utf8_lossy(&libraries).trim()).exists();
    ensure!(
        is_installed,
        "plugins are built for {TARGET}; add it with `rustup target add {TARGET}`"
    );
    Ok(())
}
