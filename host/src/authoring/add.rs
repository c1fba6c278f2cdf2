//! Putting someone's plugin into a configuration: pinned, and granted nothing.

use std::borrow::Cow;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, InlineTable, Item, Table, Value};

use super::package::check_name;
use super::{Inspection, PluginSource};
use crate::config::{Config, ConfigError};
use crate::deployment;
use crate::dirs::replace_file;
use crate::oci;
use crate::sandbox::Sandbox;

/// What to [`add`].
pub struct Addition {
    /// Where the component is.
    pub source: PluginSource,
    /// Its name in the configuration, if not the name from its source.
    pub name: Option<String>,
    /// The SHA-256 that it must have.
    pub sha256: Option<String>,
    /// Whether it may replace another plugin of that name, and so inherit its grants.
    pub replace: bool,
}

/// Gives a plugin a table in the file of `config`, with its digest pinned. One that is not in a
/// registry is copied to the first plugin directory. After an error, nothing has changed.
pub async fn add(config: &Config, addition: Addition, sandbox: &Sandbox) -> Result<Inspection> {
    let Addition { source, name, sha256, replace } = addition;
    let name = name.unwrap_or_else(|| source.name());
    check_name(&name)
        .map_err(|error| ConfigError::new(format!("{error} (choose one with `--name`)")))?;
    let wasm = source.fetch(sha256.as_deref()).await?;
    let inspection =
        Inspection::unstarted(&name, source.to_string(), &wasm, sandbox).await?.under(config);
    let is_taken = is_another(config, &name, &wasm, &inspection.sha256).await;

    let directory = config.plugin_directories.first().map(|it| it.name.clone()).unwrap_or_default();
    let copy = directory.join(format!("{name}.wasm"));
    let (source, copy) = match &source {
        PluginSource::Registry(reference) => (reference.to_string(), None),
        _ => (copy.to_string_lossy().replace('\\', "/"), Some(config.directory().join(copy))),
    };
    let _turn = wait_for_turn(config.directory());
    let former = copy.as_ref().and_then(|copy| fs::read(copy).ok());
    if !replace && (is_taken || former.as_ref().is_some_and(|former| *former != wasm)) {
        return Err(ConfigError::new(format!(
            "there is already a plugin `{name}`; choose another `--name`, or use `--replace` to give this one its place and its grants"
        ))
        .into());
    }

    let path = config.path();
    let text = match crate::text::read_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read?,
    };
    let edited = with_table(&text, &name, &source, &inspection.sha256)?;
    Config::parse(&*edited, path)?;

    let write = |path: &Path, bytes: &[u8]| {
        replace_file(path, bytes).with_context(|| format!("cannot write {}", path.display()))
    };
    copy.iter().try_for_each(|copy| write(copy, &wasm))?;
    // Write to the symlink's target, so that a symlinked configuration stays a symlink.
    let written = write(&path.canonicalize().unwrap_or(path.into()), edited.as_bytes());
    if let (Err(_), Some(copy)) = (&written, copy) {
        former.map_or_else(|| Ok(fs::remove_file(&copy)?), |former| write(&copy, &former))?;
    }
    written.map(|()| inspection)
}

/// Locks the directory, where possible, so that concurrent additions do not lose a table. The file
/// itself cannot hold the lock, since it is replaced.
fn wait_for_turn(directory: &Path) -> Option<fs::File> {
    fs::File::open(directory.join(".")).ok().filter(|directory| directory.lock().is_ok())
}

/// Whether `name` already refers to a component other than `wasm`.
async fn is_another(config: &Config, name: &str, wasm: &[u8], sha256: &str) -> bool {
    let Some(table) = config.plugins.get(name) else {
        // Search the directories directly: the catalog fails if any other plugin's table is
        // invalid.
        let mut directories = config.plugin_directories.iter();
        let file = directories.find_map(|it| fs::read(it.path.join(format!("{name}.wasm"))).ok());
        let old = file.map(Cow::Owned).or_else(|| Some(deployment::bundled::plugin(name)?.wasm));
        return old.is_some_and(|old| *old != *wasm);
    };
    match &table.sha256 {
        Some(pin) => oci::check_pin(Some(pin), &format!("sha256:{sha256}")).is_err(),
        None => !deployment::component(config, name).await.is_ok_and(|(old, _)| *old == *wasm),
    }
}

/// `text` with the two keys set in `[plugins.NAME]`, and all else as it was written.
fn with_table(text: &str, name: &str, source: &str, sha256: &str) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    // Comments at the end would otherwise end up below a new table.
    let tail = document.trailing().as_str().unwrap_or_default().to_owned();
    let plugins = document.entry("plugins").or_insert(implicit.into());
    let is_new = plugins.get(name).is_none() && plugins.is_table();
    let mut new = Table::new();
    if is_new {
        new.set_position(Some(isize::MAX));
        new.decor_mut().set_prefix(if text.is_empty() { tail } else { tail + "\n" });
    }
    let new = if is_new { Item::from(new) } else { InlineTable::new().into() };
    let plugins = plugins.as_table_like_mut().context("`plugins` is not a table")?;
    let table = plugins
        .entry(name)
        .or_insert(new)
        .as_table_like_mut()
        .context("the plugin has no table")?;
    for (key, text) in [("source", source), ("sha256", sha256)] {
        let (item, mut value) = (table.entry(key).or_insert(Item::None), Value::from(text));
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *item = value.into();
    }
    if is_new {
        document.set_trailing("");
    }
    let edited = document.to_string();
    Ok(if text.contains("\r\n") {
        edited.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        edited
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: &str = "source = \"s\"\nsha256 = \"d\"\n";

    #[test]
    fn a_new_table_follows_all_that_was_written() {
        for text in ["# Only a comment.\n", "[plugins.a] # one\n\n[agents.b]\n# tools = []\n"] {
            assert_eq!(
                with_table(text, "p", "s", "d").unwrap(),
                format!("{text}\n[plugins.p]\n{KEYS}")
            );
        }
        assert_eq!(with_table("", "p", "s", "d").unwrap(), format!("[plugins.p]\n{KEYS}"));
    }

    #[test]
    fn an_old_table_keeps_its_comments_and_line_ends() {
        let text = "[plugins.p]\r\n# Ours.\r\nsource = \"old\" # v1\r\nsha256 = \"0\"\r\n";
        let edited = with_table(text, "p", "s", "d").unwrap();
        assert_eq!(edited, text.replace("old", "s").replace("\"0\"", "\"d\""));
    }

    #[test]
    fn tables_in_any_style_take_a_plugin() {
        for text in [
            "plugins = { a = {} }\n",
            "plugins.a.source = \"x\"\n[agents.b]\n",
            "[plugins]\np = {}\n",
        ] {
            let edited: toml::Table = with_table(text, "p", "s", "d").unwrap().parse().unwrap();
            assert_eq!(edited["plugins"]["p"], toml::Value::Table(KEYS.parse().unwrap()), "{text}");
        }
    }
}
