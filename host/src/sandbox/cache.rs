//! Compiled code on disk, so that a second start compiles nothing.
//!
//! An entry is the CRC-32 of the code, then the code. It is written under another name and renamed,
//! and read whole, so processes can share the directory without locks.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::{Mutex, MutexGuard};
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::{dirs, disk_cache};

/// Room for some twenty Python plugins, or hundreds in Rust.
const MAX_CACHE_BYTES: u64 = 1 << 30;

pub struct Cache {
    directory: Option<PathBuf>,
    is_usable: OnceLock<bool>,
    turns: [Mutex<()>; 16],
    engine: Engine,
    engine_hash: u64,
}

impl Cache {
    pub fn new(root: Option<PathBuf>, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()).hash(&mut hasher);
        Self {
            directory: root.map(|root| root.join("compiled")),
            is_usable: OnceLock::new(),
            turns: Default::default(),
            engine: engine.clone(),
            engine_hash: hasher.finish(),
        }
    }

    pub fn directory(&self) -> Option<&Path> {
        self.directory.as_deref()
    }

    /// Locks `key` while its entry is built, so that concurrent loads do not compile it twice.
    pub fn turn_at(&self, key: &str) -> MutexGuard<'_, ()> {
        self.turns[crc32fast::hash(key.as_bytes()) as usize % self.turns.len()].lock()
    }

    /// The code stored under `key`, unless it is missing or damaged.
    pub fn get(&self, key: &str) -> Option<Component> {
        let path = self.path(key)?;
        let entry = fs::read(&path).ok()?;
        let (checksum, code) = entry.split_first_chunk()?;
        if crc32fast::hash(code).to_le_bytes() != *checksum {
            tracing::debug!("{} is damaged, and will be rebuilt", path.display());
            return None;
        }
        disk_cache::touch(&path);
        // SAFETY: only this user can write to the directory, no plugin is granted it, and the
        // checksum shows that the bytes which `serialize` gave were not damaged.
        unsafe { Component::deserialize(&self.engine, code) }.ok()
    }

    pub fn put(&self, key: &str, component: &Component) {
        let Some(path) = self.path(key) else { return };
        let stored =
            component.serialize().map_err(io::Error::other).and_then(|code| store(&path, &code));
        if let Err(error) = stored {
            tracing::warn!(
                "cannot write {}, so the next start compiles again: {error}",
                path.display()
            );
        }
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        let directory = self.directory.as_ref()?;
        let is_usable = self.is_usable.get_or_init(|| {
            let warn =
                |error: &_| tracing::warn!("not using the cache {}: {error}", directory.display());
            dirs::make_private(directory).inspect_err(warn).is_ok()
        });
        let name =
            Sha256::new().chain_update(self.engine_hash.to_le_bytes()).chain_update(key).finalize();
        is_usable.then(|| directory.join(hex::encode(name)))
    }
}

fn store(path: &Path, code: &[u8]) -> io::Result<()> {
    let directory = path.parent().expect("an entry is in the directory");
    disk_cache::evict(directory, MAX_CACHE_BYTES.saturating_sub(code.len() as u64))?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(&crc32fast::hash(code).to_le_bytes())?;
    file.write_all(code)?;
    file.persist(path)?;
    Ok(())
}
