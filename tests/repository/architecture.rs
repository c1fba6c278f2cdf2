//! Modules import one way, in the order of the table in docs/architecture.md.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/host/src");

const PAGE: &str = include_str!("../../docs/architecture.md");

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then_some(path)),
    }
}

/// Each file's path within the source, its top module, and its code without comment lines.
fn sources() -> impl Iterator<Item = (PathBuf, String, String)> {
    files(SOURCE.into()).into_iter().map(|path| {
        let text = fs::read_to_string(&path).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let inside = path.strip_prefix(SOURCE).unwrap();
        let module = Path::new(inside.iter().next().unwrap()).file_stem().unwrap();
        (inside.into(), module.to_str().unwrap().into(), Vec::from_iter(code).join("\n"))
    })
}

fn captures<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|it| it.get(1).unwrap().as_str()).collect()
}

/// The first name of each path in `paths`, which is one path or a list of them in braces.
fn first_names(paths: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_divider = move |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    let list = paths.strip_prefix('{').and_then(|list| list.strip_suffix('}')).unwrap_or(paths);
    let first = |path| str::trim(path).split(|c: char| !c.is_alphanumeric() && c != '_').next();
    list.split(is_divider).filter_map(first).filter(|name| !name.is_empty()).collect()
}

struct Layout {
    /// Each module's row, counted from the top.
    groups: HashMap<String, usize>,
    /// Each module, with one that it imports.
    imports: BTreeSet<(String, String)>,
}

fn layout() -> Layout {
    let root = fs::read_to_string(format!("{SOURCE}/lib.rs")).unwrap();
    let mut groups = HashMap::new();
    let table = PAGE.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    let rows = captures(r"(?m)^\| (`[^|]*) \|", table);
    for module in captures(r"(?m)^(?:pub )?mod (\w+);", &root) {
        let row = rows.iter().position(|row| row.contains(&format!("`{module}`")));
        // The modules without a row stand below them all.
        let is_lowest = Path::new(SOURCE).join(module).with_extension("rs").exists()
            || table.contains(&format!("`{module}` stand below"));
        let row = row.or(is_lowest.then_some(rows.len()));
        groups
            .insert(module.to_owned(), row.unwrap_or_else(|| panic!("the table lacks `{module}`")));
    }
    let mut owners = HashMap::<&str, &str>::from_iter(groups.keys().map(|name| (&**name, &**name)));
    for export in captures(r"(?m)^pub(?:\(crate\))? use ([^;]+);", &root) {
        let (module, names) = export.split_once("::").unwrap();
        owners.extend(first_names(names).into_iter().map(|name| (name, module)));
    }

    let mut imports = BTreeSet::new();
    for (path, module, code) in sources().filter(|(_, module, _)| groups.contains_key(module)) {
        // A path through `super::` to the crate's root would escape this test.
        let to_root = "super::".repeat(path.iter().count() - usize::from(path.ends_with("mod.rs")));
        assert!(!code.contains(&format!("\nuse {to_root}")), "{path:?} must say `crate::`");
        let paths = captures(r"\bcrate::(\{[^;]*\}|\w+)", &code);
        let used = paths.into_iter().flat_map(first_names).filter_map(|name| owners.get(name));
        imports.extend(
            used.filter(|used| **used != module).map(|used| (module.clone(), (*used).into())),
        );
    }
    Layout { groups, imports }
}

#[test]
fn no_module_imports_from_a_group_above_its_own() {
    let Layout { groups, imports } = layout();
    let upward = imports.iter().filter(|(module, used)| groups[used] < groups[module]);
    assert_eq!(BTreeSet::from_iter(upward), BTreeSet::new());

    let has = |module: &str, used: &str| imports.contains(&(module.into(), used.into()));
    assert!(has("deployment", "sandbox") && has("session", "message"), "{imports:?}");
    assert!(!has("agent", "sandbox"));
}

/// The imports that are part of a circle, or that lead to one.
fn circles(mut imports: BTreeSet<(String, String)>) -> BTreeSet<(String, String)> {
    // An import of something that imports nothing is part of no circle.
    while let Some(last) =
        imports.iter().find(|(_, used)| !imports.iter().any(|(module, _)| module == used)).cloned()
    {
        imports.remove(&last);
    }
    imports
}

/// Each file or folder inside a module, with one beside it that it imports, whether by its name or
/// through what their `mod.rs` exports.
fn imports_between_siblings() -> BTreeSet<(String, String)> {
    let sources = HashMap::<_, _>::from_iter(sources().map(|(path, _, code)| (path, code)));
    let mut imports = BTreeSet::new();
    for (path, code) in &sources {
        let path = if path.ends_with("mod.rs") {
            path.parent().unwrap().into()
        } else {
            path.with_extension("")
        };
        let Some((folder, index)) =
            path.parent().and_then(|it| Some((it, sources.get(&it.join("mod.rs"))?)))
        else {
            continue;
        };
        let siblings = captures(r"(?m)^(?:pub )?mod (\w+);", index);
        let mut owners =
            HashMap::<&str, &str>::from_iter(siblings.iter().map(|name| (*name, *name)));
        for export in captures(r"(?m)^(?:pub(?:\(\w+\))? )?use ([^;]+);", index) {
            let (sibling, names) = export.split_once("::").unwrap();
            let names = first_names(names).into_iter().filter(|_| siblings.contains(&sibling));
            owners.extend(names.map(|name| (name, sibling)));
        }
        let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let used = captures(r"\bsuper::(\{[^;]*\}|\w+)", code).into_iter().flat_map(first_names);
        let used = used
            .filter_map(|name| Some(folder.join(owners.get(name)?)))
            .filter(|used| *used != path);
        imports.extend(used.map(|used| (path.display().to_string(), used.display().to_string())));
    }
    imports
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    assert_eq!(circles(layout().imports), BTreeSet::new());
}

#[test]
fn no_files_of_a_module_import_each_other_in_a_circle() {
    let mut imports = imports_between_siblings();
    assert_eq!(circles(imports.clone()), BTreeSet::new());

    imports.insert(("trace/record".into(), "trace/tracer".into()));
    assert!(circles(imports).contains(&("trace/tracer".into(), "trace/record".into())));
}

#[test]
fn only_the_sandbox_names_wasmtime() {
    let naming = sources().filter(|(.., code)| code.contains("wasmtime"));
    assert_eq!(BTreeSet::from_iter(naming.map(|(_, module, _)| module)), ["sandbox".into()].into());
}
