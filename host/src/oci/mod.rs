//! Plugins in OCI registries, in the CNCF's layout for Wasm artifacts, and at HTTPS addresses.

mod artifact;
mod credentials;
mod reference;
mod registry;
mod store;
mod transfer;

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};
use url::Url;

pub use reference::{Reference, SCHEME};

use crate::sandbox::{Examined, LoadError, MAX_COMPONENT_BYTES};
use registry::Registry;
use store::Store;

/// The component that `reference` names. `pin` is the SHA-256 that it must have.
///
/// With a pin, or a digest in the reference, what was pulled once comes from the cache.
pub async fn pull(reference: &Reference, pin: Option<&str>) -> Result<Vec<u8>> {
    let store = Store::in_cache();
    // Cache a record that this reference resolved to this layer. A cached pin alone does not prove
    // that, as when only the tag was edited.
    let link = |layer: &str| format!("{reference} {layer}").into_bytes();
    let pinned = pin.map(as_digest);
    if let Some(layer) = &pinned
        && store.get(&digest_of(&link(layer))).is_some()
        && let Some(wasm) = store.get(layer)
    {
        return Ok(wasm);
    }

    let mut registry = Registry::new(reference, "pull");
    let manifest = match reference.digest().and_then(|digest| store.get(digest)) {
        Some(manifest) => manifest,
        None => registry.manifest().await.inspect(|manifest| store.put(manifest))?,
    };
    let layer = artifact::layer(&manifest)?;
    check_pin(pin, &layer.digest)?;
    let wasm = match store.get(&layer.digest) {
        Some(wasm) => wasm,
        None => registry.blob(&layer.digest, layer.size).await.inspect(|wasm| store.put(wasm))?,
    };
    store.put(&link(&layer.digest));
    Ok(wasm)
}

/// Publishes `wasm`, which [`examined`](crate::sandbox::Sandbox::examine) describes. Returns the
/// digest of its manifest.
pub async fn push(reference: &Reference, wasm: Vec<u8>, examined: &Examined) -> Result<String> {
    ensure!(reference.digest().is_none(), "push to a tag; the digest follows from what is pushed");
    let config = artifact::config(examined);
    let manifest = artifact::manifest(&config, &wasm, examined);
    let digest = digest_of(&manifest);
    let mut registry = Registry::new(reference, "pull,push");
    registry.put_blob(config).await?;
    registry.put_blob(wasm).await?;
    registry.put_manifest(manifest).await?;
    Ok(digest)
}

/// The component at `url`.
pub async fn download(url: &Url) -> Result<Vec<u8>> {
    let response = transfer::get(url, url.clone()).await?;
    ensure!(response.status().is_success(), "the server answered {}", response.status());
    transfer::read(response, MAX_COMPONENT_BYTES).await
}

/// Fails unless `actual` is the digest that was pinned, if one was.
pub(crate) fn check_pin(pin: Option<&str>, actual: &str) -> Result<(), LoadError> {
    match pin {
        Some(pin) if as_digest(pin) != actual => {
            Err(LoadError::Digest { actual: actual.trim_start_matches("sha256:").into() })
        }
        _ => Ok(()),
    }
}

pub(crate) fn digest_of(bytes: &[u8]) -> String {
    as_digest(&hex::encode(Sha256::digest(bytes)))
}

fn as_digest(sha256: &str) -> String {
    format!("sha256:{}", sha256.trim_start_matches("sha256:").to_ascii_lowercase())
}

/// Digests go into paths and URLs, so their format is checked strictly.
fn is_digest(text: &str) -> bool {
    let is_hex = |hex: &str| hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && is_hex(hex))
}
