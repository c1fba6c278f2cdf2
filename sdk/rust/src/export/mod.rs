//! What the `export_*` macros expand to: adapters from the SDK's traits to the generated bindings.

pub mod bindings;
mod guardrail;
mod hooks;
mod tools;

use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;

use crate::{Error, Result, anyhow};

/// Stands for the plugin `P` in the generated exports.
pub struct Exported<P>(PhantomData<P>);

thread_local! {
    static PLUGIN: Cell<Option<&'static dyn Any>> = const { Cell::new(None) };
}

pub fn init<C: DeserializeOwned, P: 'static>(
    config: &str,
    new: fn(C) -> Result<P>,
) -> Result<(), String> {
    let plugin = parse(config).and_then(new).map_err(message)?;
    PLUGIN.set(Some(Box::leak(Box::new(plugin))));
    Ok(())
}

fn installed<P>() -> &'static P {
    PLUGIN.get().and_then(<dyn Any>::downcast_ref).expect("the host calls `init` first")
}

fn message(error: Error) -> String {
    format!("{error:#}")
}

pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    // Through a `Value`, or errors would cite lines of JSON that nobody typed.
    let value: serde_json::Value = serde_json::from_str(json)?;
    serde_path_to_error::deserialize(value).map_err(|error| anyhow!("{error}"))
}

/// A schema without references or titles, which small models and strict servers handle best.
pub fn schema_of<T: JsonSchema>() -> String {
    let settings = SchemaSettings::default().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value().to_string()
}

#[doc(hidden)]
#[macro_export]
macro_rules! export_plugin {
    ($plugin:ty: $kind:ident, $interface:ident::$export:ident) => {
        const _: () = {
            use $crate::export::bindings::{setup, $interface};

            struct PluginSetup;

            impl setup::Guest for PluginSetup {
                fn describe() -> setup::Manifest {
                    let schema = $crate::export::schema_of::<<$plugin as $crate::$kind>::Config>();
                    setup::Manifest {
                        version: env!("CARGO_PKG_VERSION").into(),
                        description: env!("CARGO_PKG_DESCRIPTION").into(),
                        config_schema: Some(schema),
                        needs: <$plugin as $crate::$kind>::NEEDS
                            .iter()
                            .map(|&need| need.into())
                            .collect(),
                    }
                }

                fn init(config: String) -> ::core::result::Result<(), String> {
                    $crate::export::init(&config, <$plugin as $crate::$kind>::new)
                }
            }

            type PluginExports = $crate::export::Exported<$plugin>;
            setup::export_setup_interface!(PluginSetup);
            $interface::$export!(PluginExports);
        };
    };
}

/// Makes a [`Guardrail`](crate::Guardrail) this crate's plugin.
#[macro_export]
macro_rules! export_guardrail {
    ($plugin:ty) => {
        $crate::export_plugin!($plugin: Guardrail, guardrail::export_guardrail_interface);
    };
}

/// Makes a [`Tools`](crate::Tools) this crate's plugin.
#[macro_export]
macro_rules! export_tools {
    ($plugin:ty) => {
        $crate::export_plugin!($plugin: Tools, tools::export_tools_interface);
    };
}

/// Makes a [`Hooks`](crate::Hooks) this crate's plugin.
#[macro_export]
macro_rules! export_hooks {
    ($plugin:ty) => {
        $crate::export_plugin!($plugin: Hooks, hooks::export_hooks_interface);
    };
}
