//! Least-recently-used eviction for directories of files that can be rebuilt.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

/// Notes that an entry was used. If that fails, it is only evicted sooner.
pub fn touch(entry: &Path) {
    let _ = File::open(entry).and_then(|file| file.set_modified(SystemTime::now()));
}

/// Removes the files that were used longest ago, until the rest fit in `room`.
pub fn evict(directory: &Path, room: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut entries = Vec::from_iter(fs::read_dir(directory)?.flatten().filter_map(describe));
    entries.sort();
    let mut total = 0;
    for (_, size, path) in entries.into_iter().rev() {
        total += size;
        if total > room {
            // Another process may have removed it first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
