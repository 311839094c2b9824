//! Finds a `region!` that would stay open while its future is suspended.

use crate::tokens::{Error, Tokens, contents};
use proc_macro::{Delimiter, Span, TokenTree};

pub fn check(body: &[TokenTree]) -> Result<(), Error> {
    scan(body, None)
}

fn scan(tokens: &[TokenTree], mut open: Option<Span>) -> Result<(), Error> {
    // The next braces belong to another future, whose awaits do not suspend this one.
    let mut other_future = false;
    for (at, token) in tokens.iter().enumerate() {
        if tokens.macro_call(at, "region").is_some() {
            open = Some(token.span());
        } else if tokens.is_word(at, "async") {
            other_future = true;
        } else if tokens.is_punct(at, ';') {
            other_future = false;
        } else if let TokenTree::Group(group) = token {
            scan(&contents(group), open.filter(|_| !other_future))?;
            other_future &= group.delimiter() != Delimiter::Brace;
        } else if let Some(region) = open
            && tokens.is_word(at, "await")
            && !other_future
        {
            let message = "this region would stay open across an `.await`; end its block before \
                           the `.await`, or move the code into a `#[profiled] async fn`";
            return Err(Error::new(region, message));
        }
    }
    Ok(())
}
