//! The host's side of `wit/plugin.wit`.

wasmtime::component::bindgen!({
    path: "wit",
    inline: "package banister:host;
        world any-plugin {
            include banister:plugin/guardrail-plugin@0.1.0;
            include banister:plugin/tool-plugin@0.1.0;
            include banister:plugin/hook-plugin@0.1.0;
        }",
    imports: { "banister:plugin/host.run-agent": async | trappable, default: trappable },
    exports: { default: async },
    ownership: Borrowing { duplicate_if_necessary: false },
    with: { "banister:plugin/host.span": crate::trace::Span },
});

pub use self::banister::plugin::host;
pub use self::exports::banister::plugin::{guardrail, hooks, setup, tools};

pub const PACKAGE: &str = "banister:plugin";
pub const VERSION: &str = "0.1.0";
/// The WASI version that wasmtime-wasi defines. Under any other version, our overrides would be
/// added beside its functions instead of replacing them.
pub const WASI_VERSION: &str = "0.2.12";
