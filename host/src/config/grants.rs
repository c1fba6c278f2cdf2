//! A plugin's `allow` and `credentials` as the sandbox's [`Grants`].

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::{Config, ConfigError, PluginConfig};
use crate::sandbox::{Credential, Directory, Grants};

impl Config {
    /// What the plugin `name` is granted. No write grant may overlap one of the `protected`
    /// paths, each of which comes with what it holds.
    pub(crate) fn grants(
        &self,
        name: &str,
        plugin: &PluginConfig,
        protected: &[(&str, PathBuf)],
    ) -> Result<Grants, ConfigError> {
        let allow = &plugin.allow;
        let mut directories: Vec<Directory> = Vec::new();
        for (paths, writable) in [(&allow.write, true), (&allow.read, false)] {
            for path in paths {
                let mut directory = Directory::new(self.directory(), path, writable);
                directory.host = resolve(&directory.host).0;
                let twin = directories.iter().find(|other| other.guest == directory.guest);
                let fault = match twin {
                    Some(twin) if twin.host == directory.host => continue,
                    Some(_) => {
                        Some(format!("two directories would both be seen as {}", directory.guest))
                    }
                    None => open_fault(&directory, protected),
                };
                if let Some(fault) = fault {
                    let key = if writable { "write" } else { "read" };
                    let keys = ["plugins", name, "allow", key, &directory.named];
                    return Err(self.source.error(&keys, format!("allow.{key}: {fault}")));
                }
                directories.push(directory);
            }
        }

        let mut credentials = Vec::new();
        for (index, credential) in plugin.credentials.iter().enumerate() {
            let index = index.to_string();
            let fault =
                |message| self.source.error(&["plugins", name, "credentials", &index], message);
            if !allow.http.iter().any(|origin| origin.includes(&credential.origin)) {
                return Err(fault(format!(
                    r#"this origin is not granted; add `allow.http = ["{}"]`"#,
                    credential.origin
                )));
            }
            let value =
                self.secret(&["plugins", name, "credentials", &index, "env"], &credential.env)?;
            let made = Credential::new(
                credential.origin.clone(),
                &credential.header,
                &(credential.prefix.clone() + &value),
            );
            credentials.push(made.map_err(|message| fault(message.into()))?);
        }

        Ok(Grants {
            http: allow.http.clone(),
            credentials,
            directories,
            env: allow
                .env
                .iter()
                .filter_map(|name| Some((name.clone(), std::env::var(name).ok()?)))
                .collect(),
            context: allow.context.clone(),
            set_context: allow.set_context.clone(),
            conversation: allow.conversation,
            agents: allow.agents.clone(),
        })
    }
}

/// Why `directory` cannot be granted. A writable one is created if it can be.
fn open_fault(directory: &Directory, protected: &[(&str, PathBuf)]) -> Option<String> {
    let path = &directory.host;
    if directory.writable {
        // A plugin could swap any link on the way to a protected path, not only the last.
        let is_exposed = |other: &Path| {
            let (real, passed) = resolve(other);
            path.starts_with(&real)
                || real.starts_with(path)
                || passed.iter().any(|step| step.starts_with(path))
        };
        if let Some((what, _)) = protected.iter().find(|(_, other)| is_exposed(other)) {
            return Some(format!(
                "`{}` overlaps {what}, which no plugin may change; grant a directory apart",
                directory.named
            ));
        }
    }
    let created = if directory.writable { fs::create_dir_all(path) } else { Ok(()) };
    created
        .and_then(|()| fs::read_dir(path))
        .err()
        .map(|error| format!("cannot open the directory `{}`: {error}", directory.named))
}

/// `path` without links or `..`, whether or not all of it exists yet, and each place on the way.
fn resolve(path: &Path) -> (PathBuf, Vec<PathBuf>) {
    let mut passed = Vec::new();
    let mut real = std::env::current_dir().unwrap_or_default();
    for component in path.components() {
        real.push(component);
        passed.push(real.clone());
        match real.canonicalize() {
            Ok(existing) => real = existing,
            Err(_) if component == Component::ParentDir => {
                real = real.ancestors().nth(2).unwrap_or(&real).into()
            }
            Err(_) => {}
        }
    }
    (real, passed)
}
