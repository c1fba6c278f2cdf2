//! What was pulled, in the cache under its digest. Each read checks that, so nothing here is trusted.

use std::fs;
use std::path::PathBuf;

use super::{digest_of, is_digest};
use crate::dirs;

pub struct Store(Option<PathBuf>);

impl Store {
    pub fn in_cache() -> Self {
        Self(dirs::cache().map(|cache| cache.join("pulled")))
    }

    pub fn get(&self, digest: &str) -> Option<Vec<u8>> {
        fs::read(self.path(digest)?).ok().filter(|bytes| digest_of(bytes) == digest)
    }

    pub fn put(&self, bytes: &[u8]) {
        if let Some(path) = self.path(&digest_of(bytes))
            && let Err(error) = dirs::replace_file(&path, bytes)
        {
            tracing::warn!(
                "cannot write {}, so the next start needs the registry: {error}",
                path.display()
            );
        }
    }

    fn path(&self, digest: &str) -> Option<PathBuf> {
        is_digest(digest).then_some(self.0.as_ref()?.join(digest.replace(':', "-")))
    }
}
