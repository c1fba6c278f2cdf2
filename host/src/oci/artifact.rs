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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn arbitrary_bytes_are_no_manifest(bytes: Vec<u8>) {
            prop_assert!(layer(&bytes).is_err());
        }

        #[test]
        fn only_one_component_of_a_sound_name_and_size_is_taken(
            layers in prop::collection::vec((
                select(&[LAYER_TYPE, CONFIG_TYPE][..]),
                prop_oneof![
                    "sha256:[0-9a-f]{64}".prop_map(|digest| (digest, true)),
                    "sha(256|512):[0-9a-f]{61,62}(/\\.\\.|[A-F?é]{2})".prop_map(|digest| (digest, false)),
                ],
                select(&[0, MAX_COMPONENT_BYTES, MAX_COMPONENT_BYTES + 1, u64::MAX][..]),
            ), 0..4),
        ) {
            let listed = layers.iter().map(|(kind, (digest, _), size)| {
                json!({ "mediaType": kind, "digest": digest, "size": size })
            });
            let manifest = json!({ "layers": Vec::from_iter(listed) }).to_string();
            let expected = match Vec::from_iter(layers.iter().filter(|layer| layer.0 == LAYER_TYPE))[..] {
                [(_, (digest, true), ..=MAX_COMPONENT_BYTES)] => Some(digest.clone()),
                _ => None,
            };
            prop_assert_eq!(layer(manifest.as_bytes()).ok().map(|layer| layer.digest), expected);
        }
    }
}
