//! A project in a temporary directory, and the real binary run in it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

use super::{ModelServer, Reply, guests};

const MODELS: &str = r#"
[models.default]
api = "openai-chat"
base_url = "$SERVER/v1"
name = "main"

[models.small]
api = "openai-chat"
base_url = "$SERVER/v1"
name = "small"
"#;

/// In its files and its replies, `$SERVER` stands for the origin of its model server.
pub struct Project {
    directory: TempDir,
    env: Vec<(String, String)>,
    pub server: ModelServer,
}

impl Project {
    /// A directory with nothing in it.
    pub fn empty() -> Self {
        Self {
            directory: tempfile::tempdir().unwrap(),
            env: Vec::new(),
            server: ModelServer::start(),
        }
    }

    /// `config` as it is, and the misfit in the plugin directory.
    pub fn bare(config: &str) -> Self {
        Self::empty()
            .file("banister.toml", config)
            .bytes("plugins/misfit.wasm", guests::wasm("misfit"))
    }

    /// The same, with the models `default` and `small`.
    pub fn new(config: &str) -> Self {
        Self::bare(&format!("{config}\n{MODELS}"))
    }

    pub fn file(self, name: &str, text: &str) -> Self {
        let text = text.replace("$SERVER", self.server.origin());
        self.bytes(name, text)
    }

    pub fn bytes(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// What the default model answers, in turn. The last reply repeats.
    pub fn replies(self, replies: impl IntoIterator<Item = Reply>) -> Self {
        self.server.script("main", replies);
        self
    }

    /// The same for the model `small`.
    pub fn small_replies(self, replies: impl IntoIterator<Item = Reply>) -> Self {
        self.server.script("small", replies);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// The binary under test. `BANISTER_TEST_BINARY` names another, such as an installed one.
    pub fn binary() -> PathBuf {
        env::var_os("BANISTER_TEST_BINARY")
            .map_or(env!("CARGO_BIN_EXE_banister").into(), PathBuf::from)
    }

    /// Any program, run here with this project's environment.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let is_ours = |name: &String| {
            ["BANISTER_", "OPENAI_", "ANTHROPIC_", "OTEL_"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        for name in env::vars().map(|(name, _)| name).filter(is_ours) {
            command.env_remove(name);
        }
        command.env("BANISTER_CACHE", guests::cache_dir()).env("BANISTER_DATA", self.path("data"));
        command.envs(self.env.iter().cloned()).current_dir(self.directory.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(Self::binary());
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        self.command(args).output().unwrap().into()
    }

    pub fn pipe(&self, args: &[&str], stdin: impl AsRef<[u8]> + Send) -> Outcome {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // The command may stop reading early.
            scope.spawn(move || drop(pipe.write_all(stdin.as_ref())));
            child.wait_with_output().unwrap().into()
        })
    }

    /// `banister run --json PROMPT`
    pub fn ask(&self, prompt: &str) -> Outcome {
        self.run(&["run", "--json", prompt])
    }

    /// All that is in the data directory, as one text.
    pub fn stored(&self) -> String {
        fn read(path: &Path) -> String {
            match fs::read_dir(path) {
                Ok(entries) => entries.map(|entry| read(&entry.unwrap().path())).collect(),
                Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into(),
            }
        }
        read(&self.path("data"))
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\nstdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// All that the command wrote.
    pub fn shown(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}
