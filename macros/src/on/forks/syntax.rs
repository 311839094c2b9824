//! The little syntax that the rewrites have to read.

use crate::tokens::{Tokens, contents, stream};
use proc_macro::{Delimiter, Group, Spacing, TokenTree};
use proc_macro2::TokenStream;

/// An expression may follow these, so they begin no call, path or macro.
pub const KEYWORDS: [&str; 10] =
    ["if", "while", "match", "return", "in", "break", "mut", "else", "let", "as"];

pub fn made(tokens: TokenStream) -> Vec<TokenTree> {
    proc_macro::TokenStream::from(tokens).into_iter().collect()
}

pub fn given(tokens: &[TokenTree]) -> TokenStream {
    stream(tokens).into()
}

/// A word that is no keyword, lifetime or label.
pub fn name_at(tokens: &[TokenTree], at: usize) -> Option<String> {
    tokens.word(at).filter(|word| {
        !KEYWORDS.contains(&word.as_str()) && !tokens.is_punct(at.wrapping_sub(1), '\'')
    })
}

/// How often a word occurs, at any depth.
pub fn occurrences(tokens: &[TokenTree], is_meant: &dyn Fn(&str) -> bool) -> usize {
    let count = |token: &TokenTree| match token {
        TokenTree::Ident(word) => usize::from(is_meant(&word.to_string())),
        TokenTree::Group(group) => occurrences(&contents(group), is_meant),
        // A format string may name a variable.
        TokenTree::Literal(text) => {
            text.to_string().split(['{', '}', ':']).filter(|part| is_meant(part)).count()
        }
        TokenTree::Punct(_) => 0,
    };
    tokens.iter().map(count).sum()
}

/// Whether the token before `at` is a `.`, and not the end of a `..`.
pub fn follows_dot(tokens: &[TokenTree], at: usize) -> bool {
    let is_range = matches!(tokens.get(at.wrapping_sub(2)), Some(TokenTree::Punct(first)) if first.as_char() == '.' && first.spacing() == Spacing::Joint);
    tokens.is_punct(at.wrapping_sub(1), '.') && !is_range
}

/// Where the path begins whose last name is about to be added to `tokens`. `None` if it has generics.
pub fn path_start(tokens: &[TokenTree], mut at: usize) -> Option<usize> {
    while at >= 2 && tokens.is_punct(at - 1, ':') && tokens.is_punct(at - 2, ':') {
        match name_at(tokens, at.wrapping_sub(3)) {
            Some(_) => at -= 3,
            _ if tokens.closes_angle(at.wrapping_sub(3))
                || matches!(tokens.get(at.wrapping_sub(3)), Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::None) =>
            {
                return None;
            }
            _ => return Some(at - 2),
        }
    }
    Some(at)
}

/// Where `::<…>` ends, if that begins here.
fn turbofish_end(tokens: &[TokenTree], at: usize) -> Option<usize> {
    (tokens.is_punct(at, ':') && tokens.is_punct(at + 1, ':') && tokens.is_punct(at + 2, '<'))
        .then_some(())?;
    let mut depth = 0;
    let is_last = |&at: &usize| {
        depth += i32::from(tokens.is_punct(at, '<')) - i32::from(tokens.closes_angle(at));
        depth == 0
    };
    (at + 2..tokens.len()).find(is_last).map(|last| last + 1)
}

/// `name(arguments)` or `name::<types>(arguments)`.
pub struct Call<'a> {
    pub name: String,
    /// The tokens before the arguments.
    pub head: &'a [TokenTree],
    pub arguments: Group,
    pub end: usize,
}

impl<'a> Call<'a> {
    pub fn at(tokens: &'a [TokenTree], at: usize) -> Option<Self> {
        let name = name_at(tokens, at)?;
        let open = turbofish_end(tokens, at + 1).unwrap_or(at + 1);
        let TokenTree::Group(arguments) = tokens.get(open)? else { return None };
        let call =
            Call { name, head: &tokens[at..open], arguments: arguments.clone(), end: open + 1 };
        (arguments.delimiter() == Delimiter::Parenthesis).then_some(call)
    }

    pub fn line(&self) -> u32 {
        self.head[0].span().line() as u32
    }

    pub fn write(&self, arguments: &Group, out: &mut Vec<TokenTree>) {
        out.extend(self.head.iter().cloned().chain([arguments.clone().into()]));
    }

    /// The `s` of `scope(|s| …)`.
    pub fn closure_parameter(&self) -> Option<String> {
        let tokens = contents(&self.arguments);
        let at = usize::from(tokens.is_word(0, "move"));
        tokens.word(at + 1).filter(|word| tokens.is_punct(at, '|') && word != "mut")
    }
}
