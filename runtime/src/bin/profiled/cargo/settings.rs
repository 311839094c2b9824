//! The parts of cargo's settings that `cargo_config2` does not give: `[patch]`, and those of `--config`.

use super::arguments::Arguments;
use super::manifests::read;
use super::mirror::Mirror;
use super::workspace::Workspace;
use crate::source::modules::tidy;
use crate::tool::config;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// Each with the folder that its paths count from.
fn of_file(file: &Path) -> Option<(PathBuf, Table)> {
    Some((std::path::absolute(file).ok()?.ancestors().nth(2)?.to_owned(), read(file).ok()?))
}

fn of_options(arguments: &Arguments) -> impl Iterator<Item = (PathBuf, Table)> {
    let inline = |text: &str| Some((std::env::current_dir().ok()?, text.parse().ok()?));
    arguments
        .values("config")
        .filter_map(move |value| of_file(Path::new(value)).or_else(|| inline(value)))
}

fn entries(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_table).into_iter().flatten()
}

/// The options that lead the patches with a path to the mirror.
pub fn patches(arguments: &Arguments, workspace: &Workspace, mirror: &Mirror) -> Vec<String> {
    let here = std::env::current_dir().unwrap_or_default();
    let files = cargo_config2::Walk::new(&here).filter_map(|file| of_file(&file));
    let mut options = Vec::new();
    for (base, settings) in files.chain(of_options(arguments)) {
        for (source, patches) in entries(settings.get("patch")) {
            for (name, patch) in entries(Some(patches)) {
                let folder =
                    tidy(&base.join(patch.get("path").and_then(Value::as_str).unwrap_or("/")));
                if workspace.packages.iter().any(|package| package.folder() == folder) {
                    options.push(config(
                        &format!("patch.{source:?}.{name:?}.path"),
                        &mirror.place(&folder),
                    ));
                }
            }
        }
    }
    options
}

/// A runner that `--config` gives, and the option that puts `ours` in its place.
pub fn runner(arguments: &Arguments, triple: &str, ours: &str) -> Option<(Vec<OsString>, String)> {
    let of =
        |(_, settings): (_, Table)| settings.get("target")?.get(triple)?.get("runner").cloned();
    // Cargo merges only values of one type.
    let (words, ours): (Vec<OsString>, Value) = match of_options(arguments).filter_map(of).last()? {
        Value::Array(words) => {
            (words.iter().filter_map(Value::as_str).map(Into::into).collect(), vec![ours].into())
        }
        other => (other.as_str()?.split_whitespace().map(Into::into).collect(), ours.into()),
    };
    Some((words, format!("--config=target.{triple:?}.runner={ours}")))
}
