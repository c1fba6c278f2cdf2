//! The models of a deployment, which keep their connections from one set to the next.

use std::collections::HashMap;
use std::sync::Arc;

use super::Deployment;
use crate::config::{Config, ConfigError, Source};
use crate::model::{Model, Script};

#[derive(Clone, Default)]
pub struct Models(HashMap<String, Arc<dyn Model>>);

impl Models {
    /// Those of `earlier` whose tables are the same in `config`.
    pub fn kept(earlier: Option<&Deployment>, config: &Config) -> Self {
        let Some(earlier) = earlier else { return Self::default() };
        let mut models = earlier.models.clone();
        models.0.retain(|name, _| config.has_same_model(&earlier.config, name));
        models
    }

    /// The model of `[models.NAME]`, made on first use.
    pub fn get(&mut self, config: &Config, name: &str) -> Result<Arc<dyn Model>, ConfigError> {
        let model = self.0.get(name).cloned().map_or_else(|| config.model(name), Ok)?;
        self.0.insert(name.into(), model.clone());
        Ok(model)
    }
}

/// Refuses a script with a rule that can never work, whether or not an agent uses its model.
pub fn check_scripts(config: &Config) -> Result<(), ConfigError> {
    // A file that cannot be read is reported, with the line that names it, when its model is made.
    for source in config.scripts().filter_map(|path| Source::read(&path).ok()) {
        let script: Script = source.parse()?;
        if let Some((index, key, fault)) = script.fault(|name| config.unknown_agent(name)) {
            return Err(source.error(&["rule", &index.to_string(), key], fault));
        }
    }
    Ok(())
}
