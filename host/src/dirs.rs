//! Where Banister keeps its own files.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use directories::ProjectDirs;

/// The directory for compiled code: `BANISTER_CACHE`, or else the platform's.
pub fn cache() -> Option<PathBuf> {
    locate("BANISTER_CACHE", ProjectDirs::cache_dir)
}

/// The directory for traces and sessions: `BANISTER_DATA`, or else the platform's.
pub fn data() -> Option<PathBuf> {
    locate("BANISTER_DATA", ProjectDirs::data_local_dir)
}

fn locate(variable: &str, pick: fn(&ProjectDirs) -> &Path) -> Option<PathBuf> {
    let chosen = env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(pick(&ProjectDirs::from("", "", "banister")?).into()))
}

/// Writes a file atomically, so that no reader sees a part of it. An existing file keeps its mode.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let directory = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(directory)?;
    let mut file =
        tempfile::Builder::new().make_in(directory, |path| fs::File::create_new(path))?;
    if let Ok(former) = fs::metadata(path) {
        file.as_file().set_permissions(former.permissions())?;
    }
    io::Write::write_all(&mut file, bytes)?;
    Ok(file.persist(path).map(drop)?)
}

/// Creates `path` if need be, and makes sure that no other user can read or change what it holds.
pub(crate) fn make_private(path: &Path) -> io::Result<()> {
    #[cfg(not(unix))]
    return fs::create_dir_all(path);

    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, MetadataExt};

        fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let metadata = fs::metadata(path)?;
        // SAFETY: `geteuid` takes nothing and cannot fail.
        if metadata.uid() != unsafe { libc::geteuid() } || metadata.mode() & 0o077 != 0 {
            let advice = "other users have access to it; it must be yours, with mode 700";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, advice));
        }
        Ok(())
    }
}
