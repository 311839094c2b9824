//! The parts of `cargo metadata` that the command reads.

use crate::tool::cargo;
use serde::Deserialize;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Deserialize)]
pub struct Metadata {
    pub workspace_root: PathBuf,
    pub target_directory: PathBuf,
    pub packages: Vec<Package>,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// `None` for one with a path.
    pub source: Option<String>,
    pub manifest_path: PathBuf,
    pub dependencies: Vec<Dependency>,
    pub targets: Vec<Target>,
    pub features: std::collections::BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
    pub rename: Option<String>,
    /// `None` for a normal one.
    pub kind: Option<String>,
    pub features: Vec<String>,
    pub path: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: PathBuf,
    pub edition: String,
}

impl Metadata {
    /// For the members alone, which needs no lock file and no network.
    pub fn command(manifest: Option<&Path>) -> Command {
        let mut command = cargo("metadata --quiet --no-deps --format-version 1");
        manifest.inspect(|manifest| _ = command.arg("--manifest-path").arg(manifest));
        command
    }

    pub fn parse(json: &[u8]) -> Result<Self, String> {
        serde_json::from_slice(json)
            .map_err(|error| format!("cargo's metadata cannot be read: {error}"))
    }

    pub fn shared(&self) -> PathBuf {
        self.target_directory.join("profiled")
    }

    /// Several workspaces may have one target directory.
    pub fn home_in(&self, shared: &Path) -> PathBuf {
        let hash = rustc_hash::FxBuildHasher.hash_one(&self.workspace_root) as u32;
        shared.join(format!(
            "{}-{hash:08x}",
            self.workspace_root.file_name().unwrap_or_default().display()
        ))
    }
}

impl Package {
    pub fn folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }

    pub fn is_from_git(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.starts_with("git+"))
    }
}

impl Dependency {
    /// Its name in the manifest.
    pub fn key(&self) -> &str {
        self.rename.as_ref().unwrap_or(&self.name)
    }
}

impl Target {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|own| own == kind)
    }
}
