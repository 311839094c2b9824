//! Finds the functions in a source file, with what the command needs to know of each.

use super::looks::{forks, last_name, returns_no_value};
use super::modules::{self, Module};
use super::test_code::{self, marks_a_test};
use super::work::{self, Work};
use crate::output::about;
use proc_macro2::LineColumn;
use std::ops::Range;
use std::path::{Path, PathBuf};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Meta, Signature, Type, Visibility};

pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    pub functions: Vec<Function>,
    pub modules: Vec<Module>,
}

pub struct Function {
    pub name: String,
    /// The line of its name.
    pub line: usize,
    pub last_line: usize,
    /// The type and the trait that it belongs to.
    pub owners: Vec<String>,
    /// Whether it is in an `impl Trait for Type`.
    pub implements: bool,
    /// Where it begins, after its attributes, in bytes.
    pub start: usize,
    pub attribute: Option<OwnAttribute>,
    pub in_annotated_block: bool,
    pub declares_work: bool,
    pub has_body: bool,
    /// Whether it has no attribute yet, and could have one.
    pub is_candidate: bool,
    pub is_test: bool,
    /// Whether it is `main` or a test.
    pub is_entry: bool,
    pub is_inline: bool,
    /// Whether it returns no value, and has a loop or more than two statements.
    pub is_a_step: bool,
    pub forks: bool,
    pub work: Work,
}

pub struct OwnAttribute {
    pub bytes: Range<usize>,
    pub line: usize,
}

impl SourceFile {
    pub fn read(path: &Path) -> Result<Self, String> {
        Self::parse(path, std::fs::read_to_string(path).map_err(about(path))?, false)
    }

    /// `in_test` says that the file with its `mod` line has it only in tests.
    pub fn parse(path: &Path, text: String, in_test: bool) -> Result<Self, String> {
        let (tokens, syntax) = super::syntax::parse(&text).map_err(|error| {
            format!("{}:{}: does not parse: {error}", path.display(), error.span().start().line)
        })?;
        let first = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let line_starts =
            [first].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let scope =
            Scope { is_test: in_test || syntax.attrs.iter().any(is_test), ..Scope::default() };
        let modules = modules::declared(tokens, scope.is_test);
        let mut finder = Finder { text: &text, line_starts, scope, functions: Vec::new() };
        finder.within(&syntax.attrs, Vec::new(), |finder| visit::visit_file(finder, &syntax));
        Ok(SourceFile { path: path.to_owned(), functions: finder.functions, text, modules })
    }

    /// Rustfmt and others look for this mark in a file's first five lines.
    pub fn is_generated(&self) -> bool {
        self.text.lines().take(5).any(|line| line.contains(concat!('@', "generated")))
    }
}

/// Whether a site of a profile has the name of this function. The type may be written as an alias or
/// a parameter, so one owner that matches will do.
pub fn is_named(site: &str, function: &str, owners: &[String]) -> bool {
    let (owner, name) = site.rsplit_once("::").unwrap_or(("", site));
    let has = |word: &String| {
        owner
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .any(|part| part == word)
    };
    name == function && (owners.is_empty() || owners.iter().any(has))
}

#[derive(Clone, Default)]
struct Scope {
    is_test: bool,
    is_annotated: bool,
    implements: bool,
    owners: Vec<String>,
}

struct Finder<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
    scope: Scope,
    functions: Vec<Function>,
}

fn is_test(attribute: &Attribute) -> bool {
    test_code::is_test(&attribute.meta)
}

fn is_ours(attribute: &Attribute) -> bool {
    last_name(attribute.path()) == "profiled"
}

/// Whether the attribute is `name(… word …)`.
fn has_word(attribute: &Attribute, name: &str, word: &str) -> bool {
    matches!(&attribute.meta, Meta::List(list) if list.path.is_ident(name) && list.tokens.to_string().contains(word))
}

fn is_annotation(attribute: &Attribute) -> bool {
    is_ours(attribute) || has_word(attribute, "cfg_attr", "profiled")
}

