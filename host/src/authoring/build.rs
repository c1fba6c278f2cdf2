//! From a project to its `NAME.wasm`, once or after each change.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::{Package, embedded_sdks, toolchains};
use crate::dirs::replace_file;
use crate::sandbox::Sandbox;

/// How often to poll for changes. The delay is negligible next to a build.
const POLL: Duration = Duration::from_millis(250);
/// Build outputs to ignore when watching, in addition to hidden folders and the plugin itself.
const GENERATED: [&str; 5] =
    ["target", "node_modules", "__pycache__", "Cargo.lock", "package-lock.json"];
const CODE: [&str; 3] = ["rs", "py", "js"];

/// A plugin that was built.
pub struct Built {
    /// Its file's name.
    pub file: String,
    /// Its size in bytes.
    pub size: u64,
}

/// Builds the project in `directory`, and leaves `NAME.wasm` there and in `also_into`.
///
/// A file is replaced in one step, and only by a plugin that the sandbox can run, so a server may
/// be watching it.
pub async fn build(directory: &Path, also_into: Option<&Path>, sandbox: &Sandbox) -> Result<Built> {
    let package = Package::read(directory)?;
    embedded_sdks::install(&package.directory, package.language)
        .with_context(|| format!("cannot write the SDK into {}", directory.display()))?;
    let wasm = fs::read(toolchains::compile(&package).await?)?;
    tracing::info!("compiling it for the sandbox");
    sandbox.examine(package.name(), &wasm).await.context("what was built is not a plugin")?;

    let file = format!("{}.wasm", package.name());
    for path in [package.component()].into_iter().chain(also_into.map(|other| other.join(&file))) {
        replace_file(&path, &wasm).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(Built { file, size: wasm.len() as u64 })
}

/// Warns an author who is about to use the last build for code that has changed since.
pub fn warn_if_unbuilt(package: &Package) {
    let is_code = |path: &Path| {
        path.ends_with(package.language.manifest())
            || path.extension().is_some_and(|extension| CODE.iter().any(|code| extension == *code))
    };
    let built = package.component().metadata().and_then(|file| file.modified()).ok();
    let sources = sources(&package.directory);
    if sources.iter().any(|(path, (changed, _))| is_code(path) && *changed > built) {
        let state = if built.is_some() { "is older than its code" } else { "is not built yet" };
        tracing::warn!("{}.wasm {state}; run `banister plugin build`", package.name());
    }
}

/// Notices when a project's sources change.
pub struct Changes {
    directory: PathBuf,
    seen: Sources,
}

type Sources = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

impl Changes {
    /// Starts from the sources as they are now.
    pub fn since_now(directory: &Path) -> Self {
        Self { directory: directory.into(), seen: sources(directory) }
    }

    /// Waits until the sources have changed, and then stayed the same for one poll.
    pub async fn next(&mut self) {
        let mut has_changed = false;
        loop {
            tokio::time::sleep(POLL).await;
            let now = sources(&self.directory);
            if now != self.seen {
                (self.seen, has_changed) = (now, true);
            } else if has_changed {
                return;
            }
        }
    }
}

fn sources(directory: &Path) -> Sources {
    let mut found = Sources::new();
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        let is_output = [".wasm", ".log", ".out"].iter().any(|suffix| name.ends_with(suffix));
        if name.starts_with('.') || is_output || GENERATED.contains(&&*name) {
            continue;
        }
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(sources(&path));
        } else if let Ok(metadata) = path.metadata() {
            found.insert(path, (metadata.modified().ok(), metadata.len()));
        }
    }
    found
}
