//! The local store: a few files that every process appends to.

mod frame;
mod segments;
mod summary;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use bytesize::ByteSize;
use indexmap::IndexMap;
use serde_json::Value;

use super::{ExportError, Exporter, Recording, SpanRecord, TraceId, TraceRecord};
use frame::Frame;
pub use summary::{Filter, Objection, TraceSummary};

/// Holds about 80,000 runs without text, and is small enough to scan on each query.
const MAX_SIZE: ByteSize = ByteSize::mib(64);
/// Long enough to look into last week's complaint.
const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 3600);

/// How much a [`Store`] keeps. It is applied at each write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    /// Bytes in all.
    pub max_size: u64,
    /// The age of the oldest trace.
    pub max_age: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        Self { max_size: MAX_SIZE.as_u64(), max_age: MAX_AGE }
    }
}

/// Traces in a private directory, which several processes may write and read at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Store {
    directory: PathBuf,
    retention: Retention,
}

/// All that the store has of one trace.
#[derive(Clone, Debug)]
pub struct StoredTrace {
    /// Its names and metadata.
    pub trace: TraceRecord,
    /// How it went.
    pub summary: TraceSummary,
    /// Its spans, in the order in which they started.
    pub spans: Vec<SpanRecord>,
}

impl StoredTrace {
    /// The SDK's `trace` object, with the summary's fields and `spans`.
    pub fn to_json(&self) -> Value {
        let mut object = self.trace.to_json();
        for (key, value) in self.summary.to_json().as_object().into_iter().flatten() {
            object[key] = value.clone();
        }
        object["spans"] = self.spans.iter().map(SpanRecord::to_json).collect();
        object
    }
}

impl Store {
    /// The store in `directory`, which is created at the first write.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into(), retention: Retention::default() }
    }

    /// The store that the command line reads, unless there is no [data directory](crate::dirs::data).
    pub fn local() -> Option<Self> {
        Some(Self::new(crate::dirs::data()?.join("traces")))
    }

    /// Sets how much is kept.
    #[must_use]
    pub fn retention(self, retention: Retention) -> Self {
        Self { retention, ..self }
    }

    /// Every trace, most recently written first.
    pub fn list(&self) -> io::Result<Vec<TraceSummary>> {
        let mut traces = IndexMap::<TraceId, TraceSummary>::new();
        self.read_backwards(|Frame { summary, .. }| {
            match traces.get_mut(&summary.id) {
                Some(later) => later.absorb(summary),
                None => drop(traces.insert(summary.id.clone(), summary)),
            }
            true
        })?;
        Ok(traces.into_values().collect())
    }

    /// The id of the trace that was written last.
    pub fn last(&self) -> io::Result<Option<TraceId>> {
        let mut last = None;
        self.read_backwards(|frame| {
            last = Some(frame.summary.id);
            false
        })?;
        Ok(last)
    }

    /// One trace, with the spans of all its runs.
    pub fn get(&self, id: &TraceId) -> io::Result<Option<StoredTrace>> {
        let mut found: Option<StoredTrace> = None;
        self.read_backwards(|frame| {
            let part = (frame.summary.id == *id).then(|| frame.decode()).flatten();
            match (&mut found, part) {
                (Some(found), Some(part)) => {
                    found.summary.absorb(part.summary);
                    found.spans.extend(part.spans);
                }
                (None, part) => found = part,
                (_, None) => {}
            }
            true
        })?;
        found.iter_mut().for_each(|found| found.spans.sort_by_key(|span| span.started_at));
        Ok(found)
    }

    /// Visits the intact records, newest first, until `visit` returns false.
    fn read_backwards(&self, mut visit: impl FnMut(Frame) -> bool) -> io::Result<()> {
        for segment in segments::list(&self.directory)?.iter().rev() {
            let bytes = match fs::read(&segment.path) {
                // A writer pruned the segment after it was listed.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                bytes => bytes?,
            };
            if !frame::payloads(&bytes).into_iter().rev().filter_map(Frame::new).all(&mut visit) {
                break;
            }
        }
        Ok(())
    }

    fn write(&self, batch: &[Arc<Recording>]) -> io::Result<()> {
        let mut writer = segments::Writer::lock(&self.directory, self.retention)?;
        let (mut record, mut refused) = (Vec::new(), false);
        for recording in batch {
            // Store an oversized run without its text, so that it does not evict all the others.
            frame::encode(recording, true, &mut record)?;
            if record.len() as u64 > self.retention.max_size / 2 {
                frame::encode(recording, false, &mut record)?;
            }
            match record.len() as u64 <= self.retention.max_size {
                true => writer.append(&record)?,
                false => refused = true,
            }
        }
        writer.finish()?;
        if refused { Err(io::Error::other("a run is larger than `max_size`")) } else { Ok(()) }
    }
}

impl Exporter for Store {
    fn name(&self) -> String {
        self.directory.display().to_string()
    }

    fn export(&mut self, batch: &[Arc<Recording>]) -> Result<(), ExportError> {
        self.write(batch).map_err(|error| ExportError::Permanent(error.to_string()))
    }
}
