//! `join(a, b)` → `Join(join, rayon::join).pick()(a, b)`
//!
//! If the two functions have the same type, they are the same function, and `pick` gives ours in
//! its place. Otherwise it gives the first one back. The arguments are not touched.

use super::syntax::{Call, given, path_start};
use proc_macro::{Delimiter, Group, TokenTree};
use proc_macro2::TokenStream;
use quote::quote;

pub const NAMES: [&str; 9] = [
    "join",
    "join_context",
    "scope",
    "scope_fifo",
    "in_place_scope",
    "in_place_scope_fifo",
    "spawn",
    "spawn_fifo",
    "broadcast",
];

pub fn rewrite(
    private: &TokenStream,
    call: &Call,
    arguments: &Group,
    out: &mut Vec<TokenTree>,
) -> bool {
    let is_candidate = NAMES.contains(&call.name.as_str())
        && call.head.len() == 1
        && !arguments.stream().is_empty();
    // A type's function is no fork, and an enum's variant may be a pattern.
    let is_of_modules = |&start: &usize| {
        !out[start..].iter().any(|name| name.to_string().starts_with(char::is_uppercase))
    };
    let Some(start) = path_start(out, out.len()).filter(|_| is_candidate).filter(is_of_modules)
    else {
        return false;
    };
    let path = given(&[&out.split_off(start), call.head].concat());
    // The name is ours, so that it has nothing of the user's hygiene or lints.
    let (name, line) =
        (proc_macro2::Ident::new(&call.name, proc_macro2::Span::call_site()), call.line());
    let mut callee =
        Group::new(Delimiter::Parenthesis, quote!(#private::callee!(#name, #line, #path)).into());
    // Errors and `#[track_caller]` then point at the call, and not at the attribute.
    callee.set_span(call.head[0].span());
    out.extend([callee.into(), arguments.clone().into()] as [TokenTree; 2]);
    true
}
