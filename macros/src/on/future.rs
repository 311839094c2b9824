//! Times a future while it is polled.

use super::site::{Scope, Site, local};
use crate::item::{Item, inner_attributes};
use crate::tokens::{contents, refill, stream};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{FnArg, Pat, PatIdent, ReturnType, Signature, Type, parse_quote};

/// `async fn f(a: A) { body }` → `async fn f(a: A) { timed(async move { let a = a; body }).await }`
pub fn wrap_function(item: &mut Item, site: &Site) {
    let start = item.head.iter().position(|token| token.to_string() == "async").unwrap_or(0);
    // The compiler reports a signature that does not parse.
    let Ok(mut signature) = syn::parse::<Signature>(stream(&item.head[start..])) else { return };
    let Some(body) = item.body.clone() else { return };

    // An `async` block has no return type to coerce to, but its first `return` serves as one.
    let (output, hint) = (nameable(&signature.output), local("hint"));
    let mut prelude = TokenStream::from_iter(output.iter().map(|output| {
quote! {
                if let ::core::option::Option::Some(#hint) = ::core::option::Option::None::<#output> {
                    return #hint;
                }
}
}));
    for (index, parameter) in signature.inputs.iter_mut().enumerate() {
        prelude.extend(move_inside(parameter, index));
    }
    item.head.truncate(start);
    item.head.extend(proc_macro::TokenStream::from(signature.into_token_stream()));

    let mut tokens = contents(&body);
    let statements = tokens.split_off(inner_attributes(&tokens));
    tokens.extend(timed(site, &prelude, output, refill(&body, statements).into()));
    item.replace_body(tokens);
}

pub fn wrap_block(block: proc_macro::Group, site: &Site) -> proc_macro::TokenStream {
    timed(site, &TokenStream::new(), None, block.into())
}

fn timed(
    site: &Site,
    prelude: &TokenStream,
    output: Option<TokenStream>,
    body: proc_macro::TokenTree,
) -> proc_macro::TokenStream {
    let (private, enter) = (site.private(), site.enter(Scope::Poll));
    let (task, value) = (local("task"), local("value"));
    let body = TokenStream::from(proc_macro::TokenStream::from(body));
    let output = output.map(|output| quote!(: #output));
    // Binding the value drops the tail's temporaries before the parameters, as `async fn` does.
    quote! {
        let #task = &#private::Task::new();
        #task.run(async move {
            #prelude
            #task.begin(#enter);
            #[allow(clippy::diverging_sub_expression)]
            let #value #output = #body;
            #[allow(unreachable_code)]
            #value
        })
        .await
    }
    .into()
}

/// Makes the inner future own a parameter, so that all are dropped in the usual order.
fn move_inside(parameter: &mut FnArg, index: usize) -> TokenStream {
    let typed = match parameter {
        FnArg::Receiver(receiver) => {
            let token = receiver.self_token;
            return quote!(let _ = &#token;);
        }
        FnArg::Typed(typed) => typed,
    };
    let (attributes, pattern) = (&typed.attrs, typed.pat.clone());
    if let Pat::Ident(PatIdent { by_ref: None, subpat: None, mutability, ident, .. }) =
        &mut *typed.pat
    {
        *mutability = None;
        return quote!(#(#attributes)* let #pattern = #ident;);
    }
    let whole = local(&format!("parameter_{index}"));
    *typed.pat = parse_quote!(#whole);
    quote! {
        #(#attributes)* #[allow(unused_mut)] let mut #whole = #whole;
        #(#attributes)* let #pattern = #whole;
    }
}

/// The return type, as far as it can be written on a variable.
fn nameable(output: &ReturnType) -> Option<TokenStream> {
    match output {
        ReturnType::Default => Some(quote!(())),
        ReturnType::Type(_, output) if matches!(**output, Type::Never(_)) => None,
        ReturnType::Type(_, output) => Some(infer_opaque_types(output.to_token_stream())),
    }
}

/// `Result<impl Iterator<Item = u8>, E>` → `Result<_, E>`
fn infer_opaque_types(tokens: TokenStream) -> TokenStream {
    let mut output = TokenStream::new();
    // How deep we are in the angle brackets of an `impl Trait` that is being left out.
    let mut skipping: Option<usize> = None;
    let mut after_dash = false;
    for token in tokens {
        let punct = if let TokenTree::Punct(punct) = &token { punct.as_char() } else { ' ' };
        let closes = punct == '>' && !after_dash;
        after_dash = punct == '-';
        skipping = match skipping {
            Some(0) if closes || matches!(punct, ',' | ';') => None,
            Some(depth) => Some(depth + usize::from(punct == '<') - usize::from(closes)),
            None => None,
        };
        match token {
            _ if skipping.is_some() => {}
            TokenTree::Ident(word) if word == "impl" => {
                output.extend(quote!(_));
                skipping = Some(0);
            }
            TokenTree::Group(group) => {
                let inside = infer_opaque_types(group.stream());
                // `&(impl A + B)` needs its parentheses no more.
                let bare = inside.to_string() == "_" && group.delimiter() == Delimiter::Parenthesis;
                let delimiter = if bare { Delimiter::None } else { group.delimiter() };
                output.extend([TokenTree::from(Group::new(delimiter, inside))]);
            }
            other => output.extend([other]),
        }
    }
    output
}
