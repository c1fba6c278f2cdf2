//! An in-memory cache of compiled functions. A component's snapshots, one for each configuration,
//! all share its code, which then compiles only once.

use std::borrow::Cow;
use std::collections::HashMap;

use parking_lot::Mutex;
use wasmtime::CacheStore;

/// Room for the functions of all the bundled plugins.
const MAX_BYTES: usize = 32 << 20;

/// Cranelift's keys are the SHA-256 of what it was asked to compile.
#[derive(Debug, Default)]
pub struct CompileCache(Mutex<Kept>);

#[derive(Debug, Default)]
struct Kept {
    by_key: HashMap<Vec<u8>, Vec<u8>>,
    bytes: usize,
}

impl CacheStore for CompileCache {
    fn get(&self, key: &[u8]) -> Option<Cow<'_, [u8]>> {
        self.0.lock().by_key.get(key).cloned().map(Cow::Owned)
    }

    fn insert(&self, key: &[u8], function: Vec<u8>) -> bool {
        let mut kept = self.0.lock();
        if kept.bytes + function.len() > MAX_BYTES {
            *kept = Kept::default();
        }
        kept.bytes += function.len();
        kept.by_key.insert(key.into(), function);
        true
    }
}
