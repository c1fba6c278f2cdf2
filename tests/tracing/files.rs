//! The store's files: their format, their size, and what damage to them costs.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use banister::Usage;
use banister::trace::{
    Exporter, Recording, Retention, SpanData, SpanId, SpanRecord, Status, Store, TraceId,
    TraceRecord,
};
use serde_json::Map;

use crate::support::arbitrary::{damaged, endings};
use crate::support::trace_files;

fn id(number: u32) -> TraceId {
    format!("trace_{number:032}").parse().unwrap()
}

/// A run with a span of each kind.
fn recording(number: u32, text: &str) -> Arc<Recording> {
    fn name<T: From<&'static str>>() -> T {
        "n".into()
    }
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(9);
    let (stage, verdict, digest) = ("input".into(), "reject".into(), Some(name()));
    let usage = Usage { requests: 1, input_tokens: 2, output_tokens: 3 };
    let kinds = [
        SpanData::Agent {
            name: name(),
            handoffs: vec![],
            tools: vec![name()],
            output_type: name(),
        },
        SpanData::Generation { model: name(), api: name(), usage },
        SpanData::Function { name: name() },
        SpanData::Guardrail {
            name: name(),
            stage,
            verdict,
            triggered: true,
            labels: vec![],
            digest,
        },
        SpanData::Handoff { from_agent: name(), to_agent: name() },
        SpanData::Denial { name: name(), grant: name() },
        SpanData::Custom { name: name() },
    ];
    let spans = kinds.into_iter().zip(0..).map(|(data, place)| SpanRecord {
        id: SpanId(place),
        trace_id: id(number),
        parent_id: place.checked_sub(1).map(SpanId),
        started_at: time,
        ended_at: time,
        data,
        error: None,
        text: Map::from_iter((place == 2).then(|| ("input".into(), text.into()))),
    });
    let trace = TraceRecord {
        id: id(number),
        workflow_name: name(),
        group_id: None,
        metadata: Map::new(),
        started_at: time,
    };
    Arc::new(Recording {
        trace: trace.into(),
        is_first: true,
        status: Status::Blocked,
        spans: spans.collect(),
    })
}

fn store() -> (tempfile::TempDir, PathBuf, Store) {
    let parent = tempfile::tempdir().unwrap();
    let directory = parent.path().join("traces");
    (parent, directory.clone(), Store::new(directory))
}

fn ids(store: &Store) -> Vec<TraceId> {
    store.list().unwrap().into_iter().map(|trace| trace.id).collect()
}

#[test]
fn the_format_does_not_change_unnoticed() {
    let (_parent, directory, mut store) = store();
    let written = recording(1, "text");
    store.export(std::slice::from_ref(&written)).unwrap();
    let read = store.get(&id(1)).unwrap().unwrap();
    assert_eq!(format!("{:?}", read.spans), format!("{:?}", written.spans));
    // The marker with its version, the length and the checksum. If they differ, raise the version.
    assert_eq!(
        hex::encode(&fs::read(&trace_files(&directory)[0]).unwrap()[..12]),
        "ff425401c50000000ba837a1"
    );
}

#[test]
fn a_torn_or_damaged_record_costs_only_itself() {
    let (_parent, directory, mut store) = store();
    store.export(&[recording(1, ""), recording(2, ""), recording(3, "")]).unwrap();
    let path = trace_files(&directory).remove(0);
    let sound = fs::read(&path).unwrap();
    let (start, end) = (sound.len() / 3, sound.len() / 3 * 2);
    for place in start..end {
        let mut flipped = sound.clone();
        flipped[place] ^= 0x40;
        for bytes in [flipped, [&sound[..place], &sound[end..]].concat()] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(ids(&store), [id(3), id(1)], "at {place}");
        }
    }
}

#[test]
fn the_oldest_traces_make_room() {
    let (_parent, directory, store) = store();
    let mut store = store.retention(Retention { max_size: 32_000, ..Retention::default() });
    for batch in Vec::from_iter((0..1000).map(|number| recording(number, ""))).chunks(300) {
        store.export(batch).unwrap();
        let size: u64 =
            trace_files(&directory).iter().map(|path| path.metadata().unwrap().len()).sum();
        assert!((28_000..=32_000).contains(&size), "{size}");
    }
    let kept = ids(&store);
    assert_eq!(kept, Vec::from_iter((0..1000).rev().take(kept.len()).map(id)));

    store.export(&[recording(1000, &"x".repeat(30_000))]).unwrap();
    assert!(store.get(&id(1000)).unwrap().unwrap().spans.iter().all(|span| span.text.is_empty()));
}

#[test]
fn the_runs_of_one_trace_are_read_as_one() {
    let (_parent, _, mut store) = store();
    store.export(&[recording(1, ""), recording(2, ""), recording(1, "")]).unwrap();
    assert_eq!(ids(&store), [id(1), id(2)]);
    let trace = store.get(&id(1)).unwrap().unwrap();
    assert_eq!((trace.spans.len(), trace.summary.objections.len()), (14, 2));
}

#[test]
fn any_bytes_under_a_sound_checksum_cost_only_their_record() {
    let (_parent, directory, mut store) = store();
    store.export(&[recording(1, ""), recording(2, "text"), recording(3, "")]).unwrap();
    let path = trace_files(&directory).remove(0);
    let sound = fs::read(&path).unwrap();
    let marker = &sound[..4];
    let starts = Vec::from_iter(memchr::memmem::find_iter(&sound, marker));
    let (first, payload, last) =
        (&sound[..starts[1]], &sound[starts[1] + 12..starts[2]], &sound[starts[2]..]);

    let seen = endings(2000, damaged(payload.into()), |payload| {
        let header = [payload.len() as u32, crc32fast::hash(&payload)].map(u32::to_le_bytes);
        fs::write(&path, [first, marker, header.as_flattened(), &payload, last].concat()).unwrap();
        let listed = store.list().unwrap();
        let is_read = |id: &TraceId| {
            store.get(id).unwrap().is_some_and(|trace| trace.to_json()["id"] == id.to_string())
        };
        assert!(is_read(&id(1)) && is_read(&id(3)));
        match &listed[..] {
            [_, damaged, _] if is_read(&damaged.id) => "read",
            [_, _, _] => "only listed",
            _ => "passed over",
        }
    });
    assert_eq!(seen, ["only listed", "passed over", "read"]);
}
