//! Keeps the source readable from top to bottom: no files use each other in a circle, and each of
//! the runtime's folders uses only those that `lib.rs` lists after it.

mod imports;

use crate::root;
use anyhow::{Result, ensure};
use imports::{File, Module};
use std::collections::{BTreeMap, BTreeSet};
use walkdir::WalkDir;

/// These only add views of plain data, so their methods may stand by topic.
const MAY_EXTEND_TYPES: [&str; 2] = ["profile", "report"];

fn name(module: &[String]) -> String {
    if module.is_empty() { "the crate's root".into() } else { module.join("::") }
}

/// A circle that can be reached from the end of `trail`.
fn find_circle<'a>(
    files: &'a BTreeMap<Module, File>,
    trail: &mut Vec<&'a Module>,
    cleared: &mut BTreeSet<&'a Module>,
) -> Option<String> {
    let last = *trail.last()?;
    for used in &files[last].uses {
        if let Some(start) = trail.iter().position(|&module| module == used) {
            let names: Vec<String> =
                trail[start..].iter().chain([&used]).map(|module| name(module)).collect();
            return Some(format!("these files use each other in a circle: {}", names.join(" → ")));
        }
        if !cleared.contains(used) {
            trail.push(used);
            if let Some(circle) = find_circle(files, trail, cleared) {
                return Some(circle);
            }
            trail.pop();
        }
    }
    cleared.insert(last);
    None
}

fn faults(texts: &BTreeMap<Module, String>, has_layers: bool) -> Result<Vec<String>> {
    let (files, mut cleared) = (imports::read(texts)?, BTreeSet::new());
    let circle =
        files.keys().find_map(|module| find_circle(&files, &mut vec![module], &mut cleared));
    let mut faults = Vec::from_iter(circle);
    let layer = |module: &Module| {
        files[&Module::new()].submodules.iter().position(|name| module.first() == Some(name))
    };
    for (module, file) in files.iter().filter(|_| has_layers) {
        for used in file.uses.iter().filter(|used| layer(used) < layer(module)) {
            faults.push(format!("{} uses {}, which stands above it", name(module), name(used)));
        }
        // Callers of such a method would use this file without naming it.
        for extended in
            file.extends.iter().filter(|_| !MAY_EXTEND_TYPES.contains(&module[0].as_str()))
        {
            faults.push(format!(
                "{} adds methods to {extended}, which is declared elsewhere",
                name(module)
            ));
        }
    }
    Ok(faults)
}

/// A crate has the files `on` and `off`, of which `state` stands in for the module `alias`.
fn texts(directory: &str, alias: &str, state: &str) -> Result<BTreeMap<Module, String>> {
    let (directory, mut texts) = (root().join(directory), BTreeMap::new());
    for entry in WalkDir::new(&directory) {
        let path = entry?.into_path();
        let stem = path.strip_prefix(&directory)?.with_extension("");
        let mut module: Module =
            stem.iter().map(|name| name.to_string_lossy().into_owned()).collect();
        module.pop_if(|last| ["mod", "lib", "main"].contains(&last.as_str()));
        module
            .first_mut()
            .filter(|first| *first == state)
            .into_iter()
            .for_each(|first| *first = alias.into());
        let is_left_out =
            module.first().is_some_and(|first| ["bin", "on", "off"].contains(&first.as_str()));
        if path.extension().is_some_and(|ending| ending == "rs") && !is_left_out {
            texts.insert(module, std::fs::read_to_string(path)?);
        }
    }
    Ok(texts)
}

pub fn check() -> Result<()> {
    let crates = [
        ("runtime/src", "backend", true),
        ("runtime/src/bin/profiled", "", false),
        ("macros/src", "expand", false),
    ];
    let mut all = BTreeSet::new();
    for (directory, alias, has_layers) in crates {
        for state in ["on", "off"] {
            let found = faults(&texts(directory, alias, state)?, has_layers)?;
            all.extend(found.into_iter().map(|fault| format!("\n{directory}: {fault}")));
        }
    }
    ensure!(all.is_empty(), all.into_iter().collect::<String>());
    Ok(())
}

#[cfg(test)]
mod tests {
    fn faults_with(path: &str, text: &str) -> String {
        let sound = [
            ("", "mod high; mod low; pub use high::run;"),
            ("high", "mod a; mod b; pub use a::run;"),
            ("high::a", "use super::b::help; pub fn run() {}"),
            (
                "high::b",
                "use crate::low::Cell; pub(super) fn help() {} mod tests { use super::*; }",
            ),
            ("low", "pub struct Cell; impl Cell {}"),
        ];
        let module = |path: &str| path.split_terminator("::").map(str::to_owned).collect();
        let texts = sound
            .into_iter()
            .chain([(path, text)])
            .map(|(path, text)| (module(path), text.to_owned()));
        super::faults(&texts.collect(), true).unwrap().join("\n")
    }

    #[test]
    fn circles_are_found_however_they_are_written() {
        assert_eq!(faults_with("high::b", "use crate::low;"), "");
        for text in [
            "use super::a::run;",
            "use super::{a::{self as first}};",
            "use super::run;",
            "use super::*;",
            "fn help() { crate::high::a::run() }",
            "fn help() { assert!(x && super::a::run()) }",
            "mod tests { use super::super::a; }",
        ] {
            assert!(faults_with("high::b", text).contains("circle"), "{text}");
        }
    }

    #[test]
    fn a_folder_may_not_use_one_above_it_or_add_to_its_types() {
        assert!(faults_with("low::c", "use crate::high::b::help;").contains("stands above it"));
        assert!(
            faults_with("high::b", "use crate::low::Cell; impl Cell {}").contains("adds methods")
        );
    }
}
