//! The expansions with `profile` on.

#[cfg(feature = "cuda")]
mod captures;
mod foreign;
mod forks;
mod future;
mod site;

pub use foreign::foreign;

use crate::boxed;
use crate::item::Item;
use crate::options::Options;
use proc_macro::{Span, TokenStream};
use quote::quote;
use site::{Scope, Site};

/// `fn f() { body }` → `fn f() { let guard = enter(&SITE, labels); body }`
pub fn function(mut item: Item, options: &Options, place: Span) -> TokenStream {
    let site = Site::of_function(&item, options, place);
    #[cfg(feature = "cuda")]
    captures::announce(&mut item, &site.private());
    let import = forks::carry(&mut item, &site.private());
    if item.qualifier("async").is_some() {
        future::wrap_function(&mut item, &site);
    } else if !boxed::edit(&mut item, options, |block| future::wrap_block(block, &site)) {
        item.prepend(site.guard().into());
    }
    // It comes last, since a body that is one boxed future is known by its shape.
    import.into_iter().for_each(|import| item.prepend(import.into()));
    item.into_tokens()
}

pub fn region(options: &Options) -> TokenStream {
    Site::of_macro(options).guard().into()
}

pub fn start(options: &Options) -> TokenStream {
    let site = Site::of_macro(options);
    let (private, enter) = (site.private(), site.enter(Scope::Hand));
    quote!(#private::by_hand(#enter)).into()
}

pub fn work(options: &Options) -> TokenStream {
    let site = Site::of_macro(options);
    let (private, work) = (site.private(), site.work());
    quote!(#private::add_work(#work)).into()
}
