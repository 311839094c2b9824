//! Reading and making plain tokens.

use proc_macro::{Delimiter, Group, Literal, Spacing, Span, TokenStream, TokenTree};

pub struct Error {
    span: Span,
    message: String,
}

impl Error {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Error { span, message: message.into() }
    }

    pub fn into_tokens(self) -> TokenStream {
        let mut tokens = code("::core::compile_error!");
        tokens.extend([group(Delimiter::Brace, TokenTree::from(Literal::string(&self.message)))]);
        let at_the_fault = |mut token: TokenTree| {
            token.set_span(self.span);
            token
        };
        tokens.into_iter().map(at_the_fault).collect()
    }
}

/// Tokens from source text of our own.
pub fn code(text: &str) -> TokenStream {
    text.parse().expect("generated code is valid Rust")
}

pub fn group(delimiter: Delimiter, inside: impl Into<TokenStream>) -> TokenTree {
    Group::new(delimiter, inside.into()).into()
}

/// `old` with other contents. Lints take it for the user's own, since it keeps its span.
pub fn refill(old: &Group, inside: impl IntoIterator<Item = TokenTree>) -> Group {
    let inside: Vec<TokenTree> = inside.into_iter().collect();
    let mut new = Group::new(
        old.delimiter(),
        (0..inside.len()).map(|at| keeping_precedence(&inside, at)).collect(),
    );
    new.set_span(old.span());
    new
}

/// The compiler ignores the invisible group around a `macro_rules!` fragment once a macro has passed
/// it on, and would read `$sum * 10` as `1 + 1 * 10`. So there it gets parentheses.
fn keeping_precedence(tokens: &[TokenTree], at: usize) -> TokenTree {
    let TokenTree::Group(fragment) = &tokens[at] else { return tokens[at].clone() };
    let is_operator = |tokens: &[TokenTree], at: usize, more: &str| {
        "+-*/%^&|<>!".chars().chain(more.chars()).any(|operator| tokens.is_punct(at, operator))
            || tokens.is_word(at, "as")
    };
    let is_generic = tokens.is_punct(at.wrapping_sub(1), '<') && tokens.is_punct(at + 1, ',')
        || tokens.is_punct(at + 1, '>')
            && "<,".chars().any(|before| tokens.is_punct(at.wrapping_sub(1), before));
    let is_an_operand = is_operator(tokens, at + 1, ".?") && !tokens.is_punct(at + 1, '!')
        || is_operator(tokens, at.wrapping_sub(1), ".")
            && !tokens.is_punct(at - 1, '>')
            && !tokens.is_punct(at + 1, ':')
        || tokens.is_punct(at + 1, '=') && tokens.is_punct(at + 2, '=')
        || tokens.group(at + 1, Delimiter::Bracket).is_some();
    if fragment.delimiter() != Delimiter::None || is_generic || !is_an_operand {
        return tokens[at].clone();
    }
    // Types and items have such signs too.
    let inside = flatten(fragment.stream());
    let is_range = |at: usize| inside.is_punct(at, '.') && inside.is_punct(at + 1, '.');
    let has_operator = (0..inside.len()).any(|at| is_operator(&inside, at, "=") || is_range(at));
    let is_no_expression = inside.closes_angle(inside.len().wrapping_sub(1))
        && !inside.iter().any(|token| token.to_string() == "as")
        || inside.is_punct(inside.len().wrapping_sub(1), ';')
        || ["fn", "pub", "impl", "let", "struct"].iter().any(|word| inside.is_word(0, word));
    if has_operator && !is_no_expression {
        group(Delimiter::Parenthesis, fragment.stream())
    } else {
        tokens[at].clone()
    }
}

pub fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

pub fn contents(group: &Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

/// The tokens without the invisible groups that `macro_rules!` puts around its fragments.
pub fn flatten(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flatten(group.stream()),
        other => vec![other],
    };
    tokens.into_iter().flat_map(open).collect()
}

/// Questions about the token at an index, which may lie outside the slice.
pub trait Tokens {
    fn word(&self, at: usize) -> Option<String>;
    fn is_punct(&self, at: usize, punct: char) -> bool;
    fn group(&self, at: usize, delimiter: Delimiter) -> Option<Group>;
    /// Whether the token is a `>` that closes generics, and not the tip of `->` or `=>`.
    fn closes_angle(&self, at: usize) -> bool;

    fn is_word(&self, at: usize, word: &str) -> bool {
        self.word(at).is_some_and(|found| found == word)
    }

    /// The arguments, if `name!(…)` starts here.
    fn macro_call(&self, at: usize, name: &str) -> Option<Group> {
        let delimiters = [Delimiter::Parenthesis, Delimiter::Brace, Delimiter::Bracket];
        (self.is_punct(at + 1, '!') && self.is_word(at, name))
            .then(|| delimiters.into_iter().find_map(|delimiter| self.group(at + 2, delimiter)))?
    }
}

impl Tokens for [TokenTree] {
    fn word(&self, at: usize) -> Option<String> {
        match self.get(at)? {
            TokenTree::Ident(ident) => Some(ident.to_string()),
            _ => None,
        }
    }

    fn is_punct(&self, at: usize, punct: char) -> bool {
        matches!(self.get(at), Some(TokenTree::Punct(found)) if found.as_char() == punct)
    }

    fn group(&self, at: usize, delimiter: Delimiter) -> Option<Group> {
        match &flatten(self.get(at).cloned())[..] {
            [TokenTree::Group(group)] if group.delimiter() == delimiter => Some(group.clone()),
            _ => None,
        }
    }

    fn closes_angle(&self, at: usize) -> bool {
        let arrow = matches!(self.get(at.wrapping_sub(1)), Some(TokenTree::Punct(before))
            if before.spacing() == Spacing::Joint && matches!(before.as_char(), '-' | '='));
        self.is_punct(at, '>') && !arrow
    }
}

/// Splits a list of expressions, passing over the commas in `f::<A, B>()` and `<T<A, B>>::N`.
pub fn split_at_commas(tokens: &[TokenTree]) -> Vec<&[TokenTree]> {
    let (mut parts, mut start, mut angles) = (Vec::new(), 0, 0_usize);
    for at in 0..tokens.len() {
        let follows = |punct| tokens.is_punct(at.wrapping_sub(1), punct);
        let in_a_path = angles > 0 || at == start || follows(':') || follows('=');
        if tokens.is_punct(at, '<') && in_a_path {
            angles += 1;
        } else if tokens.closes_angle(at) {
            angles = angles.saturating_sub(1);
        } else if tokens.is_punct(at, ',') && angles == 0 {
            parts.push(&tokens[start..at]);
            start = at + 1;
        }
    }
    parts.push(&tokens[start..]);
    parts.retain(|part| !part.is_empty());
    parts
}
