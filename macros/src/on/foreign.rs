//! Wraps the functions of an `extern` block.

use super::site::{Site, local};
use crate::item::{Item, Kind};
use crate::member::Member;
use crate::options::Options;
use proc_macro::Span;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Abi, Attribute, FnArg, ForeignItemFn, ItemForeignMod, Meta, Pat, Safety, parse_quote};

/// These return a second time, into a wrapper's frame that is gone by then.
const RETURN_TWICE: [&str; 6] =
    ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "vfork"];

/// The block keeps its statics and variadic functions; the others move into their wrappers.
pub fn foreign(mut block: Item, members: Vec<Member>) -> proc_macro::TokenStream {
    block.replace_body([]);
    let empty = syn::parse::<ItemForeignMod>(block.clone().into_tokens());
    let (mut kept, mut wrappers) = (proc_macro::TokenStream::new(), TokenStream::new());
    for member in members {
        match member {
            Member::Tokens(tokens) => kept.extend(tokens),
            Member::Item { item, options, place } => {
                match empty.as_ref().ok().and_then(|block| wrapper(block, &item, &options, place)) {
                    Some(wrapper) => wrappers.extend(wrapper),
                    None => kept.extend(item.into_tokens()),
                }
            }
        }
    }
    block.replace_body(kept);
    [block.into_tokens(), wrappers.into()].into_iter().collect()
}

/// `fn f(x: T);` → `unsafe extern "C" fn f(x: T) { extern "C" { fn f(x: T); } let guard = …; f(x) }`
fn wrapper(
    block: &ItemForeignMod,
    item: &Item,
    options: &Options,
    place: Span,
) -> Option<TokenStream> {
    if options.skip || item.kind != Kind::Function {
        return None;
    }
    let ForeignItemFn { attrs, vis, mut sig, .. } = parse_declaration(item)?;
    let picks_its_symbol = |attribute: &Attribute| {
        is(attribute, "cfg_attr") && attribute.to_token_stream().to_string().contains("link_name")
    };
    if sig.variadic.is_some()
        || attrs.iter().any(picks_its_symbol)
        || RETURN_TWICE.iter().any(|name| sig.ident == name)
    {
        return None;
    }
    let arguments: Vec<TokenStream> = sig
        .inputs
        .iter_mut()
        .enumerate()
        .filter_map(|(index, parameter)| argument(index, parameter))
        .collect();
    let is_safe = matches!(sig.safety, Safety::Safe(_));
    sig.safety = Safety::Default;

    let (link_names, attributes): (Vec<_>, Vec<_>) = attrs.iter().partition(|a| is(a, "link_name"));
    let name = &sig.ident;
    let symbol = match link_names.first().map(|attribute| &attribute.meta) {
        Some(Meta::NameValue(pair)) => pair.value.to_token_stream(),
        _ => name.to_string().trim_start_matches("r#").to_token_stream(),
    };
    let prefix = options.interpose.clone().map(TokenStream::from);
    let export = prefix.is_some().then(|| quote!(#[unsafe(export_name = #symbol)]));
    let prefix = prefix.unwrap_or_else(|| quote!(""));

    let links = block.attrs.iter().filter(|attribute| is(attribute, "link"));
    let lints =
        block.attrs.iter().filter(|attribute| is(attribute, "allow") || is(attribute, "cfg"));
    let unsafety = (!is_safe).then(|| quote!(unsafe));
    let abi: Abi =
        if block.abi.name.is_some() { block.abi.clone() } else { parse_quote!(extern "C") };
    let guard = Site::of_function(item, options, place).guard();
    let mut declaration = sig.clone();
    declaration.ident = local("foreign");
    let foreign = &declaration.ident;
    Some(quote! {
        #(#lints)* #(#attributes)* #export
        #[allow(non_snake_case, improper_ctypes_definitions, unused_unsafe)]
        #[allow(clippy::missing_safety_doc, clippy::too_many_arguments, clippy::must_use_candidate)]
        #[allow(clippy::not_unsafe_ptr_arg_deref)]
        #vis #unsafety #abi #sig {
            #(#links)*
            unsafe #abi {
                #[link_name = ::core::concat!(#prefix, #symbol)]
                #declaration;
            }
            #guard
            unsafe { #foreign(#(#arguments),*) }
        }
    })
}

/// `safe fn` parses only inside its block.
fn parse_declaration(item: &Item) -> Option<ForeignItemFn> {
    let tokens = TokenStream::from(item.clone().into_tokens());
    match syn::parse2::<ItemForeignMod>(quote!(unsafe extern "C" { #tokens })).ok()?.items.pop()? {
        syn::ForeignItem::Fn(function) => Some(function),
        _ => None,
    }
}

/// Returns the parameter as an argument. It is renamed if it is `_`, or if a constant of its name
/// could turn it into a pattern.
fn argument(index: usize, parameter: &mut FnArg) -> Option<TokenStream> {
    let FnArg::Typed(typed) = parameter else { return None };
    if !matches!(&*typed.pat, Pat::Ident(name) if !name.ident.to_string().starts_with(char::is_uppercase))
    {
        let name = local(&format!("parameter_{index}"));
        *typed.pat = parse_quote!(#name);
    }
    let (conditions, name) = (typed.attrs.iter().filter(|a| is(a, "cfg")), &typed.pat);
    Some(quote!(#(#conditions)* #name))
}

fn is(attribute: &Attribute, name: &str) -> bool {
    attribute.path().is_ident(name)
}
