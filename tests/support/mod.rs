//! What the tests share: a project in a temporary directory, a model server, and the guests.

#[path = "../../host/guests.rs"]
mod guest_build;
pub mod guests;
mod model_server;
mod project;
mod serving;
pub mod wire;

pub use model_server::{ModelServer, Reply, act, call, say};
pub use project::{Outcome, Project};
pub use serving::{Response, Serving};

/// An OpenAI key that is put together here, so that no scanner finds one in the source.
pub fn api_key() -> String {
    let noise = (0..48u32).map(|i| char::from_digit((i * i * 7 + i * 11 + 3) % 36, 36).unwrap());
    let mixed = noise.enumerate().map(|(i, c)| if i % 3 == 0 { c.to_ascii_uppercase() } else { c });
    format!("{}-{}", "sk", String::from_iter(mixed))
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

/// The same cases in every run of a property test.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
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
