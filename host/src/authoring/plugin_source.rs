//! Getting a component from a file, a URL or a registry.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};
use url::Url;

use crate::deployment;
use crate::oci::{self, Reference};

/// Where a component can be had.
#[derive(Clone, Debug)]
pub enum PluginSource {
    /// A file.
    File(PathBuf),
    /// An HTTPS address.
    Url(Url),
    /// An OCI registry.
    Registry(Reference),
}

impl FromStr for PluginSource {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once("://") {
            None => Ok(Self::File(text.into())),
            Some(("oci", _)) => Ok(Self::Registry(text.parse()?)),
            Some(("https" | "http", _)) => {
                text.parse().map(Self::Url).map_err(|error| error.to_string())
            }
            Some(_) => {
                Err("a plugin comes from a file, an https:// URL or an oci:// reference".into())
            }
        }
    }
}

impl fmt::Display for PluginSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            // Omit the user info and query, which can hold a password or a signature.
            Self::Url(url) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
            Self::Registry(reference) => reference.fmt(f),
        }
    }
}

impl PluginSource {
    /// The plugin's default name: the file's stem, or the last part of the repository.
    pub fn name(&self) -> String {
        let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into();
        match self {
            Self::File(path) => stem(path),
            Self::Url(url) => stem(url.path().as_ref()),
            Self::Registry(reference) => reference.name().into(),
        }
    }

    /// The component, if it has the SHA-256 `pin`.
    pub async fn fetch(&self, pin: Option<&str>) -> Result<Vec<u8>> {
        let fetching = async {
            let wasm = match self {
                Self::File(path) => deployment::read_component(path)?,
                Self::Url(url) => oci::download(url).await?,
                Self::Registry(reference) => oci::pull(reference, pin).await?,
            };
            oci::check_pin(pin, &oci::digest_of(&wasm))?;
            anyhow::Ok(wasm)
        };
        fetching.await.with_context(|| format!("cannot get {self}"))
    }
}
