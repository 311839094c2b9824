//! The copy's manifests, in which every package has one and the same `profiled`: the command's own.

use super::mirror::Mirror;
use super::workspace::Workspace;
use crate::metadata::Package;
use crate::output::about;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use toml::{Table, Value};

const OURS: [&str; 2] = ["profiled", "profiled-macros"];

/// The name under which a package has `profiled`, or is to get it.
pub fn crate_name(package: &Package) -> &str {
    let own = package.dependencies.iter().find(|dependency| dependency.name == "profiled");
    own.map_or("profiled", |own| own.key())
}

impl Workspace {
    pub fn takes_attributes(&self, package: &Package) -> bool {
        self.annotated.contains(package.folder()) && !OURS.contains(&package.name.as_str())
    }
}

pub fn read(path: &Path) -> Result<Table, String> {
    std::fs::read_to_string(path).map_err(about(path))?.parse().map_err(about(path))
}

/// The table at these keys, which is made if it is missing.
fn table<'a>(top: &'a mut Table, keys: &[&str]) -> &'a mut Table {
    keys.iter().fold(top, |outer, key| {
        let inner = outer.entry(*key).or_insert(Table::new().into());
        inner.as_table_mut().expect("cargo has accepted the manifest")
    })
}

fn list<'a>(table: &'a mut Table, key: &str) -> &'a mut Vec<Value> {
    let list = table.entry(key).or_insert(Value::Array(Vec::new()));
    list.as_array_mut().expect("cargo has accepted the manifest")
}

fn tables(value: &mut Value) -> impl Iterator<Item = &mut Table> {
    value.as_table_mut().into_iter().flatten().filter_map(|(_, inner)| inner.as_table_mut())
}

/// Calls `visit` on each table of dependencies, with its key or, for a patch, `patch`.
fn each_list(manifest: &mut Table, visit: &mut dyn FnMut(&str, &mut Table)) {
    for (key, value) in manifest.iter_mut() {
        match (key.as_str(), value) {
            ("target", platforms) => {
                tables(platforms).for_each(|platform| each_list(platform, visit))
            }
            ("patch", sources) => tables(sources).for_each(|patches| visit(key, patches)),
            ("workspace", Value::Table(workspace)) => each_list(workspace, visit),
            (_, Value::Table(list)) if key.ends_with("dependencies") || key == "replace" => {
                visit(key, list)
            }
            _ => {}
        }
    }
}

fn package_of<'a>(key: &'a str, entry: &'a Value) -> &'a str {
    entry.get("package").and_then(Value::as_str).unwrap_or(key)
}

fn by_path(package: &str, folder: &Path) -> Table {
    [("package", package), ("path", &folder.to_string_lossy())]
        .map(|(key, value)| (key.to_owned(), value.into()))
        .into_iter()
        .collect()
}

/// Cargo's lints would quote our manifest and not the user's, and fault our dependency.
fn quieten(manifest: &mut Table) {
    let is_inherited = manifest.get("lints").is_some_and(|lints| lints.get("workspace").is_some());
    let own =
        (manifest.contains_key("package") && !is_inherited).then_some(&["lints", "cargo"][..]);
    let shared = manifest
        .get("workspace")
        .and_then(|workspace| workspace.get("lints"))
        .map(|_| &["workspace", "lints", "cargo"][..]);
    for keys in own.into_iter().chain(shared) {
        *table(manifest, keys) = toml::toml!(unused_dependencies = "allow");
    }
}

pub struct Editor<'a> {
    pub workspace: &'a Workspace,
    pub mirror: &'a Mirror,
    /// The folder of `profiled`.
    pub runtime: &'a Path,
}

