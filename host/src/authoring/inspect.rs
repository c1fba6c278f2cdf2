//! What a plugin is and asks for, beside what a configuration grants it.

use std::slice;

use serde::Serialize;
use serde_json::{Value, json};

use super::PluginSource;
use crate::config::{Config, ConfigError};
use crate::deployment::{self, Deployment, Scope};
use crate::sandbox::{Directory, Examined, Grants, Plugin, PluginSpec, Sandbox};

/// All that there is to know of a plugin before using it.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    /// Its name.
    pub name: String,
    /// Which of `guardrail`, `tools` and `hooks` it is.
    pub kinds: Vec<&'static str>,
    /// Its version.
    pub version: String,
    /// What it does.
    pub description: String,
    /// Where it is from.
    pub source: String,
    /// Its SHA-256, in hexadecimal.
    pub sha256: String,
    /// Its size in bytes.
    pub size: u64,
    /// Which of `confidential` and `incremental` a guardrail is.
    pub traits: Vec<&'static str>,
    /// Its tools, each with its `name`, `description` and `parameters`.
    pub tools: Vec<Value>,
    /// The JSON Schema of its configuration.
    pub config_schema: Option<Value>,
    /// What it asks for.
    pub needs: Vec<Need>,
    /// What its table grants, as lines of TOML.
    pub grants: Vec<String>,
    /// Why it does not start as it is configured, which leaves its traits and tools unknown.
    pub start_error: Option<String>,
}

/// A grant that a plugin asks for.
#[derive(Clone, Debug, Serialize)]
pub struct Need {
    /// As the plugin words it, such as `context:user`.
    pub need: String,
    /// Whether the plugin's table in the configuration grants it.
    pub granted: bool,
}

/// Inspects a plugin that `config` knows by this name, or else a file, a URL or a reference.
pub async fn inspect(
    config: &Config,
    plugin: &str,
    sandbox: &Sandbox,
) -> anyhow::Result<Inspection> {
    if !plugin.contains("://") && !plugin.ends_with(".wasm") {
        let (wasm, source) = deployment::component(config, plugin).await?;
        let inspection = Inspection::unstarted(plugin, source, &wasm, sandbox).await?.under(config);
        let scope = Scope::Plugins(slice::from_ref(&inspection.name));
        let deployment = Deployment::load_scope(config, sandbox, scope).await;
        let loaded = deployment.map(|all| all.plugin(plugin).cloned());
        return Ok(inspection.started(loaded.map_err(|error| error.to_string())));
    }
    let source: PluginSource = plugin.parse().map_err(ConfigError::new)?;
    let (name, wasm) = (source.name(), source.fetch(None).await?);
    let inspection = Inspection::unstarted(&name, source.to_string(), &wasm, sandbox).await?;
    let loaded = sandbox.load(PluginSpec::new(name, wasm)).await;
    Ok(inspection.started(loaded.map(Some).map_err(|error| error.to_string())))
}

impl Inspection {
    /// What a component tells before it is configured.
    pub(super) async fn unstarted(
        name: &str,
        source: String,
        wasm: &[u8],
        sandbox: &Sandbox,
    ) -> anyhow::Result<Self> {
        let examined = sandbox.examine(name, wasm).await;
        let examined =
            examined.map_err(|error| anyhow::anyhow!("cannot load {source}: {error}"))?;
        let (kinds, Examined { digest, manifest, .. }) = (examined.kinds(), examined);
        Ok(Self {
            name: name.into(),
            kinds,
            version: manifest.version,
            description: manifest.description,
            source,
            sha256: digest,
            size: wasm.len() as u64,
            traits: Vec::new(),
            tools: Vec::new(),
            config_schema: manifest.config_schema,
            needs: manifest.needs.into_iter().map(|need| Need { need, granted: false }).collect(),
            grants: Vec::new(),
            start_error: None,
        })
    }

    /// Adds what its table grants. This reads no variable and opens no directory.
    pub(super) fn under(mut self, config: &Config) -> Self {
        let Some(table) = config.plugins.get(&self.name) else { return self };
        let allow = &table.allow;
        let paths = allow
            .read
            .iter()
            .map(|path| (path, false))
            .chain(allow.write.iter().map(|path| (path, true)));
        let grants = Grants {
            http: allow.http.clone(),
            credentials: Vec::new(),
            directories: paths
                .map(|(path, writable)| Directory::new(config.directory(), path, writable))
                .collect(),
            env: allow.env.iter().map(|name| (name.clone(), String::new())).collect(),
            context: allow.context.clone(),
            set_context: allow.set_context.clone(),
            conversation: allow.conversation,
            agents: allow.agents.clone(),
        };
        self.needs.iter_mut().for_each(|need| need.granted = grants.meets(&need.need));
        let lines = [
            ("http", json!(Vec::from_iter(allow.http.iter().map(ToString::to_string)))),
            ("read", json!(allow.read)),
            ("write", json!(allow.write)),
            ("env", json!(allow.env)),
            ("context", json!(allow.context)),
            ("set_context", json!(allow.set_context)),
            ("conversation", json!(allow.conversation)),
            ("agents", json!(allow.agents)),
            ("reveal", json!(allow.reveal)),
        ];
        let granting =
            lines.into_iter().filter(|(_, value)| *value != json!([]) && *value != false);
        self.grants = granting.map(|(key, value)| format!("allow.{key} = {value}")).collect();
        self.grants.extend(table.credentials.iter().map(|credential| {
            let [origin, header, env] =
                [&credential.origin.to_string(), &credential.header, &credential.env]
                    .map(|text| json!(text));
            format!("credentials = [{{ origin = {origin}, header = {header}, env = {env} }}]")
        }));
        self
    }

    fn started(mut self, loaded: Result<Option<Plugin>, String>) -> Self {
        self.start_error = loaded.as_ref().err().cloned();
        let Ok(Some(plugin)) = loaded else { return self };
        let traits = [
            ("confidential", plugin.traits().confidential),
            ("incremental", plugin.traits().incremental),
        ];
        self.traits = traits.into_iter().filter_map(|(name, has)| has.then_some(name)).collect();
        for tool in plugin.tools().unwrap_or_default() {
            let tool = tool.definition();
            let parameters = tool.parameters.document();
            self.tools.push(json!({ "name": tool.name, "description": tool.description, "parameters": parameters }));
        }
        self
    }
}
