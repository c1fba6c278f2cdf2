//! The generated bindings: the host's functions, then one module for each exported interface.

wit_bindgen::generate!({
    path: "../../wit",
    inline: "package banister:sdk; world imports { import banister:plugin/host@0.1.0; }",
    generate_all,
});

macro_rules! exports {
    ($interface:ident, $world:literal, $export:literal, $path:literal) => {
        pub mod $interface {
            wit_bindgen::generate!({
                path: "../../wit",
                inline: $world,
                pub_export_macro: true,
                export_macro_name: $export,
                default_bindings_module: $path,
                with: { "banister:plugin/types@0.1.0": super::banister::plugin::types },
            });
            pub use exports::banister::plugin::$interface::*;
        }
    };
}

exports!(
    setup,
    "package banister:sdk; world setup-only { export banister:plugin/setup@0.1.0; }",
    "export_setup_interface",
    "banister_plugin::export::bindings::setup"
);

exports!(
    guardrail,
    "package banister:sdk; world guardrail-only { export banister:plugin/guardrail@0.1.0; }",
    "export_guardrail_interface",
    "banister_plugin::export::bindings::guardrail"
);

exports!(
    tools,
    "package banister:sdk; world tools-only { export banister:plugin/tools@0.1.0; }",
    "export_tools_interface",
    "banister_plugin::export::bindings::tools"
);

exports!(
    hooks,
    "package banister:sdk; world hooks-only { export banister:plugin/hooks@0.1.0; }",
    "export_hooks_interface",
    "banister_plugin::export::bindings::hooks"
);
