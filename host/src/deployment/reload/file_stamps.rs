//! Detects changes to a deployment's files from their metadata.
//!
//! Polling metadata through symlinks detects a copy, a rename and Kubernetes' swap of a parent
//! symlink alike, and works on network volumes, which send no events.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::config::{Config, PluginLocation};
use crate::deployment::catalog::plugins_in;

/// What a configuration is loaded from.
#[derive(Clone, PartialEq, Eq)]
pub struct Inputs {
    files: Vec<PathBuf>,
    directories: Vec<PathBuf>,
}

#[derive(Default, PartialEq, Eq)]
pub struct FileStamps(BTreeMap<PathBuf, Result<Stamp, ErrorKind>>);

#[derive(PartialEq, Eq)]
pub struct Stamp {
    size: u64,
    modified: SystemTime,
    /// The device, the inode and its change time, which `cp -p` cannot preserve.
    #[cfg(unix)]
    identity: (u64, u64, i64, i64),
}

impl Inputs {
    pub fn of(config: &Config) -> Self {
        let named = config.plugins.values().filter_map(|plugin| match &plugin.location {
            Some(PluginLocation::File(path)) => Some(path.clone()),
            _ => None,
        });
        Self {
            files: named.chain(config.scripts()).chain([config.path().into()]).collect(),
            directories: config
                .plugin_directories
                .iter()
                .map(|directory| directory.path.clone())
                .collect(),
        }
    }

    pub async fn stamps(&self) -> FileStamps {
        let inputs = self.clone();
        tokio::task::spawn_blocking(move || inputs.read_stamps()).await.unwrap_or_default()
    }

    fn read_stamps(self) -> FileStamps {
        let (mut files, mut stamps) = (self.files, BTreeMap::new());
        for directory in self.directories {
            match plugins_in(&directory) {
                Ok(plugins) => files.extend(plugins.into_iter().map(|(_, file)| file)),
                Err(error) => drop(stamps.insert(directory, Err(error.kind()))),
            }
        }
        for file in files {
            let stamp = Stamp::of(&file).map_err(|error| error.kind());
            stamps.insert(file, stamp);
        }
        FileStamps(stamps)
    }
}

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self {
            size: metadata.len(),
            modified: metadata.modified()?,
            #[cfg(unix)]
            identity: {
                use std::os::unix::fs::MetadataExt;
                (metadata.dev(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
            },
        })
    }
}