impl Editor<'_> {
    /// The text of each, by the original's path.
    pub fn manifests(&self) -> Result<BTreeMap<PathBuf, String>, String> {
        let (workspace, root) = (self.workspace, self.workspace.root.join("Cargo.toml"));
        let packages =
            workspace.packages.iter().filter(|package| !OURS.contains(&package.name.as_str()));
        let mut paths: BTreeMap<&Path, Option<&Package>> = BTreeMap::from([(&*root, None)]);
        paths.extend(packages.map(|package| (&*package.manifest_path, Some(package))));
        let edit = |(path, package): (&Path, Option<&Package>)| {
            let mut manifest = read(path)?;
            self.redirect_absolute_paths(&mut manifest);
            if let Some(package) = package {
                self.add_dependency(&mut manifest, package);
                self.turn_on_hand_written(&mut manifest, package);
            }
            quieten(&mut manifest);
            if path == root {
                self.patch(&mut manifest);
            }
            Ok((path.to_owned(), manifest.to_string()))
        };
        paths.into_iter().map(edit).collect()
    }

    fn redirect_absolute_paths(&self, manifest: &mut Table) {
        each_list(manifest, &mut |_, list| {
            for path in list.iter_mut().filter_map(|(_, entry)| entry.get_mut("path")) {
                let folder = Path::new(path.as_str().unwrap_or_default());
                if self.workspace.packages.iter().any(|package| package.folder() == folder) {
                    *path = self.mirror.place(folder).to_string_lossy().as_ref().into();
                }
            }
        });
    }

    fn add_dependency(&self, manifest: &mut Table, package: &Package) {
        let own = || package.dependencies.iter().filter(|dependency| dependency.name == "profiled");
        let is_a_macro = package.targets.iter().any(|target| target.is("proc-macro"));
        let is_annotated = self.workspace.takes_attributes(package) && !is_a_macro;
        let key = crate_name(package);
        let mut was_optional = false;
        each_list(manifest, &mut |_, list| {
            was_optional |=
                list.remove(key).is_some_and(|old| old.get("optional") == Some(&true.into()));
        });
        let mut kinds: BTreeSet<Option<&str>> = own().map(|own| own.kind.as_deref()).collect();
        kinds.extend(is_annotated.then_some(None));
        // A macro's own tests and examples may be annotated.
        kinds.extend(
            (is_a_macro && self.workspace.takes_attributes(package)).then_some(Some("dev")),
        );
        for kind in kinds {
            let mut entry = by_path("profiled", self.runtime);
            let features = list(&mut entry, "features");
            features
                .extend(own().flat_map(|own| &own.features).map(|feature| feature.as_str().into()));
            if kind != Some("build") && (kind.is_some() || !is_a_macro) {
                features.extend(self.workspace.features.iter().map(|&feature| feature.into()));
            }
            let name = kind.map_or("dependencies".into(), |kind| format!("{kind}-dependencies"));
            table(manifest, &[&name]).insert(key.into(), entry.into());
        }
        if is_annotated {
            // The lock file may have an older rayon than ours. Cargo moves a locked version only if a
            // member needs what is not locked, so each names one of ours, for a platform that does not exist.
            table(manifest, &["target", "cfg(any())", "dependencies"])
                .entry("json-writer")
                .or_insert("*".into());
        }
        if was_optional {
            let features = table(manifest, &["features"]);
            features.extend(package.features.iter().map(|(name, enables)| {
                let kept = enables.iter().filter(|entry| **entry != format!("dep:{key}"));
                let plain =
                    kept.map(|entry| entry.replace(&format!("{key}?/"), &format!("{key}/")));
                (name.clone(), plain.collect::<Vec<_>>().into())
            }));
        }
    }

    /// An attribute that a person has written may stand in `cfg_attr(feature = "profile", …)`.
    fn turn_on_hand_written(&self, manifest: &mut Table, package: &Package) {
        if let Some(feature) = switch_of(package).filter(|&feature| feature != "default") {
            list(table(manifest, &["features"]), "default").push(feature.into());
        }
        let switch_for = |key: &str| {
            let folder =
                package.dependencies.iter().find(|each| each.key() == key)?.path.as_ref()?;
            switch_of(self.workspace.packages.iter().find(|each| each.folder() == folder)?)
        };
        each_list(manifest, &mut |kind, entries| {
            for (key, entry) in entries.iter_mut().filter(|_| kind == "dependencies") {
                if let Some((feature, entry)) = switch_for(key).zip(entry.as_table_mut()) {
                    list(entry, "features").push(feature.into());
                }
            }
        });
    }

    /// Puts our copies in the place of what would be fetched.
    fn patch(&self, manifest: &mut Table) {
        each_list(manifest, &mut |kind, list| {
            let is_shared = kind == "patch" || kind == "dependencies";
            let is_theirs = |key: &str, entry: &Value| {
                OURS.contains(&package_of(key, entry))
                    && entry.get("path").and_then(Value::as_str) != self.runtime.to_str()
            };
            list.retain(|key, entry| !(is_shared && is_theirs(key, entry)));
        });
        let fetched = self.workspace.packages.iter().filter_map(|package| {
            Some((&*package.name, package.source.clone()?, self.mirror.place(package.folder())))
        });
        let runtimes = self
            .sources_that_libraries_use()
            .into_iter()
            .map(|source| ("profiled", source, self.runtime.to_owned()));
        for (number, (name, source, folder)) in fetched.chain(runtimes).enumerate() {
            let mut is_patched = false;
            each_list(manifest, &mut |kind, patches| {
                for (key, entry) in patches.iter_mut().filter(|_| kind == "patch") {
                    if package_of(key, entry) == name && entry.get("git").is_some() {
                        (*entry, is_patched) = (by_path(name, &folder).into(), true);
                    }
                }
            });
            if !is_patched {
                table(manifest, &["patch", patch_key(&source)])
                    .insert(format!("{name}-{number}"), by_path(name, &folder).into());
            }
        }
    }

    /// Where the fetched libraries that come with annotations get `profiled` from.
    fn sources_that_libraries_use(&self) -> Vec<String> {
        let lock = std::fs::read_to_string(self.workspace.lock_file()).ok();
        let lock: Table = lock
            .filter(|text| text.contains("\"profiled\""))
            .and_then(|text| text.parse().ok())
            .unwrap_or_default();
        let packages = lock.get("package").and_then(Value::as_array).into_iter().flatten();
        let fetched =
            packages.filter_map(|package| Some((package, package.get("source")?.as_str()?)));
        let is_us = |name: &Value| {
            name.as_str().and_then(|name| name.split(' ').next()) == Some("profiled")
        };
        let uses_us = |package: &Value| {
            package
                .get("dependencies")
                .and_then(Value::as_array)
                .is_some_and(|names| names.iter().any(is_us))
        };
        let is_needed = fetched.clone().any(|(package, _)| uses_us(package));
        let copies =
            fetched.filter(|(package, _)| is_needed && package.get("name").is_some_and(is_us));
        copies.map(|(_, source)| source.to_owned()).collect()
    }
}

/// The package's own feature for profiling: the one that does least beside that.
fn switch_of(package: &Package) -> Option<&str> {
    let key = crate_name(package);
    let turns_on = |entry: &String| entry.replace('?', "") == format!("{key}/profile");
    let switches = package.features.iter().filter(|(_, enables)| enables.iter().any(turns_on));
    switches.min_by_key(|(_, enables)| enables.len()).map(|(name, _)| name.as_str())
}

/// `git+https://host/name?tag=1#commit` → `https://host/name`
fn patch_key(source: &str) -> &str {
    let url = source.trim_start_matches("registry+").trim_start_matches("git+");
    match url.split(['?', '#']).next().unwrap_or(url) {
        "https://github.com/rust-lang/crates.io-index" => "crates-io",
        other => other,
    }
}
