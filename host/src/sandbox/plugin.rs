//! A plugin that is ready to be called.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::adapters::{WasmGuardrail, WasmHooks, WasmTool};
use super::loaded::{Exports, Loaded, Manifest};
use super::{Grants, Limits};
use crate::Hooks;
use crate::guard::{Guard, Traits};
use crate::tool::{Definition, Tool};

/// What to [load](super::Sandbox::load).
#[derive(Clone)]
pub struct PluginSpec {
    /// Its name in messages, results and traces.
    pub name: String,
    /// The component.
    pub wasm: Cow<'static, [u8]>,
    /// The SHA-256 that the component must have, in hexadecimal.
    pub sha256: Option<String>,
    /// What its `init` is given.
    pub config: Value,
    /// What it may do.
    pub grants: Grants,
    /// What each call may use.
    pub limits: Limits,
}

impl PluginSpec {
    /// A component with an empty configuration, no grants and the default limits.
    pub fn new(name: impl Into<String>, wasm: impl Into<Cow<'static, [u8]>>) -> Self {
        Self {
            name: name.into(),
            wasm: wasm.into(),
            sha256: None,
            config: Value::Object(serde_json::Map::new()),
            grants: Grants::default(),
            limits: Limits::default(),
        }
    }

    /// Sets the configuration.
    pub fn config(self, config: Value) -> Self {
        Self { config, ..self }
    }
}

/// A compiled and configured component. Clones share it.
#[derive(Clone)]
pub struct Plugin(pub(super) Arc<Loaded>);

impl Plugin {
    /// Its name in messages, results and traces.
    pub fn name(&self) -> &str {
        &self.0.invoker.permissions.name
    }

    /// The SHA-256 of its component, in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// What it says of itself.
    pub fn manifest(&self) -> &Manifest {
        &self.0.declarations.manifest
    }

    /// What it may do.
    pub fn grants(&self) -> &Grants {
        &self.0.invoker.permissions.grants
    }

    /// Whether both are clones of one loaded plugin, as when a reload reused it.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// What each call may use.
    pub fn limits(&self) -> &Limits {
        &self.0.invoker.permissions.limits
    }

    /// The timeout for a tool call if `is_tool`, and otherwise for any other call.
    pub fn time_limit(&self, is_tool: bool) -> Duration {
        self.0.invoker.permissions.time_limit(is_tool)
    }

    /// The traits that decide when it runs as a guardrail.
    pub fn traits(&self) -> Traits {
        self.0.declarations.traits
    }

    /// Whether calls start from a snapshot. If not, its `init` runs before each.
    pub fn is_snapshot(&self) -> bool {
        self.0.code.init_with.is_none()
    }

    /// Which of `guardrail`, `tools` and `hooks` it is.
    pub fn kinds(&self) -> Vec<&'static str> {
        let Exports { guardrail, tools, hooks } = &self.0.exports;
        let kinds = [
            ("guardrail", guardrail.is_some()),
            ("tools", tools.is_some()),
            ("hooks", hooks.is_some()),
        ];
        kinds.into_iter().filter_map(|(kind, is)| is.then_some(kind)).collect()
    }

    /// The plugin as a guard under its own name, if it is a guardrail.
    pub fn guard(&self) -> Option<Guard> {
        let export = self.0.exports.guardrail.clone()?;
        Some(Guard::new(self.name(), WasmGuardrail { plugin: self.0.clone(), export }))
    }

    /// The plugin's tools, if it is of that kind.
    pub fn tools(&self) -> Option<Vec<Arc<dyn Tool>>> {
        let export = self.0.exports.tools.as_ref()?;
        let tool = |definition: &Definition| -> Arc<dyn Tool> {
            Arc::new(WasmTool {
                plugin: self.0.clone(),
                export: export.clone(),
                definition: definition.clone(),
            })
        };
        Some(self.0.declarations.definitions.iter().map(tool).collect())
    }

    /// The plugin as hooks, if it is of that kind.
    pub fn hooks(&self) -> Option<Arc<dyn Hooks>> {
        Some(Arc::new(WasmHooks { plugin: self.0.clone(), export: self.0.exports.hooks.clone()? }))
    }
}
