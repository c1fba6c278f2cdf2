//! An MCP server's child process. rmcp's own wrapper kills it from a task, which an exiting program
//! never runs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use super::{Fault, Listener};

const MAX_LINE_BYTES: u64 = 16 << 10;

/// Dropping it ends the process, and on Unix those that it started.
pub struct Child(tokio::process::Child);

impl Child {
    pub fn start(
        given: &Command,
        on_stderr: Option<Listener>,
    ) -> Result<(Self, ChildStdout, ChildStdin), Fault> {
        let fault = |error| Fault::Start(format!("`{}`: {error}", given.get_program().display()));
        let directory = given.get_current_dir().unwrap_or(Path::new("."));
        let program = locate(given.get_program().as_ref(), directory).map_err(fault)?;
        let mut command = tokio::process::Command::new(program);
        command
            .args(given.get_args())
            .current_dir(directory)
            .env_clear()
            .envs(given.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(if on_stderr.is_some() { Stdio::piped() } else { Stdio::null() })
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);

        let mut child = command.spawn().map_err(fault)?;
        if let Some((stderr, listener)) = child.stderr.take().zip(on_stderr) {
            tokio::spawn(relay(stderr, listener));
        }
        let (output, input) = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
        Ok((Self(child), output, input))
    }
}

/// A bare name is looked for on the host's `PATH`, since the child may be given none.
fn locate(program: &Path, directory: &Path) -> io::Result<PathBuf> {
    if program.components().count() > 1 {
        return std::path::absolute(directory.join(program));
    }
    let places = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&places)
        .map(|place| place.join(program))
        .flat_map(|path| [path.with_added_extension(env::consts::EXE_EXTENSION), path])
        .find(|path| path.is_file());
    std::path::absolute(found.ok_or_else(|| io::Error::other("there is no such program on PATH"))?)
}

async fn relay(stderr: ChildStderr, listener: Listener) -> io::Result<()> {
    let (mut reader, mut line) = (BufReader::new(stderr), Vec::new());
    while (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? > 0 {
        listener(String::from_utf8_lossy(&line).trim_end());
        line.clear();
    }
    Ok(())
}

#[cfg(unix)]
impl Drop for Child {
    /// Blocks until the server has exited. It gets half a second after SIGTERM, then SIGKILL.
    fn drop(&mut self) {
        let Some(group) = self.0.id().and_then(|id| libc::pid_t::try_from(id).ok()) else { return };
        // SAFETY: `killpg` takes no pointer, and the group is the one that the child leads.
        let signal = |signal| unsafe { libc::killpg(group, signal) };
        for ending in [libc::SIGTERM, libc::SIGKILL] {
            signal(ending);
            std::iter::repeat_n(std::time::Duration::from_millis(5), 100)
                .take_while(|_| matches!(self.0.try_wait(), Ok(None)))
                .for_each(std::thread::sleep);
        }
    }
}
