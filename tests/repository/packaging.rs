//! What `cargo package` carries.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use crate::support::Outcome;

#[test]
fn a_package_carries_the_source_of_every_bundled_plugin() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let listing = Command::new(env!("CARGO"))
        .args(["package", "--list", "--allow-dirty"])
        .current_dir(root)
        .output();
    let listing = Outcome::from(listing.unwrap()).exits(0).stdout;
    let files = HashSet::<&str>::from_iter(listing.lines());
    for path in
        ["host/packaged/plugins/small_stack.rs", "sdk/js/index.js", "sdk/python/wit/worlds.wit"]
    {
        assert!(files.contains(path), "{path}");
    }
    let plugins = banister::deployment::bundled::names().map(|name| format!("plugins/{name}"));
    for folder in plugins.chain(["sdk/rust".into()]) {
        for file in ["Cargo.toml.in", "src/lib.rs"] {
            let path = format!("host/packaged/{folder}/{file}");
            assert!(files.contains(&*path), "link {path} to its source under {folder}");
        }
    }
}
