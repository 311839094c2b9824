//! A workspace that takes all packages from a `vendor` folder lacks those that the profiler needs.

use super::mirror::remove;
use super::workspace::Workspace;
use crate::output::about;
use crate::tool::{cargo, config, output};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The option that gives cargo a folder with both, if crates.io is replaced by a folder.
pub fn option(
    settings: &cargo_config2::Config,
    workspace: &Workspace,
    runtime: &Path,
) -> Result<Option<String>, String> {
    let replacement = |name: &&String| settings.source.get(*name)?.replace_with.as_ref();
    let first = settings.source.get("crates-io").and_then(|source| source.replace_with.as_ref());
    let last = std::iter::successors(first, replacement).take(settings.source.len()).last();
    let Some((name, theirs)) =
        last.and_then(|name| Some((name, settings.source.get(name)?.directory.as_ref()?)))
    else {
        return Ok(None);
    };
    let theirs = settings.current_dir().join(theirs);
    let (ours, both) = (fetch(runtime, &workspace.features)?, workspace.home.join("vendor"));
    let packages = |folder: &Path| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).collect::<Vec<_>>()
    };
    remove(&both).and_then(|()| std::fs::create_dir(&both)).map_err(about(&both))?;
    let mut seen = BTreeSet::new();
    for package in [packages(&theirs), packages(&ours)].concat() {
        if let Some(name) = name_and_version(&package).filter(|name| seen.insert(name.clone())) {
            std::os::unix::fs::symlink(&package, both.join(name)).map_err(about(&both))?;
        }
    }
    Ok(Some(config(&format!("source.{}.directory", toml::Value::from(name.as_str())), &both)))
}

fn name_and_version(package: &Path) -> Option<String> {
    let manifest = super::manifests::read(&package.join("Cargo.toml")).ok()?;
    let field = |key| manifest.get("package")?.get(key)?.as_str();
    Some(format!("{}-{}", field("name")?, field("version")?))
}

/// Vendors the profiler's dependencies, once.
fn fetch(runtime: &Path, features: &[&str]) -> Result<PathBuf, String> {
    let home = runtime.with_file_name(features.join("-"));
    let (manifest, draft, folder) =
        (home.join("Cargo.toml"), home.join("draft"), home.join("vendor"));
    if !folder.exists() {
        let path = toml::Value::from(runtime.to_string_lossy().as_ref());
        let text = format!(
            "package = {{ name = 'needs', edition = '2024' }}\nlib.path = 'lib.rs'\nworkspace = {{}}\n\
             dependencies.profiled = {{ path = {path}, features = {features:?} }}"
        );
        profiled::atomic_file::write(&manifest, &text).map_err(about(&manifest))?;
        // From the top directory, cargo does not see the workspace's settings.
        let mut vendor =
            cargo("vendor --quiet --respect-source-config --versioned-dirs --manifest-path");
        output(vendor.args([&manifest, &draft]).current_dir("/")).map_err(|said| {
            let cause = said.lines().next().unwrap_or_default();
            format!("this workspace's packages are vendored, and the profiler's own have to be fetched once, which failed: {cause}")
        })?;
        std::fs::rename(&draft, &folder).map_err(about(&folder))?;
    }
    Ok(folder)
}
