//! Tells test code from the rest.

use super::looks::last_name;
use std::path::{Path, PathBuf};
use syn::punctuated::Punctuated;
use syn::{Meta, Token};

/// `#[test]`, `#[tokio::test]`, `#[rstest]` or `#[bench]`.
pub fn marks_a_test(attribute: &Meta) -> bool {
    let name = last_name(attribute.path());
    name == "bench" || name.ends_with("test") || name.starts_with("test_")
}

/// One of those, or a `cfg` that holds only in tests.
pub fn is_test(attribute: &Meta) -> bool {
    marks_a_test(attribute) || (attribute.path().is_ident("cfg") && needs_test(attribute))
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
