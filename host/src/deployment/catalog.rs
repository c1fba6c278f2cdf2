//! What a plugin's name stands for: a table, a file in a plugin directory, or a bundled plugin.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::bundled;
use crate::config::{Config, ConfigError, Entry, PluginDirectory, PluginLocation};
use crate::oci::{self, Reference};
use crate::sandbox::MAX_COMPONENT_BYTES;
use crate::text::suggest;

const BUILTIN: &str = "builtin:";

/// Where a component's bytes are.
#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    Bundled(Cow<'static, [u8]>),
    /// With the SHA-256 that is pinned.
    Registry(Box<Reference>, Option<String>),
}

impl Location {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Bundled(_) | Self::Registry(..) => None,
        }
    }

    /// Reads it once, so that what is hashed is what is compiled.
    pub async fn read(&self) -> anyhow::Result<Cow<'static, [u8]>> {
        match self {
            Self::Bundled(wasm) => Ok(wasm.clone()),
            Self::File(path) => Ok(read_component(path)?.into()),
            Self::Registry(reference, pin) => {
                Ok(oci::pull(reference, pin.as_deref()).await?.into())
            }
        }
    }
}

/// A component's file, up to just past the size that the sandbox refuses.
pub fn read_component(path: &Path) -> io::Result<Vec<u8>> {
    let mut wasm = Vec::new();
    File::open(path)?.take(MAX_COMPONENT_BYTES + 1).read_to_end(&mut wasm)?;
    Ok(wasm)
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Bundled(_) => f.write_str("bundled"),
            Self::Registry(reference, _) => reference.fmt(f),
        }
    }
}

/// The plugins that a directory holds now: each one's name and file.
pub fn plugins_in(directory: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let plugin = |entry: fs::DirEntry| {
        let name = entry.file_name().to_str()?.strip_suffix(".wasm")?.to_owned();
        // Editors and archivers leave hidden twins, such as `._pii.wasm`.
        (!name.starts_with('.')).then(|| (name, entry.path()))
    };
    fs::read_dir(directory)?.filter_map(|entry| entry.map(plugin).transpose()).collect()
}

pub struct Catalog<'a> {
    pub config: &'a Config,
    pub directories: Vec<PathBuf>,
    /// What the directories hold now. The first directory with a name has it.
    files: BTreeMap<String, PathBuf>,
}

impl<'a> Catalog<'a> {
    pub fn scan(config: &'a Config) -> Result<Self, ConfigError> {
        let mut catalog = Self { config, directories: Vec::new(), files: BTreeMap::new() };
        for PluginDirectory { name, path, is_implied } in &config.plugin_directories {
            match plugins_in(path) {
                Ok(plugins) => {
                    for (name, file) in plugins {
                        catalog.files.entry(name).or_insert(file);
                    }
                }
                Err(error) if *is_implied && error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => {
                    let fault =
                        format!("cannot read the plugin directory {}: {error}", path.display());
                    return Err(config
                        .error(&["plugin_dirs", &name.to_string_lossy()], fault)
                        .in_file(&**path));
                }
            }
            catalog.directories.push(path.clone());
        }
        for name in config.plugins.keys() {
            catalog
                .locate(name)
                .map_err(|fault| config.error(&["plugins", name, "source"], fault))?;
        }
        Ok(catalog)
    }

    /// The names that an entry of a list stands for: itself, or the files that its glob matches.
    pub fn expand(&self, entry: &str) -> Result<Vec<String>, String> {
        if !entry.contains(['*', '?']) {
            return self.locate(entry).map(|_| vec![entry.into()]);
        }
        let glob = WildMatch::new(entry);
        let names = Vec::from_iter(self.files.keys().filter(|name| glob.matches(name)).cloned());
        if names.is_empty() {
            return Err(format!("no file in {} matches `{entry}.wasm`", self.searched()));
        }
        Ok(names)
    }

    /// [`expand`](Self::expand), with an error at the entry's line.
    pub fn names(&self, entry: &Entry) -> Result<Vec<String>, ConfigError> {
        self.expand(&entry.name).map_err(|fault| self.config.error_at(entry, fault))
    }

    /// The plugins that an entry of `tools` names and, after a dot, the one tool that it picks.
    pub fn tool_plugins<'e>(
        &self,
        entry: &'e Entry,
    ) -> Result<(Vec<String>, Option<&'e str>), ConfigError> {
        let (names, only) = match (self.expand(&entry.name), entry.name.rsplit_once('.')) {
            (Err(_), Some((plugin, tool))) => (self.expand(plugin), Some(tool)),
            (names, _) => (names, None),
        };
        Ok((names.map_err(|fault| self.config.error_at(entry, fault))?, only))
    }

    pub fn locate(&self, name: &str) -> Result<Location, String> {
        let tables = &self.config.plugins;
        let source = match tables.get(name).and_then(|table| table.location.as_ref()) {
            Some(PluginLocation::Registry(reference)) => {
                return Ok(Location::Registry(
                    Box::new(reference.parse()?),
                    tables[name].sha256.clone(),
                ));
            }
            Some(PluginLocation::File(path)) => return Ok(Location::File(path.clone())),
            Some(PluginLocation::Named(source)) => Some(source.as_str()),
            None => None,
        };
        let wanted = source.unwrap_or(name);
        let in_directory = self.files.get(wanted).cloned().map(Location::File);
        let built_in = || {
            Some(Location::Bundled(
                bundled::plugin(wanted.strip_prefix(BUILTIN).unwrap_or(wanted))?.wasm,
            ))
        };
        in_directory.or_else(built_in).ok_or_else(|| {
            // A `source` cannot name another table.
            let tables = tables.keys().filter(|_| source.is_none());
            let others = tables.chain(self.config.mcp.keys()).filter(|other| *other != name);
            let mut known = Vec::from_iter(others.chain(self.files.keys()).map(String::as_str));
            known.extend(bundled::names().map(|name| -> &str { name }));
            let (searched, advice) = (self.searched(), suggest(wanted, known));
            format!(
                "there is no plugin `{wanted}`: no {wanted}.wasm in {searched}, \
                 and none is bundled; {advice}"
            )
        })
    }

    /// Every file that a plugin could be loaded from.
    pub fn plugin_files(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.config.plugins.keys().filter_map(|name| match self.locate(name) {
            Ok(Location::File(path)) => Some(path),
            _ => None,
        });
        named.chain(self.files.values().cloned())
    }

    fn searched(&self) -> String {
        let names = Vec::from_iter(
            self.directories.iter().map(|directory| directory.display().to_string()),
        );
        if names.is_empty() { "any directory".into() } else { names.join(" or ") }
    }
}
