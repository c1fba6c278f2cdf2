//! The granted directories. The host enforces the grant; this module only resolves paths.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use banister_plugin::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

const MAX_FILE_BYTES: u64 = 16 << 20;

pub struct Roots {
    roots: Vec<PathBuf>,
}

impl Roots {
    pub fn granted() -> Result<Self> {
        let preopens = wasip2::filesystem::preopens::get_directories();
        Self::new(preopens.into_iter().map(|(_, name)| name.into()).collect())
    }

    pub fn new(mut roots: Vec<PathBuf>) -> Result<Self> {
        ensure!(
            !roots.is_empty(),
            "no directory is granted; add `allow.read = [\"docs\"]` under [plugins.files] in banister.toml"
        );
        // A directory granted twice, or inside another, would be listed twice.
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(Self { roots })
    }

    /// Finds the file that `path` means. Models also write `/docs/faq.md` as `docs/faq.md` or
    /// `faq.md`.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        let bases = [Path::new("/")].into_iter().chain(self.roots.iter().map(PathBuf::as_path));
        let is_visible = |path: &PathBuf| {
            let mut inner = self.roots.iter().filter_map(|root| path.strip_prefix(root).ok());
            inner.any(|inner| !inner.iter().any(is_hidden)) && path.exists()
        };
        let found = bases.map(|base| base.join(path).components().collect()).find(is_visible);
        found.with_context(|| {
            let roots = Vec::from_iter(self.roots.iter().map(|root| root.to_string_lossy()));
            format!("there is no such path in {}", roots.join(", "))
        })
    }

    /// The files under a path, or all of them, by name. What cannot be opened is left out.
    pub fn files(&self, under: Option<&str>) -> Result<impl Iterator<Item = PathBuf> + use<>> {
        let starts = match under {
            None | Some("" | "/" | ".") => self.roots.clone(),
            Some(path) => vec![self.resolve(path)?],
        };
        let walk = |start| {
            let entries = WalkDir::new(start).sort_by_file_name().into_iter();
            entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name()))
        };
        let entries = starts.into_iter().flat_map(walk).flatten();
        Ok(entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path))
    }
}

/// Matches `..`, and names such as `.env` and `.git`, which are seldom meant for a model.
fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub fn read_text(path: &Path) -> Result<String> {
    let metadata = fs::metadata(path)?;
    ensure!(metadata.is_file(), "that is not a file; try `list`");
    ensure!(metadata.len() <= MAX_FILE_BYTES, "the file is over {} MiB", MAX_FILE_BYTES >> 20);
    let text = String::from_utf8(fs::read(path)?).ok().filter(|text| !text.contains('\0'));
    text.context("the file is not UTF-8 text")
}
