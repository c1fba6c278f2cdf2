//! Keys and passwords, which the file names and the environment holds.

use super::{Config, ConfigError};

impl Config {
    /// The value of a variable that the file names at `keys`.
    pub(crate) fn secret(&self, keys: &[&str], variable: &str) -> Result<String, ConfigError> {
        let value = std::env::var(variable)
            .map(|value| value.trim().to_owned())
            .ok()
            .filter(|value| !value.is_empty());
        let is_name =
            variable.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        if value.is_none() && !is_name {
            // The error omits the line, which may hold the key itself.
            let fault = format!(
                "`{}` must name a variable that is set, and not hold the key",
                keys.join(".")
            );
            return Err(self.source.error(&[], fault));
        }
        value.ok_or_else(|| {
            self.source.error(keys, format!("the variable {variable} is not set; export it"))
        })
    }
}
