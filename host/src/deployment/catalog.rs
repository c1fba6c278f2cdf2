//! What a plugin's name stands for: a table, a file in a plugin directory, or a bundled plugin.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::bundled;
use crate::config::{Config, ConfigError, PluginTable};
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

/// Each plugin directory as it is named, and where it is.
pub fn plugin_directories(config: &Config) -> Vec<(PathBuf, PathBuf)> {
    let names = config.file.plugin_dirs.clone().unwrap_or_else(|| vec!["plugins".into()]);
    names.into_iter().map(|name| (name.clone(), config.directory().join(name))).collect()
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

/// The file that a table's `source` names, if it names one.
pub fn source_path(config: &Config, table: &PluginTable) -> Option<PathBuf> {
    let path = table.source.as_ref().filter(|source| source.ends_with(".wasm"))?;
    Some(config.directory().join(path))
}

pub struct Catalog<'a> {
    pub config: &'a Config,
    pub directories: Vec<PathBuf>,
    /// What the directories hold now. The first directory with a name has it.
    files: BTreeMap<String, PathBuf>,
}

impl<'a> Catalog<'a> {
    pub fn scan(config: &'a Config) -> Result<Self, ConfigError> {
        let named = &config.file.plugin_dirs;
        let mut catalog = Self { config, directories: Vec::new(), files: BTreeMap::new() };
        for (name, directory) in plugin_directories(config) {
            match plugins_in(&directory) {
                Ok(plugins) => {
                    for (name, file) in plugins {
                        catalog.files.entry(name).or_insert(file);
                    }
                }
                Err(error) if named.is_none() && error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => {
                    let fault = format!(
                        "cannot read the plugin directory {}: {error}",
                        directory.display()
                    );
                    return Err(config
                        .source
                        .error(&["plugin_dirs", &name.to_string_lossy()], fault)
                        .in_file(&*directory));
                }
            }
            catalog.directories.push(directory);
        }
        for name in config.file.plugins.keys() {
            catalog
                .locate(name)
                .map_err(|fault| config.source.error(&["plugins", name, "source"], fault))?;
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

    /// An entry of `tools` as a plugin's entry and, after a dot, one tool's name.
    pub fn split_tool<'e>(&self, entry: &'e str) -> (&'e str, Option<&'e str>) {
        match entry.rsplit_once('.') {
            Some((plugin, tool)) if self.expand(entry).is_err() => (plugin, Some(tool)),
            _ => (entry, None),
        }
    }

    pub fn locate(&self, name: &str) -> Result<Location, String> {
        let tables = &self.config.file.plugins;
        let source = tables.get(name).and_then(|table| table.source.as_deref());
        if let Some(reference) = source.filter(|source| source.starts_with(oci::SCHEME)) {
            return Ok(Location::Registry(
                Box::new(reference.parse()?),
                tables[name].sha256.clone(),
            ));
        }
        if let Some(path) = tables.get(name).and_then(|table| source_path(self.config, table)) {
            return Ok(Location::File(path));
        }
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
            let others = tables.chain(self.config.file.mcp.keys()).filter(|other| *other != name);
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
        let named = self.config.file.plugins.keys().filter_map(|name| match self.locate(name) {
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
