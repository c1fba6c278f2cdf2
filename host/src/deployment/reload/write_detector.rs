//! Decides whether the configuration file is complete, from how it was written.
//!
//! The text cannot show that, since TOML has no end marker. Nor can a new inode or a closed file:
//! `git checkout` creates the inode before writing, and a killed writer closes its file.

use std::path::{Path, PathBuf};

use super::file_stamps::Stamp;
use events::Events;

pub struct WriteDetector {
    path: PathBuf,
    /// The file that `path` last resolved to. `None` for a configuration built in memory.
    target: Option<PathBuf>,
    events: Option<Events>,
    /// The latest change to the file since the last call of `look`, if any.
    heard: Option<Change>,
    /// The version of the file that is known to be whole.
    whole: Option<Stamp>,
}

#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
enum Change {
    Renamed,
    Written,
}

impl WriteDetector {
    pub fn watch(path: &Path) -> Self {
        let target = path.canonicalize().ok();
        let events = target.as_ref().and_then(|target| Events::of([path, target]));
        Self { path: path.into(), target, events, heard: None, whole: None }
    }

    pub fn has_had_file(&self) -> bool {
        self.target.is_some()
    }

    /// Drains pending events. Call it often, or a busy log in the same directory would overflow the
    /// kernel's queue.
    pub fn listen(&mut self) {
        self.heard = self.events.as_ref().and_then(Events::latest).or(self.heard);
    }

    /// Treats the file's current version as complete, but no later version.
    pub fn assume_complete(&mut self) {
        self.look();
        self.whole = Stamp::of(&self.path).ok();
    }

    pub fn is_whole(&mut self) -> bool {
        self.look();
        self.whole.is_some() && self.whole == Stamp::of(&self.path).ok()
    }

    fn look(&mut self) {
        let target = self.path.canonicalize().ok();
        let is_repointed = target.is_some() && target != self.target;
        // The new watch starts before the old one ends, so that no write falls between them.
        let repointed = is_repointed.then(|| Self::watch(&self.path));
        self.listen();
        let heard = self.heard.take();
        if let Some(repointed) = repointed {
            *self = repointed;
        }
        // A repointed symlink counts as a rename: Kubernetes repoints it only after the new file is
        // complete.
        match heard.or(is_repointed.then_some(Change::Renamed)) {
            Some(Change::Renamed) => self.whole = Stamp::of(&self.path).ok(),
            Some(Change::Written) => self.whole = None,
            None => {}
        }
    }
}

#[cfg(target_os = "linux")]
mod events {
    use std::ffi::OsString;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};

    use super::Change;

    pub struct Events {
        queue: OwnedFd,
        /// For each path: the watch descriptor of its directory, and its file name.
        names: Vec<(i32, OsString)>,
    }

    impl Events {
        /// `None` if the system refuses a watch. A rename then counts as a write.
        pub fn of(paths: [&Path; 2]) -> Option<Self> {
            let queue = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok()?;
            let watch = |path: &Path| {
                let directory = Path::new(".").join(path.parent()?);
                let kinds = WatchFlags::MOVED_TO | WatchFlags::MODIFY;
                Some((inotify::add_watch(&queue, directory, kinds).ok()?, path.file_name()?.into()))
            };
            let names = paths.into_iter().map(watch).collect::<Option<_>>()?;
            Some(Self { queue, names })
        }

        /// Drains the queue, and returns the last change to the watched files.
        pub fn latest(&self) -> Option<Change> {
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let (mut reader, mut latest) = (Reader::new(&self.queue, &mut buffer), None);
            while let Ok(event) = reader.next() {
                let (kinds, file) = (event.events(), event.file_name().map(|name| name.to_bytes()));
                let mut names = self.names.iter().map(|(at, name)| (*at, Some(name.as_bytes())));
                // An overflow counts as a write, since any of the lost events may have been one.
                if kinds.contains(ReadFlags::QUEUE_OVERFLOW)
                    || names.any(|name| name == (event.wd(), file))
                {
                    let is_rename = kinds.contains(ReadFlags::MOVED_TO);
                    latest = Some(if is_rename { Change::Renamed } else { Change::Written });
                }
            }
            latest
        }
    }
}

/// Without inotify, a rename counts as a write.
#[cfg(not(target_os = "linux"))]
mod events {
    pub enum Events {}

    impl Events {
        pub fn of(_: [&std::path::Path; 2]) -> Option<Self> {
            None
        }

        pub fn latest(&self) -> Option<super::Change> {
            match *self {}
        }
    }
}
