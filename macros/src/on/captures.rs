//! Tells the runtime of the CUDA graph captures in a body, which a wait for the device would ruin.
//! It goes by names alone, and passes each call's last argument through a function that returns it.

use crate::item::Item;
use crate::tokens::{Tokens, contents, group, refill, split_at_commas, stream};
use proc_macro::{Delimiter, TokenStream, TokenTree};
use quote::quote;

pub fn announce(item: &mut Item, private: &proc_macro2::TokenStream) {
    if let Some(body) = item.body.as_ref().and_then(|body| rewrite(&contents(body), private)) {
        item.replace_body(body);
    }
}

/// cudarc's names, the driver's and the runtime API's.
fn herald(name: &str, private: &proc_macro2::TokenStream) -> Option<TokenStream> {
    let of_c =
        name.strip_prefix("cuStream").or(name.strip_prefix("cudaStream")).unwrap_or_default();
    if name == "begin_capture" || of_c.starts_with("BeginCapture") {
        Some(quote!(#private::capture_begins).into())
    } else {
        (name == "end_capture" || of_c.starts_with("EndCapture"))
            .then(|| quote!(#private::capture_ends).into())
    }
}

/// `None` if nothing has changed.
fn rewrite(tokens: &[TokenTree], private: &proc_macro2::TokenStream) -> Option<Vec<TokenTree>> {
    let mut out: Option<Vec<TokenTree>> = None;
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(old) = token else { continue };
        let inside = contents(old);
        let is_a_call =
            old.delimiter() == Delimiter::Parenthesis && !tokens.is_word(at.wrapping_sub(2), "fn");
        let herald = tokens
            .word(at.wrapping_sub(1))
            .filter(|_| is_a_call)
            .and_then(|name| herald(&name, private));
        let new = match herald {
            Some(herald) => around_the_last(&inside, herald),
            None => rewrite(&inside, private),
        };
        if let Some(new) = new {
            out.get_or_insert_with(|| tokens.to_vec())[at] = refill(old, new).into();
        }
    }
    out
}

fn around_the_last(arguments: &[TokenTree], herald: TokenStream) -> Option<Vec<TokenTree>> {
    let last = split_at_commas(arguments).pop()?;
    // A closure's parameters have commas of their own, and none of CUDA's calls takes one.
    let is_closure = |part: &&[TokenTree]| part.is_punct(0, '|') || part.is_word(0, "move");
    (!split_at_commas(arguments).iter().any(is_closure)).then_some(())?;
    let before = &arguments[..arguments.len()
        - last.len()
        - usize::from(arguments.is_punct(arguments.len() - 1, ','))];
    Some(
        before
            .iter()
            .cloned()
            .chain(herald)
            .chain([group(Delimiter::Parenthesis, stream(last))])
            .collect(),
    )
}