impl Finder<'_> {
    fn offset(&self, at: LineColumn) -> usize {
        let start = self.line_starts[at.line - 1];
        start + self.text[start..].chars().take(at.column).map(char::len_utf8).sum::<usize>()
    }

    fn within(
        &mut self,
        attributes: &[Attribute],
        owners: Vec<String>,
        visit: impl FnOnce(&mut Self),
    ) {
        let inner = Scope {
            is_test: self.scope.is_test || attributes.iter().any(is_test),
            is_annotated: self.scope.is_annotated || attributes.iter().any(is_annotation),
            implements: false,
            owners,
        };
        let outer = std::mem::replace(&mut self.scope, inner);
        visit(self);
        self.scope = outer;
    }

    fn function(
        &mut self,
        attributes: &[Attribute],
        first: Option<LineColumn>,
        signature: &Signature,
        body: Option<&Block>,
    ) {
        let own = attributes.iter().find(|attribute| is_ours(attribute)).map(|attribute| {
            let (start, end) =
                (attribute.pound_token.span.start(), attribute.bracket_token.span.close().end());
            OwnAttribute { bytes: self.offset(start)..self.offset(end), line: start.line }
        });
        let rules_out = |attribute: &Attribute| {
            is_annotation(attribute)
                || ["unsafe", "cfg_attr"].iter().any(|name| has_word(attribute, name, "naked"))
        };
        let is_inline = |attribute: &Attribute| {
            (attribute.path().is_ident("inline") || has_word(attribute, "cfg_attr", "inline"))
                && !["inline", "cfg_attr"].iter().any(|name| has_word(attribute, name, "never"))
        };
        let is_open = !self.scope.is_annotated && !attributes.iter().any(rules_out);
        let (line, work) = (signature.ident.span().start().line, body.map_or_default(work::of));
        self.functions.push(Function {
            name: signature.ident.to_string().trim_start_matches("r#").to_owned(),
            line,
            last_line: body.map_or(line, |body| body.brace_token.span.close().end().line),
            implements: self.scope.implements,
            owners: self.scope.owners.clone(),
            start: self.offset(first.unwrap_or_else(|| signature.span().start())),
            attribute: own,
            in_annotated_block: self.scope.is_annotated,
            declares_work: body.is_some_and(|body| {
                let braces = body.brace_token.span;
                self.text[self.offset(braces.open().start())..self.offset(braces.close().start())]
                    .contains("work!")
            }),
            is_candidate: is_open && body.is_some() && signature.constness.is_none(),
            has_body: body.is_some(),
            is_test: self.scope.is_test || attributes.iter().any(is_test),
            is_entry: (signature.ident == "main" && self.scope.owners.is_empty())
                || attributes.iter().any(|attribute| marks_a_test(&attribute.meta)),
            is_inline: attributes.iter().any(is_inline),
            is_a_step: returns_no_value(&signature.output)
                && (work.has_loop || body.is_some_and(|body| body.stmts.len() > 2)),
            forks: body.is_some_and(forks),
            work,
        });
        // A block's attribute does not reach the functions inside a body.
        let is_annotated = std::mem::take(&mut self.scope.is_annotated);
        let tests: Vec<Attribute> =
            attributes.iter().filter(|attribute| is_test(attribute)).cloned().collect();
        self.within(&tests, Vec::new(), |finder| {
            body.into_iter().for_each(|body| finder.visit_block(body))
        });
        self.scope.is_annotated = is_annotated;
    }
}

fn start_of(visibility: &Visibility, modifiers: &syn::FnModifiers) -> Option<LineColumn> {
    let visibility = (!matches!(visibility, Visibility::Inherited)).then(|| visibility.span());
    visibility.or(modifiers.defaultness.map(|default| default.span)).map(|span| span.start())
}

impl<'ast> Visit<'ast> for Finder<'_> {
    fn visit_item_fn(&mut self, item: &'ast syn::ItemFn) {
        self.function(
            &item.attrs,
            start_of(&item.vis, &item.modifiers),
            &item.sig,
            Some(&item.block),
        );
    }

    fn visit_impl_item_fn(&mut self, item: &'ast syn::ImplItemFn) {
        self.function(
            &item.attrs,
            start_of(&item.vis, &item.modifiers),
            &item.sig,
            Some(&item.block),
        );
    }

    fn visit_trait_item_fn(&mut self, item: &'ast syn::TraitItemFn) {
        self.function(&item.attrs, None, &item.sig, item.default.as_ref());
    }

    fn visit_foreign_item_fn(&mut self, item: &'ast syn::ForeignItemFn) {
        self.function(&item.attrs, start_of(&item.vis, &item.modifiers), &item.sig, None);
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        self.within(&item.attrs, Vec::new(), |finder| visit::visit_item_mod(finder, item));
    }

    fn visit_item_foreign_mod(&mut self, item: &'ast syn::ItemForeignMod) {
        self.within(&item.attrs, Vec::new(), |finder| visit::visit_item_foreign_mod(finder, item));
    }

    fn visit_item_trait(&mut self, item: &'ast syn::ItemTrait) {
        self.within(&item.attrs, vec![item.ident.to_string()], |finder| {
            visit::visit_item_trait(finder, item)
        });
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        let own_type = if let Type::Path(own) = &*item.self_ty { Some(&own.path) } else { None };
        let owners = own_type
            .into_iter()
            .chain(item.trait_.as_ref().map(|(path, _)| path))
            .map(last_name)
            .collect();
        self.within(&item.attrs, owners, |finder| {
            finder.scope.implements = item.trait_.is_some();
            visit::visit_item_impl(finder, item)
        });
    }
}
