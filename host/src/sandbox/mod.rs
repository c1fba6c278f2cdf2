//! WebAssembly components as guardrails, tools and hooks. This is the only module that names
//! wasmtime.
//!
//! Every call gets a fresh instance, a deadline and a memory cap, and nothing that was not granted.

mod adapters;
mod address;
mod bindings;
mod cache;
mod clients;
mod compile_cache;
mod engine;
mod examine;
mod failure;
mod files;
mod grants;
mod host;
mod http;
mod instance;
mod limits;
mod load;
mod loaded;
mod origin;
mod output;
mod plugin;
mod request_line;
mod slots;
mod snapshot;
mod state;
mod usage;

use std::path::PathBuf;
use std::sync::Arc;

pub use examine::Examined;
pub use failure::{Failure, LoadError};
pub use grants::{Credential, Denial, Directory, Grants};
pub use instance::CallReport;
pub use limits::{Limits, MAX_COMPONENT_BYTES};
pub use loaded::Manifest;
pub use origin::Origin;
pub use plugin::{Plugin, PluginSpec};

use engine::Runtime;

/// Compiles and runs plugins. Make one for the process, since it reserves the memory for all of
/// their instances. Clones share it.
#[derive(Clone)]
pub struct Sandbox(Arc<Runtime>);

/// A callback for every plugin call. The report has the plugin's output, which can quote unchecked
/// text.
pub type Observer = Arc<dyn Fn(&CallReport) + Send + Sync>;

/// How a [`Sandbox`] is set up.
#[derive(Clone)]
pub struct SandboxOptions {
    /// Where compiled code is kept between starts.
    pub cache_dir: Option<PathBuf>,
    /// Called after each plugin call.
    pub observer: Option<Observer>,
}

impl Default for SandboxOptions {
    fn default() -> Self {
        Self { cache_dir: crate::dirs::cache(), observer: None }
    }
}

impl Sandbox {
    /// A sandbox that keeps compiled code in the [cache directory](crate::dirs::cache).
    pub fn new() -> anyhow::Result<Self> {
        Self::with_options(SandboxOptions::default())
    }

    /// A sandbox set up by `options`.
    pub fn with_options(options: SandboxOptions) -> anyhow::Result<Self> {
        let runtime = Runtime::new(options)
            .map_err(|error| anyhow::anyhow!("the sandbox cannot start: {error:#}"))?;
        Ok(Self(Arc::new(runtime)))
    }

    /// Compiles a component, gives it its configuration, and asks what it offers.
    pub async fn load(&self, spec: PluginSpec) -> Result<Plugin, LoadError> {
        self.reload(spec, None).await
    }

    /// Like [`load`](Self::load), but gives `earlier` back if it came from an equal `spec`.
    pub(crate) async fn reload(
        &self,
        spec: PluginSpec,
        earlier: Option<Plugin>,
    ) -> Result<Plugin, LoadError> {
        load::load(self.0.clone(), spec, earlier).await
    }

    pub(crate) fn observer(&self) -> Option<Observer> {
        self.0.observer.clone()
    }

    /// The directory that holds compiled code. Whoever can write there can run native code.
    pub fn cache_dir(&self) -> Option<&std::path::Path> {
        self.0.cache.directory()
    }
}
