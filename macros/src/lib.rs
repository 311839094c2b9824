//! The macros of [`profiled`](https://docs.rs/profiled), which documents and re-exports them.
//!
//! Options are checked and items are walked on plain tokens, so a build with `profile` off
//! reports the same errors and needs no dependency. Only `expand` differs between the two.

#![forbid(unsafe_code)]

mod attribute;
mod awaits;
mod boxed;
#[cfg_attr(feature = "profile", path = "on/mod.rs")]
#[cfg_attr(not(feature = "profile"), path = "off.rs")]
mod expand;
mod item;
mod member;
mod options;
#[cfg(feature = "cli")]
mod sources;
mod tokens;

use options::{Form, Options};
use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn profiled(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute::apply(options, item, false)
}

/// `cargo profiled`'s form, which stands at the end of an earlier line. Its site is at the function's name.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn placed(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute::apply(options, item, true)
}

#[doc(hidden)]
#[proc_macro]
pub fn region(input: TokenStream) -> TokenStream {
    call(input, Form::Region, expand::region)
}

#[doc(hidden)]
#[proc_macro]
pub fn start(input: TokenStream) -> TokenStream {
    call(input, Form::Region, expand::start)
}

#[doc(hidden)]
#[proc_macro]
pub fn work(input: TokenStream) -> TokenStream {
    call(input, Form::Work, expand::work)
}

#[cfg(feature = "cli")]
#[doc(hidden)]
#[proc_macro]
pub fn sources(_: TokenStream) -> TokenStream {
    sources::list()
}

fn call(input: TokenStream, form: Form, expand: fn(&Options) -> TokenStream) -> TokenStream {
    match Options::of_call(input, form) {
        Ok(options) => expand(&options),
        Err(error) => error.into_tokens(),
    }
}
