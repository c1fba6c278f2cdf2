//! The WIT and the SDKs, which the binary carries and copies into each project.

use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, DirEntry, include_dir};

use super::Language;

/// The folder in a plugin's project that Banister manages.
pub const SDK_FOLDER: &str = ".banister";

static WIT: Dir = include_dir!("$CARGO_MANIFEST_DIR/wit");
static RUST: Dir = include_dir!("$BANISTER_RUST_SDK/src");
static RUST_MANIFEST: &str = include_str!(concat!(env!("BANISTER_RUST_SDK"), "/Cargo.toml"));
static PYTHON: Dir = include_dir!("$CARGO_MANIFEST_DIR/sdk/python");
static JS: Dir = include_dir!("$CARGO_MANIFEST_DIR/sdk/js");

/// Gives a project this binary's WIT and SDK.
pub fn install(project: &Path, language: Language) -> io::Result<()> {
    let (sdk, place, wit) = match language {
        // The Rust SDK finds the WIT at `../../wit`.
        Language::Rust => (&RUST, "rust/sdk/src", "wit"),
        Language::Python => (&PYTHON, "python", "python/wit/deps/plugin"),
        Language::Js => (&JS, "js", "wit"),
    };
    extract(&WIT, &project.join(SDK_FOLDER).join(wit))?;
    extract(sdk, &project.join(SDK_FOLDER).join(place))?;
    if matches!(language, Language::Rust) {
        update(&project.join(SDK_FOLDER).join("rust/sdk/Cargo.toml"), RUST_MANIFEST.as_bytes())?;
    }
    Ok(())
}

fn extract(tree: &Dir, root: &Path) -> io::Result<()> {
    fs::create_dir_all(root.join(tree.path()))?;
    tree.entries().iter().try_for_each(|entry| match entry {
        DirEntry::Dir(tree) => extract(tree, root),
        DirEntry::File(file) => update(&root.join(file.path()), file.contents()),
    })
}

/// Writes a file only if it differs, since a newer date would make cargo build the SDK again.
fn update(path: &Path, contents: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents) { Ok(()) } else { fs::write(path, contents) }
}
