//! Finds CUPTI. It comes with the toolkit and not with the driver, and is often off the loader's path.

use libloading::Library;
use std::env::{split_paths, var_os};
use std::path::{Path, PathBuf};

/// The major versions of CUDA whose records we can read, the latest first.
pub const VERSIONS: [i32; 2] = [13, 12];

/// The latest that the driver can run. The loader's own search goes first, since it gives the copy that
/// the program may have already, and two copies would not know of each other.
pub fn find(driver_version: i32) -> Option<Library> {
    let versions = VERSIONS.into_iter().filter(|&version| version <= driver_version);
    let names: Vec<String> = versions.map(|version| format!("libcupti.so.{version}")).collect();
    let folders = [PathBuf::new()].into_iter().chain(toolkits().flat_map(folders_of));
    let mut files = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    // SAFETY: loading it traces nothing yet.
    files.find_map(|file| unsafe { Library::new(&file) }.ok())
}

fn toolkits() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"].map(var_os);
    let of_compiler = split_paths(&var_os("PATH").unwrap_or_default()).find_map(|folder| {
        Some(folder.join("nvcc").canonicalize().ok()?.ancestors().nth(2)?.into())
    });
    let named = named.into_iter().flatten().filter(|root| !root.is_empty()).map(PathBuf::from);
    named.chain(of_compiler).chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from))
}

/// Those of a toolkit, of conda and of pip.
fn folders_of(root: PathBuf) -> impl Iterator<Item = PathBuf> {
    let own = ["lib64", "extras/CUPTI/lib64", "lib"].map(|folder| root.join(folder));
    let pythons = children(&root.join("lib"));
    let packages = pythons.flat_map(|python| children(&python.join("site-packages/nvidia")));
    own.into_iter().chain(packages.map(|package| package.join("lib")))
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
