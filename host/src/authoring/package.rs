//! A plugin's project, as its language's own manifest describes it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::{ConfigError, Source};

/// What a plugin is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A check on what enters or leaves an agent or a tool
    Guardrail,
    /// Functions that a model may call
    Tool,
    /// A listener to each step of a run
    Hook,
}

impl Kind {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Guardrail => "guardrail",
            Self::Tool => "tool",
            Self::Hook => "hook",
        }
    }
}

/// What a plugin is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// Built by cargo
    Rust,
    /// Built by componentize-py
    Python,
    /// Built by jco
    #[value(alias = "javascript")]
    Js,
}

impl Language {
    pub(super) fn manifest(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::Js => "package.json",
        }
    }
}

/// A project that [`build`](super::build) can turn into a plugin.
pub struct Package {
    pub(super) directory: PathBuf,
    pub(super) language: Language,
    pub(super) about: About,
    /// `None` for a Rust plugin, which declares these settings in its code.
    pub(super) settings: Option<Settings>,
}

/// The keys that the three languages' manifests share.
#[derive(Deserialize)]
pub(super) struct About {
    pub name: String,
    /// Not a `String`, since Cargo's `version` can be a table that inherits from a workspace.
    #[serde(default)]
    pub version: Value,
    #[serde(default)]
    pub description: Value,
    #[serde(default)]
    pub dependencies: Value,
    #[serde(default, rename = "devDependencies")]
    pub dev_dependencies: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub kind: Kind,
    #[serde(default)]
    pub needs: Vec<String>,
}

#[derive(Deserialize)]
struct CargoToml {
    package: About,
}

#[derive(Deserialize)]
struct PyProject {
    project: About,
    tool: Ours,
}

#[derive(Deserialize)]
struct Ours {
    banister: Settings,
}

#[derive(Deserialize)]
struct PackageJson {
    #[serde(flatten)]
    about: About,
    banister: Settings,
}

impl Package {
    /// Reads the project in `directory`.
    pub fn read(directory: &Path) -> Result<Self, ConfigError> {
        let has_manifest = |language: &Language| directory.join(language.manifest()).exists();
        let Some(language) =
            [Language::Rust, Language::Python, Language::Js].into_iter().find(has_manifest)
        else {
            return Err(ConfigError::new(format!(
                "{} has no Cargo.toml, pyproject.toml or package.json; start a project with `banister plugin new`",
                directory.display()
            )));
        };
        let path = directory.join(language.manifest());
        let fault = |error: &dyn std::fmt::Display| {
            ConfigError::new(format!("{}: {error}", path.display()))
        };
        let text = crate::text::read_file(&path).map_err(|error| fault(&error))?;
        let source = Source::new(path.clone(), text.clone());
        let (mut about, settings) = match language {
            Language::Rust => (source.parse::<CargoToml>()?.package, None),
            Language::Python => {
                let PyProject { project, tool } = source.parse()?;
                (project, Some(tool.banister))
            }
            Language::Js => {
                let PackageJson { about, banister } =
                    serde_json::from_str(&text).map_err(|error| fault(&error))?;
                (about, Some(banister))
            }
        };
        // An npm scope is no part of a plugin's name.
        about.name = about.name.rsplit('/').next().unwrap_or_default().into();
        check_name(&about.name).map_err(|error| fault(&error))?;
        let directory = std::path::absolute(directory).map_err(|error| fault(&error))?;
        Ok(Self { directory, language, about, settings })
    }

    /// The plugin's name.
    pub fn name(&self) -> &str {
        &self.about.name
    }

    /// Where a build leaves the plugin.
    pub fn component(&self) -> PathBuf {
        self.directory.join(format!("{}.wasm", self.name()))
    }
}

/// A name must be valid as a file, a bare TOML key, a crate, a package and a repository.
pub(super) fn check_name(name: &str) -> Result<(), ConfigError> {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    if name.starts_with(|c: char| c.is_ascii_lowercase()) && name.split(['-', '_']).all(is_word) {
        return Ok(());
    }
    Err(ConfigError::new(format!(
        "`{name}` cannot name a plugin; start with a letter, and join words of a-z and 0-9 with - or _"
    )))
}
