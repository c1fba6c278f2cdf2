//! A project that this process has loaded, and reloads when a test changes its files.

use std::fs;

use banister::config::Config;
use banister::deployment::{Live, LiveOptions, ReloadError};
use banister::sandbox::Plugin;
use banister::{Cause, block_on};

use super::{Project, eventually, guests};

/// Untraced, since a run in this process would write to the user's own data directory.
pub const AGENT: &str =
    "[tracing]\nenabled = false\n\n[models.default]\napi = \"scripted\"\n\n[agents.a]\n";

/// An agent whose guardrail `check` trips on `word`.
pub fn blocking(word: &str) -> String {
    format!(
        "{AGENT}guardrails.input = [\"check\"]\n\n[plugins.check]\nsource = \"misfit\"\n\
         config = {{ on = \"{word}\", verdict = \"trip\" }}\n"
    )
}

pub struct Watched {
    pub project: Project,
    pub live: Live,
}

impl Watched {
    pub fn start(project: Project) -> Self {
        let config = Config::read(project.path("banister.toml")).unwrap();
        Self::start_from(config, project)
    }

    pub fn start_from(config: Config, project: Project) -> Self {
        let options = LiveOptions { on_hangup: false, ..LiveOptions::default() };
        let live = block_on(Live::start_with(config, guests::sandbox().clone(), options));
        Self { project, live: live.unwrap() }
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.project.path(name), bytes).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.project.path(from), self.project.path(to)).unwrap();
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.project.path(name)).unwrap();
    }

    #[track_caller]
    pub fn takes(&self, change: impl FnOnce(&Self)) {
        let before = self.live.status().generation;
        change(self);
        eventually("a reload", || {
            let status = self.live.status();
            (status.generation > before && status.error.is_none()).then_some(())
        });
    }

    #[track_caller]
    pub fn refuses(&self, change: impl FnOnce(&Self)) -> ReloadError {
        let before = self.live.status();
        change(self);
        let after =
            eventually("a refusal", || Some(self.live.status()).filter(|now| *now != before));
        assert_eq!(after.generation, before.generation);
        assert!(after.failures > before.failures);
        after.error.unwrap()
    }

    pub fn answer(&self, text: &str) -> String {
        self.live.current().runner().run(text).wait().unwrap().output
    }

    pub fn blocks(&self, text: &str) -> bool {
        match self.live.current().runner().run(text).wait() {
            Ok(_) => false,
            Err(error) if matches!(error.cause, Cause::InputBlocked(_)) => true,
            Err(error) => panic!("{error}"),
        }
    }

    pub fn plugin(&self, name: &str) -> Plugin {
        self.live.current().plugin(name).unwrap().clone()
    }

    pub fn names(&self) -> Vec<String> {
        self.live.current().plugins().map(|plugin| plugin.name().into()).collect()
    }
}
