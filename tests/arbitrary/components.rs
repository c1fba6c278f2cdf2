//! A component's own bytes.

use std::time::Duration;

use banister::block_on;
use banister::sandbox::{Limits, LoadError, Plugin, PluginSpec, Sandbox, SandboxOptions};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::arbitrary::{damaged, endings};
use crate::support::{TextChecks, guests};

/// Small enough that damage falls on every part of it, the manifest in its memory too.
const SMALLEST_PLUGIN: &str = r#"(component
    (core module
        (memory (export "memory") 1)
        (data (i32.const 0) "\40\00\00\00\03\00\00\00\43\00\00\00\02\00\00\00\00\00\00\00")
        (data (i32.const 64) "1.0hi")
        (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 256)
        (func (export "describe") (result i32) i32.const 0)
        (func (export "init") (param i32 i32) (result i32) i32.const 128))
    (core instance (instantiate 0))
    (alias core export 0 "memory" (core memory))
    (type (record (field "version" string) (field "description" string)
        (field "config-schema" (option string)) (field "needs" (list string))))
    (func (result 2) (canon lift (core func 0 "describe") (memory 0)))
    (func (param "config" string) (result (result (error string)))
        (canon lift (core func 0 "init") (memory 0) (realloc (core func 0 "realloc"))))
    (instance (export "manifest" (type 2)) (export "describe" (func 0)) (export "init" (func 1)))
    (export "banister:plugin/setup@0.1.0" (instance 0)))"#;

fn load(sandbox: &Sandbox, wasm: Vec<u8>) -> Result<Plugin, LoadError> {
    let limits = Limits { timeout: Some(Duration::from_secs(2)), ..Limits::default() };
    let loaded = block_on(sandbox.load(PluginSpec { limits, ..PluginSpec::new("damaged", wasm) }));
    // A panic in the compiler's task comes back as an error that says so.
    if let Err(error) = &loaded {
        error.to_string().lacks("panicked");
    }
    loaded
}

#[test]
fn a_damaged_component_is_refused_or_runs_in_the_sandbox() {
    // Without a cache, which would keep every variant.
    let sandbox =
        Sandbox::with_options(SandboxOptions { cache_dir: None, observer: None }).unwrap();
    let sound = wat::parse_str(SMALLEST_PLUGIN).unwrap();
    assert_eq!(load(&sandbox, sound.clone()).unwrap().manifest().description, "hi");

    let seen = endings(1000, damaged(sound), |wasm| match load(&sandbox, wasm) {
        Ok(_) => "loaded",
        Err(LoadError::NotAPlugin(_)) => "not a plugin",
        Err(_) => "does not start",
    });
    assert_eq!(seen, ["does not start", "loaded", "not a plugin"]);
}

#[test]
fn a_component_that_is_cut_short_is_not_a_plugin() {
    let wasm = guests::wasm("parrot");
    let seen = endings(40, any::<Index>(), |end| {
        match load(guests::sandbox(), wasm[..end.index(wasm.len())].into()) {
            Err(LoadError::NotAPlugin(_)) => "not a plugin",
            _ => "taken for one",
        }
    });
    assert_eq!(seen, ["not a plugin"]);
}
