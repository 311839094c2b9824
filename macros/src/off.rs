//! The expansions with `profile` off, which leave no machine code.

use crate::boxed;
use crate::item::Item;
use crate::member::Member;
use crate::options::Options;
use crate::tokens::{code, group};
use proc_macro::{Delimiter, Span, TokenStream};

pub fn function(mut item: Item, options: &Options, _place: Span) -> TokenStream {
    let mention = mention(options);
    let mentioned =
        |block: proc_macro::Group| [mention.clone(), block.stream()].into_iter().collect();
    if !mention.is_empty() && !boxed::edit(&mut item, options, mentioned) {
        item.prepend(mention);
    }
    item.into_tokens()
}

pub fn foreign(mut block: Item, members: Vec<Member>) -> TokenStream {
    block.replace_body(members.into_iter().flat_map(|member| match member {
        Member::Item { item, .. } => item.into_tokens(),
        Member::Tokens(tokens) => tokens,
    }));
    block.into_tokens()
}

pub fn region(options: &Options) -> TokenStream {
    mention(options)
}

pub fn start(options: &Options) -> TokenStream {
    let inside = [mention(options), options.private(), code("::REGION")];
    group(Delimiter::Brace, TokenStream::from_iter(inside)).into()
}

pub fn work(options: &Options) -> TokenStream {
    group(Delimiter::Brace, mention(options)).into()
}

/// `if false { label(&(level)); count(&(n)); never() }`
///
/// The options are type-checked and their variables count as used. The branch diverges, so that
/// its borrows do not make a future larger.
fn mention(options: &Options) -> TokenStream {
    let mut statements = TokenStream::new();
    for text in [&options.name, &options.unit].into_iter().flatten() {
        statements.extend([code("const _: &::core::primitive::str ="), text.clone(), code(";")]);
    }
    let labels = options.labels.iter().map(|label| ("::label", &label.value));
    let counts = options.work().into_iter().flatten().map(|count| ("::count", count));
    for (function, value) in labels.chain(counts) {
        let mut argument = code("&");
        argument.extend([group(Delimiter::Parenthesis, value.clone())]);
        let argument = group(Delimiter::Parenthesis, argument).into();
        statements.extend([
            code("let _ ="),
            options.private(),
            code(function),
            argument,
            code(";"),
        ]);
    }
    // A path in `crate = …` has to count as used too.
    if statements.is_empty() && options.runtime.is_none() {
        return statements;
    }
    statements.extend([options.private(), code("::never()")]);
    let mut branch = code("if false");
    branch.extend([group(Delimiter::Brace, statements)]);
    branch.extend(code(";"));
    branch
}
