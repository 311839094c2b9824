//! Finds which of a crate's files each of its files uses.

use anyhow::{Context, Result};
use proc_macro2::{TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use syn::visit::{self, Visit};

/// The names from the crate's root, as in `["tree", "node"]`.
pub type Module = Vec<String>;

/// What one file declares and mentions. Each path starts at the crate's root.
#[derive(Default)]
struct Source {
    /// Of the file, and of the inline module that is being read.
    here: Module,
    submodules: Vec<String>,
    paths: Vec<Module>,
    /// The names that `use` brings in.
    imported: BTreeMap<String, Module>,
    types: BTreeSet<String>,
    /// The types that get inherent methods here.
    extended: BTreeSet<String>,
}

impl Source {
    /// `None` for a path into another crate, or to something local.
    fn absolute(&self, path: &[String]) -> Option<Module> {
        let ups = path.iter().take_while(|name| *name == "super").count();
        match path.first()?.as_str() {
            "crate" => Some(path[1..].to_vec()),
            "self" if path.len() > 1 => Some([&self.here, &path[1..]].concat()),
            // Alone, it is that of `pub(super)`, which uses nothing.
            "super" if path.len() > 1 => {
                Some([&self.here[..self.here.len().checked_sub(ups)?], &path[ups..]].concat())
            }
            first if path.len() > 1 && self.submodules.iter().any(|name| name == first) => {
                Some([&self.here, path].concat())
            }
            first => {
                Some([self.imported.get(first).filter(|_| path.len() > 1)?, &path[1..]].concat())
            }
        }
    }

    fn mention(&mut self, path: &[String]) {
        self.paths.extend(self.absolute(path));
    }

    fn import(&mut self, above: &[String], tree: &syn::UseTree) {
        let then = |name: &syn::Ident| [above, &[name.to_string()]].concat();
        let (path, name) = match tree {
            syn::UseTree::Path(path) => return self.import(&then(&path.ident), &path.tree),
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|item| self.import(above, item));
            }
            syn::UseTree::Glob(_) => return self.mention(&[above, &["*".to_owned()]].concat()),
            syn::UseTree::Name(name) if name.ident == "self" => {
                (above.to_vec(), above.last().cloned().unwrap_or_default())
            }
            syn::UseTree::Name(name) => (then(&name.ident), name.ident.to_string()),
            syn::UseTree::Rename(name) => (then(&name.ident), name.rename.to_string()),
        };
        self.mention(&path);
        self.imported.extend(self.absolute(&path).map(|path| (name, path)));
    }

    /// A macro's arguments are only tokens, in which a path is names with `::` between them.
    fn scan(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
                TokenTree::Ident(name) if std::mem::take(&mut colons) == 2 => {
                    path.push(name.to_string())
                }
                other => {
                    self.mention(&std::mem::take(&mut path));
                    match other {
                        TokenTree::Ident(name) => path.push(name.to_string()),
                        TokenTree::Group(group) => self.scan(group.stream()),
                        _ => colons = 0,
                    }
                }
            }
        }
        self.mention(&path);
    }
}

impl Visit<'_> for Source {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Use(item) => return self.import(&[], &item.tree),
            syn::Item::Mod(module) if module.content.is_some() => {
                self.here.push(module.ident.to_string());
                visit::visit_item_mod(self, module);
                self.here.pop();
                return;
            }
            syn::Item::Struct(syn::ItemStruct { ident, .. })
            | syn::Item::Enum(syn::ItemEnum { ident, .. }) => {
                self.types.insert(ident.to_string());
            }
            syn::Item::Impl(block) if block.trait_.is_none() => {
                if let syn::Type::Path(extended) = &*block.self_ty {
                    self.extended
                        .extend(extended.path.segments.last().map(|last| last.ident.to_string()));
                }
            }
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention(
            &path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>(),
        );
        visit::visit_path(self, path);
    }

    /// `pub(super)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        // An exported macro names the crate's public items, for the user's code.
        if !call.tokens.to_string().contains("$ crate") {
            self.scan(call.tokens.clone());
        }
    }
}

pub struct File {
    /// In the order in which they are declared.
    pub submodules: Vec<String>,
    pub uses: BTreeSet<Module>,
    /// The types of other files that it adds methods to.
    pub extends: Vec<String>,
}

/// A name that a file has only passed on counts as a use of that file, which uses the next.
pub fn read(texts: &BTreeMap<Module, String>) -> Result<BTreeMap<Module, File>> {
    let read_one = |(module, text): (&Module, &String)| {
        let parsed = syn::parse_file(text).with_context(|| module.join("::"))?;
        let declared = |item: &syn::Item| match item {
            syn::Item::Mod(module) if module.content.is_none() => Some(module.ident.to_string()),
            _ => None,
        };
        let submodules = parsed.items.iter().filter_map(declared).collect();
        let mut source = Source { here: module.clone(), submodules, ..Source::default() };
        source.visit_file(&parsed);
        let file_of = |path: &Module| {
            (0..=path.len())
                .rev()
                .map(|length| path[..length].to_vec())
                .find(|start| texts.contains_key(start))
        };
        let uses = source.paths.iter().filter_map(file_of).filter(|used| used != module).collect();
        let extends = source
            .extended
            .into_iter()
            .filter(|name| source.imported.contains_key(name) && !source.types.contains(name))
            .collect();
        Ok((module.clone(), File { submodules: source.submodules, uses, extends }))
    };
    texts.iter().map(read_one).collect()
}
