//! `[models.NAME]` tables, and the models that they describe.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use url::Url;

use super::names::unknown_agent;
use super::{Config, ConfigError, Source, http_url};
use crate::model::{Api, Endpoint, HttpModel, Model, Script, ScriptedModel};
use crate::text::suggest;
use crate::units;

const SCRIPTED: &str = "scripted";

/// A model, and how to reach it.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelTable {
    /// The protocol that its server speaks, or `scripted` for a model with no server.
    #[serde(deserialize_with = "api")]
    #[schemars(schema_with = "api_schema")]
    api: Option<Api>,
    /// Its server. Unless set, that of the API's maker.
    #[serde(default, deserialize_with = "http_url::read")]
    #[schemars(schema_with = "http_url::schema")]
    base_url: Option<Url>,
    /// The model's name on its server.
    name: Option<String>,
    /// The variable that holds the key. One is implied only for the API's maker.
    api_key_env: Option<String>,
    /// How long the server may be silent.
    #[serde(default, deserialize_with = "units::duration")]
    #[schemars(schema_with = "units::duration_schema")]
    timeout: Option<Duration>,
    /// How often a request is sent again.
    retries: Option<u32>,
    /// The body's field for the token cap.
    max_tokens_field: Option<String>,
    /// A scripted model's file of rules.
    script: Option<PathBuf>,
}

fn api_names<'a>() -> impl Iterator<Item = &'a str> {
    Api::ALL.iter().map(|api| -> &str { api.name() }).chain([SCRIPTED])
}

fn api_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "string", "enum": Vec::from_iter(api_names()) })
}

/// `None` stands for the scripted model.
fn api<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Api>, D::Error> {
    let name = String::deserialize(deserializer)?;
    let found = Api::ALL.iter().copied().find(|api| api.name() == name);
    if found.is_none() && name != SCRIPTED {
        let advice = suggest(&name, api_names());
        return Err(de::Error::custom(format!("unknown API `{name}`; {advice}")));
    }
    Ok(found)
}

impl ModelTable {
    pub(super) fn validate(&self, name: &str, source: &Source) -> Result<(), ConfigError> {
        let (key, fault) = match self.api {
            Some(_) if self.name.is_none() => {
                ("api", "missing key `name`: the model's name on its server")
            }
            Some(_) if self.script.is_some() => {
                ("script", r#"only `api = "scripted"` takes a script"#)
            }
            None if self.base_url.is_some() => {
                ("base_url", "a scripted model has no server; set `api` to the server's")
            }
            _ => return Ok(()),
        };
        Err(source.error(&["models", name, key], fault))
    }
}

impl Config {
    /// The model of `[models.NAME]`. Its key is read from the environment now.
    pub fn model(&self, name: &str) -> Result<Arc<dyn Model>, ConfigError> {
        let Some(table) = self.models.get(name) else {
            let advice = r#"add that table, with `api = "scripted"` to try without a server"#;
            return Err(self
                .source
                .error(&["agents"], format!("an agent needs [models.{name}]; {advice}")));
        };
        let Some(api) = table.api else {
            return Ok(Arc::new(ScriptedModel::new(self.script(name, table)?)));
        };

        let mut endpoint = Endpoint::new(api, table.name.clone().unwrap_or_default());
        endpoint.base_url = table.base_url.clone().unwrap_or(endpoint.base_url);
        endpoint.timeout = table.timeout.unwrap_or(endpoint.timeout);
        endpoint.retries = table.retries.unwrap_or(endpoint.retries);
        endpoint.max_tokens_field.clone_from(&table.max_tokens_field);
        let at_key = ["models", name, "api_key_env"];
        if let Some(variable) = table.api_key_env.as_deref().or(endpoint.implied_key_variable()) {
            endpoint.api_key = Some(self.secret(&at_key, variable)?);
        }
        Ok(Arc::new(HttpModel::new(endpoint).map_err(|error| self.source.error(&at_key, error))?))
    }

    fn script(&self, name: &str, table: &ModelTable) -> Result<Script, ConfigError> {
        let Some(path) = table.script.as_ref().map(|path| self.directory().join(path)) else {
            return Ok(Script::default());
        };
        let unreadable = |error| {
            let fault = format!("cannot read {}: {error}", path.display());
            self.source.error(&["models", name, "script"], fault).in_file(&*path)
        };
        Source::read(&path).map_err(unreadable)?.parse()
    }

    /// Whether a model that `earlier` made can go on serving, with its connections.
    pub(crate) fn has_same_model(&self, earlier: &Self, name: &str) -> bool {
        let table = self.models.get(name).filter(|table| table.script.is_none());
        table.is_some() && table == earlier.models.get(name)
    }

    pub(crate) fn has_models(&self) -> bool {
        !self.models.is_empty()
    }

    /// Refuses a script with a rule that can never work, whether or not an agent uses its model.
    pub(crate) fn check_scripts(&self) -> Result<(), ConfigError> {
        // A file that cannot be read is reported, with the line that names it, when its model is made.
        for source in self.scripts().filter_map(|path| Source::read(&path).ok()) {
            let script: Script = source.parse()?;
            if let Some((index, key, fault)) =
                script.fault(|name| unknown_agent(name, self.agents.keys()))
            {
                return Err(source.error(&["rule", &index.to_string(), key], fault));
            }
        }
        Ok(())
    }

    /// The files of scripted models.
    pub(crate) fn scripts(&self) -> impl Iterator<Item = PathBuf> {
        self.models.values().filter_map(|table| Some(self.directory().join(table.script.as_ref()?)))
    }
}
