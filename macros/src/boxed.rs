//! A body that is `Box::pin(async move { … })`, which is what `async_trait` leaves of a method.

use crate::item::Item;
use crate::options::Options;
use crate::tokens::{Tokens, code, contents, refill, stream};
use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Rewrites the block, if the body has this form, and says whether it has.
pub fn edit(item: &mut Item, options: &Options, edit: impl FnOnce(Group) -> TokenStream) -> bool {
    let mut tokens = item.body.as_ref().map_or_default(contents);
    let Some(arguments) = tokens.group(tokens.len().wrapping_sub(1), Delimiter::Parenthesis) else {
        return false;
    };
    let mut inside = contents(&arguments);
    let Some(block) = inside.group(2, Delimiter::Brace) else { return false };
    tokens.pop();
    let callee = stream(&tokens).to_string().replace(' ', "");
    let is_path =
        callee.chars().all(|letter| letter.is_alphanumeric() || letter == ':' || letter == '_');
    if !(is_path && callee.ends_with("Box::pin") && inside.is_word(0, "async") && inside.len() == 3)
    {
        return false;
    }
    // Elsewhere, the future would capture what the options use, and so change its lifetime.
    let has_values = !options.labels.is_empty() || options.work().iter().any(Option::is_some);
    if has_values && !stream(&item.head).to_string().contains("async_trait") {
        return false;
    }
    let used = refill(&block, use_rebound(contents(&block), options));
    inside[2] = refill(&block, edit(used)).into();
    tokens.push(refill(&arguments, inside).into());
    item.replace_body(tokens);
    true
}

/// `let x = x;` → `let x = x; let _ = &x;`, if an option uses `x`. The options come before that
/// statement, so the new `x` would count as unused.
fn use_rebound(tokens: Vec<TokenTree>, options: &Options) -> Vec<TokenTree> {
    let values =
        options.labels.iter().map(|label| &label.value).chain(options.work().into_iter().flatten());
    let text: String = values.map(|value| format!("{value} ")).collect();
    let is_used = |name: &str| {
        text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .any(|word| word == name)
    };
    let mut edited = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        edited.push(token.clone());
        if at > 3
            && tokens.is_punct(at, ';')
            && tokens.is_punct(at - 2, '=')
            && tokens
                .word(at - 1)
                .is_some_and(|name| tokens.is_word(at - 3, &name) && is_used(&name))
        {
            edited.extend(
                code("let _ = &").into_iter().chain([tokens[at - 3].clone(), token.clone()]),
            );
        }
    }
    edited
}
