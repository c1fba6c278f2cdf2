//! Loading a deployment again when its files change.

mod file_stamps;
mod live;
mod safety_check;
mod status;
mod watcher;
mod write_detector;

pub use live::{Live, LiveOptions};
pub use status::{ReloadError, Status};
