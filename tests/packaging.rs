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
    assert!(files.contains("host/packaged/small_stack.rs"));
    for name in banister::deployment::bundled::names().chain(["sdk"]) {
        for file in ["Cargo.toml.in", "src/lib.rs"] {
            let path = format!("host/packaged/{name}/{file}");
            assert!(files.contains(&*path), "link {path} to its source under plugins/");
        }
    }
}
