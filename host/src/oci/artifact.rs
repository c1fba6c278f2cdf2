//! The CNCF's layout: an image manifest with a Wasm configuration, and one layer for the component.

use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{digest_of, is_digest};
use crate::sandbox::{Examined, MAX_COMPONENT_BYTES};

pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    media_type: String,
    pub digest: String,
    pub size: u64,
}

impl Descriptor {
    fn of(media_type: &str, bytes: &[u8]) -> Self {
        Self { media_type: media_type.into(), digest: digest_of(bytes), size: bytes.len() as u64 }
    }
}

pub fn config(plugin: &Examined) -> Vec<u8> {
    let config = json!({
        "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [format!("sha256:{}", plugin.digest)],
        "component": { "exports": plugin.exports, "imports": plugin.imports },
    });
    config.to_string().into()
}

pub fn manifest(config: &[u8], wasm: &[u8], plugin: &Examined) -> Vec<u8> {
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": Descriptor::of(CONFIG_TYPE, config),
        "layers": [Descriptor::of(LAYER_TYPE, wasm)],
        "annotations": {
            "org.opencontainers.image.version": plugin.manifest.version,
            "org.opencontainers.image.description": plugin.manifest.description,
        },
    });
    manifest.to_string().into()
}

/// Where a manifest says that its component is.
pub fn layer(manifest: &[u8]) -> Result<Descriptor> {
    #[derive(Deserialize)]
    struct Manifest {
        layers: Vec<Descriptor>,
    }
    let Manifest { layers } = serde_json::from_slice(manifest)
        .ok()
        .context("its manifest is not that of an OCI artifact")?;
    let mut components = layers.into_iter().filter(|layer| layer.media_type == LAYER_TYPE);
    let (Some(layer), None) = (components.next(), components.next()) else {
        bail!("it is not a Wasm artifact, which has one layer of the type {LAYER_TYPE}");
    };
    ensure!(is_digest(&layer.digest), "its layer is not named by a SHA-256");
    ensure!(
        layer.size <= MAX_COMPONENT_BYTES,
        "it is over the limit of {} MiB",
        MAX_COMPONENT_BYTES >> 20
    );
    Ok(layer)
}
