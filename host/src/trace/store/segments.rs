//! The store's files. Each is named for the time at which it was begun, and is deleted whole.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Retention;
use crate::dirs;

const SUFFIX: &str = ".traces";
/// Each file covers 1/`PARTS` of the size and age limits, so pruning one loses little.
const PARTS: u32 = 16;

pub struct Segment {
    pub path: PathBuf,
    /// When the segment was started, as time since the Unix epoch.
    begun: Duration,
    size: u64,
}

/// The directory's segments, oldest first.
pub fn list(directory: &Path) -> io::Result<Vec<Segment>> {
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let segment = |entry: fs::DirEntry| {
        let micros = entry.file_name().to_str()?.strip_suffix(SUFFIX)?.parse().ok()?;
        let size = entry.metadata().ok()?.len();
        Some(Segment { path: entry.path(), begun: Duration::from_micros(micros), size })
    };
    let mut segments = Vec::from_iter(entries.flatten().filter_map(segment));
    segments.sort_by_key(|segment| segment.begun);
    Ok(segments)
}

/// Appends under a lock that other writers wait for. Readers need no lock, since they skip a
/// partial record.
pub struct Writer<'a> {
    directory: &'a Path,
    retention: Retention,
    now: Duration,
    segments: VecDeque<Segment>,
    /// Bytes buffered for the last segment, and already counted in its `size`.
    unwritten: Vec<u8>,
    _lock: File,
}

impl<'a> Writer<'a> {
    pub fn lock(directory: &'a Path, retention: Retention) -> io::Result<Self> {
        dirs::make_private(directory)?;
        let lock = open(&directory.join("lock"))?;
        lock.lock()?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let segments = list(directory)?.into();
        Ok(Self { directory, retention, now, segments, unwritten: Vec::new(), _lock: lock })
    }

    pub fn append(&mut self, record: &[u8]) -> io::Result<()> {
        let (Retention { max_size, max_age }, size) = (self.retention, record.len() as u64);
        match self.segments.back_mut() {
            Some(last)
                if last.size + size <= max_size / u64::from(PARTS)
                    && self.now.saturating_sub(last.begun) < max_age / PARTS =>
            {
                last.size += size;
            }
            last => {
                // Keep segment names in order even if the clock was set back.
                let next = last.map_or(self.now, |last| last.begun + Duration::from_micros(1));
                let begun = self.now.max(next);
                self.write()?;
                let path = self.directory.join(format!("{}{SUFFIX}", begun.as_micros()));
                self.segments.push_back(Segment { path, begun, size });
            }
        }
        self.unwritten.extend_from_slice(record);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write()
    }

    /// Prunes first, so that the caps hold at every moment, and a full disk gets room.
    fn write(&mut self) -> io::Result<()> {
        let mut total: u64 = self.segments.iter().map(|segment| segment.size).sum();
        while let Some(oldest) = self.segments.pop_front_if(|oldest| {
            let age = self.now.saturating_sub(oldest.begun);
            total > self.retention.max_size || age > self.retention.max_age
        }) {
            fs::remove_file(&oldest.path)?;
            total -= oldest.size;
        }
        if let Some(last) = self.segments.back().filter(|_| !self.unwritten.is_empty()) {
            open(&last.path)?.write_all(&self.unwritten)?;
        }
        self.unwritten.clear();
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).read(true).append(true).open(path)
}
