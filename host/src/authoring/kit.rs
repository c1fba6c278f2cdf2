//! The WIT and the SDKs, which the binary carries and copies into each project.

use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, DirEntry, include_dir};

use super::Language;

/// The folder of a project that is ours.
pub const KIT: &str = ".banister";

static WIT: Dir = include_dir!("$CARGO_MANIFEST_DIR/wit");
static RUST: Dir = include_dir!("$BANISTER_RUST_SDK");
static PYTHON: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/sdk/python");
static JS: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/sdk/js");

/// Gives a project this binary's WIT and SDK.
pub fn install(project: &Path, language: Language) -> io::Result<()> {
    let (sdk, place, wit) = match language {
        // It reads `../../wit`.
        Language::Rust => (&RUST, "rust/sdk", "wit"),
        Language::Python => (&PYTHON, "python", "python/wit/deps/plugin"),
        Language::Js => (&JS, "js", "wit"),
    };
    extract(&WIT, &project.join(KIT).join(wit))?;
    extract(sdk, &project.join(KIT).join(place))
}

fn extract(tree: &Dir, root: &Path) -> io::Result<()> {
    fs::create_dir_all(root.join(tree.path()))?;
    for entry in tree.entries() {
        let path = root.join(entry.path());
        match entry {
            DirEntry::Dir(tree) => extract(tree, root)?,
            // A newer date would make cargo build it again.
            DirEntry::File(file) if fs::read(&path).is_ok_and(|old| old == file.contents()) => {}
            DirEntry::File(file) => fs::write(path, file.contents())?,
        }
    }
    Ok(())
}
