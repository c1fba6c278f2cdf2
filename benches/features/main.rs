//! Every feature through each of its interfaces, small and ten times as large:
//! `cargo bench --bench features [FILTER]`. It needs Linux.
//!
//! A row runs if "FEATURE, INTERFACE" holds the filter. Compiled plugins and the Python one are kept
//! in `target/tmp/features`, so the first run takes some minutes longer than the next.

mod checks;
mod interfaces;
mod measure;
mod mock;
mod plugins;
mod runs;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/support/mod.rs"]
mod support;
mod texts;
mod traces;

use std::env;
use std::path::{Path, PathBuf};

use measure::Table;
use support::Project;

fn main() {
    let data = tempfile::tempdir().unwrap();
    // SAFETY: no other thread has been started.
    unsafe {
        env::set_var("BANISTER_DATA", data.path());
        env::set_var("BANISTER_CACHE", kept("cache"));
    }
    let table = Table::new(env::args().skip(1).find(|argument| !argument.starts_with('-')));
    runs::streams(&table);
    runs::conversations(&table);
    runs::guardrails(&table);
    runs::tools(&table);
    checks::rows(&table);
    plugins::rows(&table);
    traces::rows(&table);
}

/// A place for what takes long to make, and serves the next run too.
fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("features").join(name)
}

fn project(config: &str) -> Project {
    let cache = kept("cache").display().to_string();
    Project::empty().env("BANISTER_CACHE", cache).file("banister.toml", config)
}
