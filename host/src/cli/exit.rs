//! How a command ends.

use std::io;
use std::process::ExitCode;

use banister::config::ConfigError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Blocked = 3,
    /// What a shell reports for SIGINT.
    Interrupted = 130,
}

/// A fault in what the user gave the command.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

impl Exit {
    /// Logs an error that ended a command, and says what kind of end that is.
    pub fn report(error: &anyhow::Error) -> Self {
        // Whoever reads our output has all that they want.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return Self::Done;
        }
        tracing::error!("{error:#}");
        if error.is::<Usage>() || error.is::<ConfigError>() { Self::Usage } else { Self::Failed }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
