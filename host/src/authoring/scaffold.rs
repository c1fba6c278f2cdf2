//! A new project, from the templates in `host/templates`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use super::package::check_name;
use super::{CASES_FILE, Kind, Language, embedded_sdks};
use crate::config::{ConfigError, DEFAULT_FILE};

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/templates");

/// Writes a working project into `directory`, whose last part names the plugin. Returns the path
/// of its code within it.
pub fn scaffold(directory: &Path, kind: Kind, language: Language) -> Result<&'static str> {
    let name = directory.file_name().unwrap_or(directory.as_os_str()).to_string_lossy();
    check_name(&name)?;
    let is_empty = fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_none());
    if !is_empty && directory.symlink_metadata().is_ok() {
        let fault = format!("{} already exists; nothing was written", directory.display());
        return Err(ConfigError::new(fault).into());
    }

    let (folder, extension, code) = match language {
        Language::Rust => ("rust", "rs", "src/lib.rs"),
        Language::Python => ("python", "py", "plugin.py"),
        Language::Js => ("js", "js", "plugin.js"),
    };
    let (description, needs, crates) = match kind {
        Kind::Guardrail => ("Redacts employee IDs", "[]", "regex-lite = \"0.1\"\n"),
        Kind::Tool => ("Counts words", "[]", ""),
        Kind::Hook => ("Notes the last tool that ran", r#"["set_context:last_tool"]"#, ""),
    };
    let kind = kind.as_str();
    let files = [
        (format!("{folder}/{kind}.{extension}"), code),
        (format!("{folder}/{}.in", language.manifest()), language.manifest()),
        (format!("{folder}/jsconfig.json.in"), "jsconfig.json"),
        (format!("common/{kind}.banister.toml"), DEFAULT_FILE),
        (format!("common/{kind}.cases.toml"), CASES_FILE),
        (format!("common/{kind}.script.toml"), "script.toml"),
        ("common/gitignore".into(), ".gitignore"),
    ];
    let blanks = [
        ("@NAME@", &*name),
        ("@KIND@", kind),
        ("@DESCRIPTION@", description),
        ("@NEEDS@", needs),
        ("@DEPENDENCIES@", crates),
    ];
    let write = || {
        for (template, target) in files {
            // Only some kinds and languages have each file.
            let Some(text) = TEMPLATES.get_file(template).and_then(|file| file.contents_utf8())
            else {
                continue;
            };
            let text = blanks
                .iter()
                .fold(text.to_owned(), |text, (blank, value)| text.replace(blank, value));
            crate::dirs::replace_file(&directory.join(target), text.as_bytes())?;
        }
        embedded_sdks::install(directory, language)
    };
    write().with_context(|| format!("cannot write in {}", directory.display()))?;
    Ok(code)
}
