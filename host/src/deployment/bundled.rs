//! The plugins that come with Banister. They have no privileges.

use crate::sandbox::PluginSpec;

static BUNDLED: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

/// The names of the bundled plugins.
pub fn names() -> impl Iterator<Item = &'static str> {
    BUNDLED.iter().map(|(name, _)| *name)
}

/// The bundled plugin of this name, ready to be configured and loaded.
pub fn plugin(name: &str) -> Option<PluginSpec> {
    BUNDLED
        .iter()
        .find(|(known, _)| *known == name)
        .map(|(name, wasm)| PluginSpec::new(*name, *wasm))
}
