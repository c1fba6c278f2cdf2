//! Compiles the bundled plugins, and writes the list that embeds them.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};

mod guests;
mod strip_wasi_imports;

/// `cargo package` leaves out every folder that holds a `Cargo.toml`. This folder links to the
/// plugin and SDK sources under other names, so that a package includes them.
const PACKAGED: &str = "host/packaged";

fn main() -> Result<()> {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    println!("cargo::rerun-if-changed=wit");
    let root = if Path::new("plugins/Cargo.toml").exists() {
        println!("cargo::rerun-if-changed=plugins");
        println!("cargo::rerun-if-changed=sdk");
        PathBuf::new()
    } else {
        unpack(PACKAGED.as_ref(), &out_dir)?;
        unpack("wit".as_ref(), &out_dir.join("wit"))?;
        out_dir.clone()
    };

    // `banister plugin new` gives each Rust project a copy of the SDK.
    let sdk = std::path::absolute(root.join("sdk/rust"))?;
    println!("cargo::rustc-env=BANISTER_RUST_SDK={}", sdk.display());

    let workspace = root.join("plugins");
    let built = guests::build(&workspace, &out_dir)?;
    let mut names = Vec::new();
    for entry in fs::read_dir(&workspace)? {
        let entry = entry?;
        if entry.path().join("Cargo.toml").exists() {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names.sort();
    let mut list = String::from("[");
    for name in names {
        // Embed a copy, because a build of another profile may rewrite the original at any time.
        let wasm = out_dir.join(format!("{name}.wasm"));
        let component = fs::read(built.join(format!("{}.wasm", name.replace('-', "_"))))?;
        fs::write(&wasm, strip_wasi_imports::stripped(&component)?)?;
        writeln!(list, "({name:?}, include_bytes!({wasm:?})),")?;
    }
    Ok(fs::write(out_dir.join("bundled.rs"), list + "]")?)
}

/// Copies a tree, giving each file that ends in `.in` its real name.
fn unpack(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let source = entry?.path();
        let name = source.file_name().unwrap_or_default().to_string_lossy();
        let target = to.join(name.strip_suffix(".in").unwrap_or(&name));
        if source.is_dir() {
            unpack(&source, &target)?;
        } else {
            fs::copy(&source, target)?;
        }
    }
    Ok(())
}
