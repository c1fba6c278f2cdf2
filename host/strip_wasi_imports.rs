//! Removes the WASI imports from a bundled plugin that does no I/O.
//!
//! Rust's standard library imports parts of WASI to print panics. Those imports would be linked
//! again for every call, through two more core instances.

use std::borrow::Cow;

use anyhow::{Context, Result};
use wasm_encoder::{CodeSection, Function, FunctionSection, MemArg, Module, RawSection};
use wasmparser::{Import, Parser, Payload, TypeRef};
use wit_component::{ComponentEncoder, StringEncoding};

/// What the standard library imports whether or not a plugin uses it.
const INCIDENTAL: [&str; 4] =
    ["wasi:cli/", "wasi:io/", "wasi:clocks/", "wasi:random/insecure-seed@"];
/// Imports whose stubs return instead of trapping: a hash table asks for a seed, and an error reads
/// `RUST_BACKTRACE`.
const ANSWERED: [&str; 2] = ["insecure-seed", "get-environment"];
/// An empty list: an aligned address and a length of zero. Also serves as the hash seed.
const EMPTY_LIST: i64 = 4;

/// Returns the guardrail `component` with no imports, or unchanged if it needs any.
pub fn stripped(component: &[u8]) -> Result<Cow<'_, [u8]>> {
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
    let (mut stripped, mut functions, mut code) =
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
                stripped.section(&functions);
            }
            Payload::CodeSectionStart { .. } => {}
            Payload::CodeSectionEntry(body) => {
                if code.raw(body.as_bytes()).len() == functions.len() {
                    stripped.section(&code);
                }
            }
            other => {
                if let Some((id, range)) = other.as_section() {
                    stripped.section(&RawSection { id, data: &module[range] });
                }
            }
        }
    }
    Ok(Some(stripped.finish()))
}

fn stub(Import { module, name, ty }: Import) -> Option<(u32, Function)> {
    let TypeRef::Func(signature) = ty else { return None };
    let mut body = Function::new([]);
    if ANSWERED.contains(&name) {
        // The stub's only parameter is the address for its result.
        let place = MemArg { offset: 0, align: 2, memory_index: 0 };
        body.instructions().local_get(0).i64_const(EMPTY_LIST).i64_store(place);
    } else {
        body.instructions().unreachable();
    }
    body.instructions().end();
    INCIDENTAL.iter().any(|prefix| module.starts_with(prefix)).then_some((signature, body))
}
