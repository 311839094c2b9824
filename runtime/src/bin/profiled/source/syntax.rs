//! Parses a file of any edition.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

/// The text's tokens, and its syntax.
pub fn parse(text: &str) -> syn::Result<(TokenStream, syn::File)> {
    let text = text.trim_start_matches('\u{feff}');
    let has_shebang = text.starts_with("#!") && !text[2..].trim_start().starts_with('[');
    let code = if has_shebang { &text[text.find('\n').unwrap_or(text.len())..] } else { text };
    let tokens: TokenStream = code.parse()?;
    let syntax = syn::parse2(tokens.clone())
        .or_else(|error| syn::parse2(modernised(tokens.clone())).map_err(|_| error))?;
    Ok((tokens, syntax))
}

/// The 2015 edition allows `Box<Fn(u8)>` for `Box<dyn Fn(u8)>`, and names that are keywords now.
fn modernised(tokens: TokenStream) -> TokenStream {
    let mut output: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let token = match token {
            TokenTree::Group(old) => {
                if old.delimiter() == Delimiter::Parenthesis
                    && let Some(at) = bare_closure_type(&output)
                {
                    output.insert(at, Ident::new("dyn", output[at].span()).into());
                }
                let mut new = Group::new(old.delimiter(), modernised(old.stream()));
                new.set_span(old.span());
                new.into()
            }
            TokenTree::Ident(word) if word == "async" || word == "await" || word == "try" => {
                Ident::new_raw(&word.to_string(), word.span()).into()
            }
            other => other,
        };
        output.push(token);
    }
    output.into_iter().collect()
}

/// Where the path begins, if the tokens end in a closure's trait that stands for a type.
fn bare_closure_type(tokens: &[TokenTree]) -> Option<usize> {
    let word = |at: Option<usize>| at.and_then(|at| tokens.get(at)).map(TokenTree::to_string);
    let mut start = tokens.len().checked_sub(1)?;
    matches!(word(Some(start))?.as_str(), "Fn" | "FnMut" | "FnOnce").then_some(())?;
    while start > 2 && [1, 2].iter().all(|back| word(Some(start - back)).as_deref() == Some(":")) {
        start -= 3;
    }
    let is_a_bound =
        matches!(word(start.checked_sub(1)).as_deref(), Some(":" | "+" | ">" | "dyn" | "impl"));
    (!is_a_bound).then_some(start)
}
