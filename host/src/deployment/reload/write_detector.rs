//! Whether the configuration's file is known to be all there, from the way that it arrived.
//!
//! Its text cannot tell, since TOML has no closing mark. Nor can a new inode or a closed file:
//! `git checkout` makes the one before it writes, and a writer that is killed leaves the other.

use std::path::{Path, PathBuf};

use super::file_stamps::Stamp;
use events::Events;

pub struct WriteDetector {
    path: PathBuf,
    /// Where the path last led. A configuration made in memory has no file.
    target: Option<PathBuf>,
    events: Option<Events>,
    /// What last happened to the file, if anything has since the last look.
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

    /// Call this often, or a busy log beside the file would fill the system's queue of events.
    pub fn listen(&mut self) {
        self.heard = self.events.as_ref().and_then(Events::latest).or(self.heard);
    }

    /// Takes someone's word for the file as it is now, and for no later version.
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
        // A link is turned to a file once that is written, as Kubernetes does.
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
        /// The watch of each path's directory, and its name there.
        names: Vec<(i32, OsString)>,
    }

    impl Events {
        /// None where the system grants no watch. A rename then counts as a write.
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

        /// Empties the queue.
        pub fn latest(&self) -> Option<Change> {
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let (mut reader, mut latest) = (Reader::new(&self.queue, &mut buffer), None);
            while let Ok(event) = reader.next() {
                let (kinds, file) = (event.events(), event.file_name().map(|name| name.to_bytes()));
                let mut names = self.names.iter().map(|(at, name)| (*at, Some(name.as_bytes())));
                // Any of the events that were lost may have been a write.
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

/// Elsewhere a rename counts as a write.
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
