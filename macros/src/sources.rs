//! Lists the source of both crates, for the command to carry. Once they are packaged, only this crate
//! knows where its own files are.

use proc_macro::TokenStream;
use std::path::{Path, PathBuf};

/// `&[("runtime/src/lib.rs", include_bytes!("/…/src/lib.rs")), …]`
pub fn list() -> TokenStream {
    let runtime = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it"));
    let mut entries = Vec::new();
    for (name, folder) in [("macros", Path::new(env!("CARGO_MANIFEST_DIR"))), ("runtime", &runtime)]
    {
        for part in ["Cargo.toml", "src"] {
            add(format!("{name}/{part}"), &folder.join(part), &mut entries);
        }
    }
    let is_packaged = runtime.join("Cargo.toml.orig").exists();
    if !is_packaged {
        add("Cargo.toml".into(), &runtime.with_file_name("Cargo.toml"), &mut entries);
    }
    entries.sort();
    format!("&[{}]", entries.concat()).parse().expect("it is an expression")
}

fn add(name: String, path: &Path, entries: &mut Vec<String>) {
    match path.read_dir() {
        _ if name == "runtime/src/bin" || name.contains("/.") => {}
        Ok(children) => children.flatten().for_each(|child| {
            add(format!("{name}/{}", child.file_name().display()), &child.path(), entries)
        }),
        Err(_) => {
            entries.push(format!("({name:?}, include_bytes!({:?})),", path.to_string_lossy()))
        }
    }
}
