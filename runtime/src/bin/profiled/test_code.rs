//! Tells test code from the rest.

use std::path::{Path, PathBuf};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Item, Lit, Meta, Token};

/// `#[test]`, `#[tokio::test]`, `#[rstest]`, `#[bench]`, and a `cfg` that holds only in tests.
pub fn is_test(attribute: &Attribute) -> bool {
    let name = attribute
        .path()
        .segments
        .last()
        .map(|segment| segment.ident.to_string())
        .unwrap_or_default();
    match name.as_str() {
        "cfg" => needs_test(&attribute.meta),
        name => name == "bench" || name.ends_with("test") || name.starts_with("test_"),
    }
}

fn needs_test(condition: &Meta) -> bool {
    let Meta::List(list) = condition else { return condition.path().is_ident("test") };
    let parts =
        list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).unwrap_or_default();
    match list.path.get_ident().map(ToString::to_string).as_deref() {
        Some("cfg" | "all") => parts.iter().any(needs_test),
        Some("any") => !parts.is_empty() && parts.iter().all(needs_test),
        _ => false,
    }
}

/// A package's integration tests, benchmarks and build script.
pub fn is_beside_the_program(path: &Path) -> bool {
    let is_special = |name: &std::ffi::OsStr| {
        ["tests", "benches", "build.rs"].iter().any(|special| name == *special)
    };
    let package = path.ancestors().skip(1).find(|directory| directory.join("Cargo.toml").is_file());
    package
        .and_then(|package| path.strip_prefix(package).ok()?.iter().next())
        .is_some_and(is_special)
}

/// The files that could declare the module in `path`, or one above it.
pub fn possible_parents(path: &Path) -> impl Iterator<Item = PathBuf> {
    let directories =
        path.ancestors().skip(1).take_while(|directory| !directory.join("Cargo.toml").is_file());
    directories.flat_map(|directory| {
        ["mod.rs", "lib.rs", "main.rs"]
            .map(|name| directory.join(name))
            .into_iter()
            .chain([directory.with_extension("rs")])
    })
}

/// The files and directories of the modules that `file` declares for tests only.
pub fn test_modules(path: &Path, file: &syn::File) -> Vec<PathBuf> {
    let here = path.parent().unwrap_or(path);
    let is_root =
        path.file_stem().is_some_and(|stem| stem == "mod" || stem == "lib" || stem == "main");
    let mut found = Vec::new();
    let below = if is_root { here.to_owned() } else { path.with_extension("") };
    collect(&file.items, [here, &below], file.attrs.iter().any(is_test), &mut found);
    found
}

/// `#[path]` counts from the first directory, and a module's name from the second.
fn collect(
    items: &[Item],
    [for_paths, for_names]: [&Path; 2],
    in_test: bool,
    found: &mut Vec<PathBuf>,
) {
    for item in items {
        let Item::Mod(module) = item else { continue };
        let in_test = in_test || module.attrs.iter().any(is_test);
        let directory = for_names.join(module.ident.to_string().trim_start_matches("r#"));
        match (&module.content, explicit_path(&module.attrs)) {
            (Some((_, inner)), _) => collect(inner, [&directory; 2], in_test, found),
            (None, Some(file)) if in_test => found.extend(for_paths.join(file).canonicalize()),
            (None, None) if in_test => found.extend([directory.with_extension("rs"), directory]),
            (None, _) => {}
        }
    }
}

fn explicit_path(attributes: &[Attribute]) -> Option<String> {
    let attribute = attributes.iter().find(|attribute| attribute.path().is_ident("path"))?;
    match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(path), .. }) => Some(path.value()),
        _ => None,
    }
}
