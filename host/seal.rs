//! Takes the imports out of a bundled plugin that only computes.
//!
//! Rust's standard library imports some forty functions of WASI, to print a panic with. Linking them
//! is half of what a fresh instance costs.

use std::borrow::Cow;

use anyhow::{Context, Result};
use wasm_encoder::{CodeSection, Function, FunctionSection, Module, RawSection};
use wasmparser::{Import, Parser, Payload, TypeRef};
use wit_component::{ComponentEncoder, StringEncoding};

/// What the standard library imports whether or not a plugin uses it.
const INCIDENTAL: [&str; 4] = ["wasi:cli/", "wasi:io/", "wasi:clocks/", HASH_SEED];
/// Hash tables work with any seed, so this one returns. The others trap.
const HASH_SEED: &str = "wasi:random/insecure-seed@";

/// The guardrail `component` with no imports, or as it is if it needs any.
pub fn sealed(component: &[u8]) -> Result<Cow<'_, [u8]>> {
    let main = Parser::new(0).parse_all(component).find_map(|payload| match payload {
        Ok(Payload::ModuleSection { unchecked_range, .. }) => component.get(unchecked_range),
        _ => None,
    });
    let Some(mut module) = with_stubs(main.context("a component has no module")?)? else {
        return Ok(component.into());
    };
    let mut resolve = wit_parser::Resolve::new();
    let (package, _) = resolve.push_dir("wit")?;
    let world = resolve.select_world(&[package], Some("guardrail-plugin"))?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    Ok(ComponentEncoder::default().module(&module)?.validate(true).encode()?.into())
}

/// Imported functions are numbered before a module's own, so stubs at the front renumber nothing.
fn with_stubs(module: &[u8]) -> Result<Option<Vec<u8>>> {
    let (mut sealed, mut functions, mut code) =
        (Module::new(), FunctionSection::new(), CodeSection::new());
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let Some((signature, body)) = stub(import?) else { return Ok(None) };
                    functions.function(signature);
                    code.function(&body);
                }
            }
            Payload::FunctionSection(signatures) => {
                for signature in signatures {
                    functions.function(signature?);
                }
                sealed.section(&functions);
            }
            Payload::CodeSectionStart { .. } => {}
            Payload::CodeSectionEntry(body) => {
                if code.raw(body.as_bytes()).len() == functions.len() {
                    sealed.section(&code);
                }
            }
            other => {
                if let Some((id, range)) = other.as_section() {
                    sealed.section(&RawSection { id, data: &module[range] });
                }
            }
        }
    }
    Ok(Some(sealed.finish()))
}

fn stub(Import { module, ty, .. }: Import) -> Option<(u32, Function)> {
    let TypeRef::Func(signature) = ty else { return None };
    let mut body = Function::new([]);
    if !module.starts_with(HASH_SEED) {
        body.instructions().unreachable();
    }
    body.instructions().end();
    INCIDENTAL.iter().any(|prefix| module.starts_with(prefix)).then_some((signature, body))
}
