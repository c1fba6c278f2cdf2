//! What the tests share: a project in a temporary directory, a model server, and the guests.

pub mod arbitrary;
pub mod database;
pub mod gateway;
#[path = "../../host/guests.rs"]
mod guest_build;
pub mod guests;
mod mcp;
mod model_server;
mod process;
mod project;
mod serving;
pub mod typist;
pub mod watched;
pub mod wire;

use std::path::{Path, PathBuf};

use banister::guard::{Guard, Subject, Verdict};

pub use mcp::McpClient;
pub use model_server::{ModelServer, Reply, act, call, judging, listen, say};
pub use process::Running;
pub use project::{Outcome, Project};
pub use serving::{CHAT, RESPONSES, Response, Serving};

/// An OpenAI key that is put together here, so that no scanner finds one in the source.
pub fn api_key() -> String {
    let noise = (0..48u32).map(|i| char::from_digit((i * i * 7 + i * 11 + 3) % 36, 36).unwrap());
    let mixed = noise.enumerate().map(|(i, c)| if i % 3 == 0 { c.to_ascii_uppercase() } else { c });
    format!("{}-{}", "sk", String::from_iter(mixed))
}

/// The configuration of an LLM guardrail called `name`, whose agent has that name too. It asks the
/// model `small`, and trips on `{"bad": true}`. `settings` go in its plugin's table.
pub fn judge(name: &str, settings: &str) -> String {
    format!(
        "agents.{name} = {{ model = 'small', output_schema.type = 'object' }}
        plugins.{name} = {{ source = 'judge', allow.agents = ['{name}'], config = {{ agent = '{name}', trip_when = 'bad' }}, {settings} }}\n"
    )
}

/// Blocks until `look` finds what is `awaited`.
#[track_caller]
pub fn eventually<T>(awaited: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(10));
    let found = (0..24_000).find_map(|_| {
        look().or_else(|| {
            pause();
            None
        })
    });
    found.unwrap_or_else(|| panic!("waited four minutes in vain for {awaited}"))
}

/// A guardrail named "word" that trips on `word`.
pub fn trips_on(word: &'static str) -> Guard {
    Guard::new("word", move |subject: &Subject| {
        Verdict::tripwire_if(subject.text.contains(word)).with_info(1.into())
    })
}

/// The files of the trace store in `directory`, without its lock.
pub fn trace_files(directory: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some()).collect()
}

/// Checks that a text holds some pieces, or none of them, and shows it if not.
pub trait TextChecks: AsRef<str> {
    #[track_caller]
    fn has(&self, piece: &str) -> &Self {
        assert!(self.as_ref().contains(piece), "{piece:?} is not in:\n{}", self.as_ref());
        self
    }

    #[track_caller]
    fn lacks(&self, piece: &str) -> &Self {
        assert!(!self.as_ref().contains(piece), "{piece:?} is in:\n{}", self.as_ref());
        self
    }
}

impl<T: AsRef<str> + ?Sized> TextChecks for T {}
