//! The cache of pulled content, keyed by digest. Each read verifies the digest, so the files need
//! not be trusted.

use std::fs;
use std::path::PathBuf;

use super::{digest_of, is_digest};
use crate::{dirs, disk_cache};

/// Room for eight components of the largest size, or thousands of the usual one.
const MAX_STORE_BYTES: u64 = 1 << 30;

pub struct Store {
    directory: Option<PathBuf>,
    max_bytes: u64,
}

impl Store {
    pub fn in_cache() -> Self {
        let directory = dirs::cache().map(|cache| cache.join("pulled"));
        Self { directory, max_bytes: MAX_STORE_BYTES }
    }

    pub fn get(&self, digest: &str) -> Option<Vec<u8>> {
        let path = self.path(digest)?;
        let bytes = fs::read(&path).ok().filter(|bytes| digest_of(bytes) == digest)?;
        disk_cache::touch(&path);
        Some(bytes)
    }

    pub fn put(&self, bytes: &[u8]) {
        let Some((directory, path)) = self.directory.as_ref().zip(self.path(&digest_of(bytes)))
        else {
            return;
        };
        let stored = dirs::replace_file(&path, bytes);
        if let Err(error) = stored.and_then(|()| disk_cache::evict(directory, self.max_bytes)) {
            tracing::warn!(
                "cannot write {}, so the next start needs the registry: {error}",
                path.display()
            );
        }
    }

    fn path(&self, digest: &str) -> Option<PathBuf> {
        is_digest(digest).then_some(self.directory.as_ref()?.join(digest.replace(':', "-")))
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn what_was_used_longest_ago_makes_room() {
        let directory = tempfile::tempdir().unwrap();
        let store = Store { directory: Some(directory.path().into()), max_bytes: 25 };
        let [in_use, idle, new] = [[1; 10], [2; 10], [3; 10]];
        for (blob, age) in [(in_use, 200), (idle, 100)] {
            store.put(&blob);
            let file = File::open(store.path(&digest_of(&blob)).unwrap()).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        store.get(&digest_of(&in_use)).unwrap();
        store.put(&new);
        let is_kept = |blob: [u8; 10]| store.get(&digest_of(&blob)).is_some();
        assert_eq!([in_use, idle, new].map(is_kept), [true, false, true]);
    }
}
