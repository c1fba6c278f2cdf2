//! Loading a deployment again when its files change.

mod arrival;
mod live;
mod losses;
mod status;
mod survey;
mod watcher;

pub use live::{Live, LiveOptions};
pub use status::{ReloadError, Status};
