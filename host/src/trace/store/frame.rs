//! One recording as bytes: a marker, a length, a CRC-32, and then in postcard its summary, its
//! metadata and its spans. A listing reads the summary alone.

use std::io;
use std::time::SystemTime;

use serde::Serialize;
use serde_json::{Map, Value};

use super::{StoredTrace, TraceSummary};
use crate::trace::{Recording, SpanData, SpanId, SpanRecord, TraceRecord};

/// Starts each record. The last byte is the format's version, and a reader skips other versions.
/// The first never occurs in UTF-8, so a message cannot pose as a record.
const MARKER: [u8; 4] = *b"\xFFBT\x01";
const HEADER_BYTES: usize = 12;

type StoredSpan<'a> =
    (u128, Option<u128>, SystemTime, SystemTime, SpanData, Option<String>, &'a str);

/// Replaces what `bytes` holds with a record.
pub fn encode(recording: &Recording, with_text: bool, bytes: &mut Vec<u8>) -> io::Result<()> {
    fn put(bytes: &mut Vec<u8>, value: impl Serialize) -> io::Result<()> {
        *bytes = postcard::to_extend(&value, std::mem::take(bytes)).map_err(io::Error::other)?;
        Ok(())
    }
    bytes.clear();
    bytes.resize(HEADER_BYTES, 0);
    put(bytes, (TraceSummary::of(recording), to_text(&recording.trace.metadata)?))?;
    for span in &recording.spans {
        let text = if with_text { to_text(&span.text)? } else { String::new() };
        let SpanRecord { id, parent_id, started_at, ended_at, data, error, .. } = span;
        put(bytes, (id.0, parent_id.map(|id| id.0), started_at, ended_at, data, error, text))?;
    }
    let (header, payload) = bytes.split_at_mut(HEADER_BYTES);
    let length = u32::try_from(payload.len()).map_err(io::Error::other)?;
    let fields = [MARKER, length.to_le_bytes(), crc32fast::hash(payload).to_le_bytes()];
    header.copy_from_slice(fields.as_flattened());
    Ok(())
}

fn to_text(fields: &Map<String, Value>) -> serde_json::Result<String> {
    if fields.is_empty() { Ok(String::new()) } else { serde_json::to_string(fields) }
}

/// JSON that is nested too deep to be read back is left out, and its span stays.
fn from_text(text: &str) -> Map<String, Value> {
    serde_json::from_str(text).unwrap_or_default()
}

/// The payloads of the intact records. After a torn or damaged one, reading resumes at the next
/// marker.
pub fn payloads(mut bytes: &[u8]) -> Vec<&[u8]> {
    let (finder, mut found) = (memchr::memmem::Finder::new(&MARKER), Vec::new());
    while let Some(start) = finder.find(bytes) {
        bytes = &bytes[start + MARKER.len()..];
        if let Some((payload, rest)) = checked(bytes) {
            found.push(payload);
            bytes = rest;
        }
    }
    found
}

fn checked(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, bytes) = bytes.split_first_chunk()?;
    let (checksum, bytes) = bytes.split_first_chunk()?;
    let (payload, rest) = bytes.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    (crc32fast::hash(payload) == u32::from_le_bytes(*checksum)).then_some((payload, rest))
}

/// A record whose summary has been read.
pub struct Frame<'a> {
    pub summary: TraceSummary,
    rest: &'a [u8],
}

impl<'a> Frame<'a> {
    pub fn new(payload: &'a [u8]) -> Option<Self> {
        let (summary, rest) = postcard::take_from_bytes(payload).ok()?;
        Some(Self { summary, rest })
    }

    pub fn decode(self) -> Option<StoredTrace> {
        let summary = self.summary;
        let (metadata, mut rest) = postcard::take_from_bytes::<&str>(self.rest).ok()?;
        let mut spans = Vec::new();
        while !rest.is_empty() {
            let ((id, parent_id, started_at, ended_at, data, error, text), after) =
                postcard::take_from_bytes::<StoredSpan>(rest).ok()?;
            spans.push(SpanRecord {
                id: SpanId(id),
                trace_id: summary.id.clone(),
                parent_id: parent_id.map(SpanId),
                started_at,
                ended_at,
                data,
                error,
                text: from_text(text),
            });
            rest = after;
        }
        let trace = TraceRecord {
            id: summary.id.clone(),
            workflow_name: summary.workflow_name.clone(),
            group_id: summary.group_id.clone(),
            metadata: from_text(metadata),
            started_at: summary.started_at,
        };
        Some(StoredTrace { trace, summary, spans })
    }
}
