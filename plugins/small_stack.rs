//! The build script of plugins that do not recurse. The host searches all of a plugin's memory for
//! what a call wrote, and Rust's usual stack of 1 MiB would be most of it.

fn main() {
    println!("cargo::rerun-if-changed=../small_stack.rs");
    if std::env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family.contains("wasm")) {
        println!("cargo::rustc-link-arg=-zstack-size=65536");
    }
}
