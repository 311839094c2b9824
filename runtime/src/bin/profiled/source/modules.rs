//! The `mod name;` lines of a file, and the files that they stand for.

use super::test_code::is_test;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use serde::{Deserialize, Serialize};
use std::path::{Component, Path, PathBuf};

#[derive(Clone, Serialize, Deserialize)]
pub struct Module {
    /// The folders of the inline modules around it.
    folders: PathBuf,
    name: String,
    /// From `#[path]`, of which `cfg_attr` can give several.
    paths: Vec<String>,
    pub is_test: bool,
}

/// A file that a module may be in.
pub struct Place {
    pub file: PathBuf,
    /// Whether its own modules lie beside it, as those of a `mod.rs` do.
    pub owns_its_folder: bool,
}

impl Module {
    pub fn places(&self, parent: &Place) -> Vec<Place> {
        let here = parent.file.parent().unwrap_or(&parent.file);
        let below =
            if parent.owns_its_folder { here.into() } else { parent.file.with_extension("") };
        let for_names = below.join(&self.folders);
        let for_paths = if self.folders.as_os_str().is_empty() { here } else { &for_names };
        let usual = for_names.join(&self.name);
        let usual = [(usual.with_extension("rs"), false), (usual.join("mod.rs"), true)];
        let places = self.paths.iter().map(|path| (for_paths.join(path), true)).chain(usual);
        places.map(|(file, owns_its_folder)| Place { file: tidy(&file), owns_its_folder }).collect()
    }
}

/// Without `.` and `..`.
pub fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, part| {
        match part {
            Component::ParentDir if tidy.pop() => {}
            Component::CurDir => {}
            _ => tidy.push(part),
        }
        tidy
    })
}

/// It reads tokens and not syntax, so that it sees into `cfg_if!` and the like.
pub fn declared(tokens: TokenStream, in_test: bool) -> Vec<Module> {
    let mut found = Vec::new();
    collect(tokens, Path::new(""), in_test, &mut found);
    found
}

fn collect(tokens: TokenStream, folders: &Path, in_test: bool, found: &mut Vec<Module>) {
    let (mut tokens, mut attributes) = (tokens.into_iter(), Vec::new());
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                attributes.push(group.stream())
            }
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                attributes.clear();
                collect(group.stream(), folders, in_test, found);
            }
            TokenTree::Punct(end) if end.as_char() == ';' => attributes.clear(),
            TokenTree::Ident(word) if word == "mod" => {
                let Some(TokenTree::Ident(name)) = tokens.next() else { continue };
                let name = name.to_string().trim_start_matches("r#").to_owned();
                let paths: Vec<String> = attributes.iter().cloned().flat_map(paths_in).collect();
                let mut own = attributes.drain(..).filter_map(|inside| syn::parse2(inside).ok());
                let is_test = in_test || own.any(|attribute| is_test(&attribute));
                match tokens.next() {
                    Some(TokenTree::Group(body)) => {
                        let folders = folders.join(paths.first().unwrap_or(&name));
                        collect(body.stream(), &folders, is_test, found)
                    }
                    _ => found.push(Module { folders: folders.into(), name, paths, is_test }),
                }
            }
            _ => {}
        }
    }
}

/// Each `path = "…"` in an attribute.
fn paths_in(attribute: TokenStream) -> Vec<String> {
    let tokens: Vec<TokenTree> = attribute.into_iter().collect();
    let paths_at = |at: usize| match &tokens[at..] {
        [TokenTree::Group(inner), ..] => paths_in(inner.stream()),
        [TokenTree::Ident(word), _, value, ..] if word == "path" => {
            Vec::from_iter(syn::parse2(value.clone().into()).map(|path: syn::LitStr| path.value()))
        }
        _ => Vec::new(),
    };
    (0..tokens.len()).flat_map(paths_at).collect()
}
