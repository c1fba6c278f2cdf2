//! How the reloads have gone.

use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Serialize, Serializer};

/// What is being served, and whether the files agree with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Status {
    /// 1 at the start, and one more for each reload that took effect.
    pub generation: u64,
    /// When this generation took effect.
    #[serde(serialize_with = "rfc3339")]
    pub loaded_at: SystemTime,
    /// How many reloads have been refused.
    pub failures: u64,
    /// Why the files as they are now are not being served.
    pub error: Option<ReloadError>,
}

/// Why a reload was refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ReloadError {
    /// The file or directory that is wrong.
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    /// What is wrong with it. This can quote lines of the configuration.
    pub message: String,
}

fn rfc3339<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

fn lossy<S: Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
