//! The models of a deployment, which keep their connections from one set to the next.

use std::collections::HashMap;
use std::sync::Arc;

use super::Deployment;
use crate::config::{Config, ConfigError};
use crate::model::Model;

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
