//! The source of the two crates that a profiled program links. The command carries it, and so needs
//! neither a checkout nor a registry that has them.

use crate::output::about;
use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// `runtime/…` and `macros/…`, and the workspace's `Cargo.toml` if they inherit from one.
const FILES: &[(&str, &[u8])] = profiled_macros::sources!();
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn home_in(parent: &Path) -> PathBuf {
    parent.join(format!("runtime-{:08x}", rustc_hash::FxBuildHasher.hash_one(FILES) as u32))
}

/// Writes them under `parent`, unless they are there. Gives the folder of `profiled`.
pub fn unpack(parent: &Path) -> Result<PathBuf, String> {
    let home = home_in(parent);
    if !home.exists() {
        let draft = home.with_extension(format!("{}.part", std::process::id()));
        // The workspace's own manifest, if there is one, replaces this.
        for &(name, bytes) in [("Cargo.toml", &b"[workspace]"[..])].iter().chain(FILES) {
            let (path, manifest) =
                (draft.join(name), name.ends_with("Cargo.toml").then(|| standing_alone(bytes)));
            fs::create_dir_all(path.parent().unwrap_or(&path)).map_err(about(&path))?;
            fs::write(&path, manifest.as_ref().map_or(bytes, String::as_bytes))
                .map_err(about(&path))?;
        }
        // Another command may have been quicker.
        fs::rename(&draft, &home).or_else(|_| fs::remove_dir_all(&draft)).map_err(about(&home))?;
    }
    Ok(home.join("runtime"))
}

/// Without what refers to the rest of the repository.
fn standing_alone(manifest: &[u8]) -> String {
    let mut manifest: Table = toml::from_slice(manifest).expect("cargo has read it");
    manifest.retain(|key, _| !["bin", "dev-dependencies", "profile"].contains(&key));
    if let Some(Value::Table(workspace)) = manifest.get_mut("workspace") {
        workspace.insert("members".into(), vec!["macros", "runtime"].into());
    }
    if let Some(Value::Table(package)) = manifest.get_mut("package") {
        package.retain(|key, _| !["readme", "default-run"].contains(&key));
        // A lock file cannot hold two packages of one name and version, and a workspace may have ours.
        package.insert("version".into(), format!("{VERSION}+command").into());
    }
    let macros = manifest.get_mut("dependencies").and_then(|all| all.get_mut("profiled-macros"));
    if let Some(Value::Table(macros)) = macros {
        macros.insert("path".into(), "../macros".into());
    }
    manifest.to_string()
}

/// The value of a dependency on `profiled` that is to last: where the command has come from, or if
/// that is gone, a copy in cargo's home.
pub fn origin(is_dry: bool) -> Result<String, String> {
    let quoted = |text: &str| Value::from(text).to_string();
    let by_path = |path: &Path| format!("{{ path = {} }}", quoted(&path.to_string_lossy()));
    let (source, checkout) =
        (installed_from().unwrap_or_default(), Path::new(env!("CARGO_MANIFEST_DIR")));
    if let Some((url, commit)) = source.strip_prefix("git+").and_then(|url| url.rsplit_once('#')) {
        let url = url.split_once('?').map_or(url, |(url, _)| url);
        return Ok(format!("{{ git = {}, rev = {} }}", quoted(url), quoted(commit)));
    }
    if source.ends_with("crates.io-index") {
        return Ok(quoted(VERSION));
    }
    if checkout.with_file_name("macros").is_dir() {
        return Ok(by_path(checkout));
    }
    let home = cargo_config2::Config::load()
        .ok()
        .and_then(|settings| Some(settings.cargo_home()?.to_owned()));
    let parent = home.ok_or("cargo has no home directory")?.join("profiled");
    Ok(by_path(&if is_dry { home_in(&parent).join("runtime") } else { unpack(&parent)? }))
}

/// `cargo install` lists `"profiled 0.1.0 (SOURCE)"` above the folder of the programs.
fn installed_from() -> Option<String> {
    let list = std::env::current_exe().ok()?.parent()?.with_file_name(".crates.toml");
    let list: Table = fs::read_to_string(list).ok()?.parse().ok()?;
    let entry = list.get("v1")?.as_table()?.keys().find(|key| key.starts_with("profiled "))?;
    Some(entry.split_once('(')?.1.strip_suffix(')')?.to_owned())
}
