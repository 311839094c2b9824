//! Finds items and their parts in plain tokens. Bodies are never parsed, so code that is half
//! typed, or newer than this crate, passes through untouched.

use crate::tokens::{Tokens, contents, flatten, refill};
use proc_macro::{Delimiter, Group, Span, TokenStream, TokenTree};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    /// An `impl`, `trait` or `mod`.
    Block,
    Extern,
    Other,
}

#[derive(Clone)]
pub struct Item {
    pub kind: Kind,
    /// What stands in the brackets of each outer attribute, beside its `#`.
    attributes: Vec<(TokenTree, Group)>,
    /// From the visibility up to the body, or through the `;`.
    pub head: Vec<TokenTree>,
    pub body: Option<Group>,
}

impl Item {
    /// The item at the start of `tokens`, and how many tokens it takes; `None` at a statement.
    pub fn parse(tokens: &[TokenTree]) -> Option<(Item, usize)> {
        if let Some(TokenTree::Group(fragment)) = tokens.first()
            && fragment.delimiter() == Delimiter::None
            && let Some((item, _)) = Item::parse(&contents(fragment))
        {
            return Some((item, 1));
        }
        let mut attributes = Vec::new();
        let mut start = 0;
        while let Some(brackets) = tokens.group(start + 1, Delimiter::Bracket)
            && tokens.is_punct(start, '#')
        {
            attributes.push((tokens[start].clone(), brackets));
            start += 2;
        }
        let rest = &tokens[start..];
        let (kind, may_have_body) = classify(rest)?;
        let end = find_end(rest, may_have_body)?;
        let body = rest.group(end, Delimiter::Brace);
        let head = rest[..end + usize::from(body.is_none())].to_vec();
        Some((Item { kind, attributes, head, body }, start + end + 1))
    }

    fn position(&self, keyword: &str) -> Option<usize> {
        (0..self.head.len()).find(|&at| self.head.is_word(at, keyword))
    }

    /// Where a function's `const`, `async` or the like stands, if it has one.
    pub fn qualifier(&self, word: &str) -> Option<Span> {
        let at = self.position(word).filter(|&at| Some(at) < self.position("fn"))?;
        Some(self.head[at].span())
    }

    /// A function's name.
    pub fn name(&self) -> Option<TokenTree> {
        flatten(self.head.get(self.position("fn")? + 1).cloned()).pop()
    }

    /// The tokens inside each attribute.
    pub fn attributes(&self) -> impl Iterator<Item = Vec<TokenTree>> {
        self.attributes.iter().map(|(_, brackets)| flatten(brackets.stream()))
    }

    /// Removes the item's own `#[profiled]`, and returns its place and options.
    pub fn take_own_attribute(&mut self) -> Option<(Span, TokenStream)> {
        let (index, found) = self.attributes().enumerate().find_map(|(index, inside)| {
            let options = inside.group(inside.len().checked_sub(1)?, Delimiter::Parenthesis);
            let name = inside.len().checked_sub(1 + usize::from(options.is_some()))?;
            let options = options.map_or_default(|group| group.stream());
            inside.is_word(name, "profiled").then(|| (index, (inside[name].span(), options)))
        })?;
        self.attributes.remove(index);
        Some(found)
    }

    pub fn replace_body(&mut self, inside: impl IntoIterator<Item = TokenTree>) {
        self.body = self.body.as_ref().map(|old| refill(old, inside));
    }

    /// Puts statements before the first statement of the body. Inner attributes have to stay
    /// ahead of them, and so do leading items, or clippy finds an item after a statement.
    pub fn prepend(&mut self, statements: TokenStream) {
        let Some(mut tokens) = self.body.as_ref().map(contents) else { return };
        let mut at = inner_attributes(&tokens);
        while let Some((_, length)) = Item::parse(&tokens[at..]) {
            at += length;
        }
        tokens.splice(at..at, statements);
        self.replace_body(tokens);
    }

    pub fn into_tokens(self) -> TokenStream {
        let attributes = self.attributes.into_iter().flat_map(|(hash, rest)| [hash, rest.into()]);
        attributes.chain(self.head).chain(self.body.map(TokenTree::from)).collect()
    }
}

/// How many tokens the `#![…]` at the start take.
pub fn inner_attributes(tokens: &[TokenTree]) -> usize {
    let is_attribute = |at| tokens.is_punct(at, '#') && tokens.is_punct(at + 1, '!');
    (0..).step_by(3).find(|&at| !is_attribute(at)).unwrap_or(0).min(tokens.len())
}

/// The kind of item that starts here, and whether braces can end it.
fn classify(tokens: &[TokenTree]) -> Option<(Kind, bool)> {
    // No item has more qualifiers than `pub(crate) default const async unsafe extern "C" fn`.
    let tokens = flatten(tokens.iter().take(10).cloned());
    let mut at = usize::from(tokens.is_word(0, "pub"));
    at += usize::from(at == 1 && tokens.group(1, Delimiter::Parenthesis).is_some());
    loop {
        let next = tokens.word(at + 1);
        match (tokens.word(at)?.as_str(), next.as_deref()) {
            ("fn", _) => return Some((Kind::Function, true)),
            ("impl" | "trait" | "mod", _) => return Some((Kind::Block, true)),
            ("struct" | "enum" | "union", Some(_)) => return Some((Kind::Other, true)),
            ("macro_rules", _) => return Some((Kind::Other, true)),
            ("const", Some("fn" | "unsafe" | "async" | "extern")) => at += 1,
            ("use", _) | ("const" | "static" | "type", Some(_)) | ("extern", Some("crate")) => {
                return Some((Kind::Other, false));
            }
            ("default" | "async" | "unsafe" | "safe" | "auto", Some(_)) => at += 1,
            ("extern", _) => {
                at += 1 + usize::from(matches!(tokens.get(at + 1), Some(TokenTree::Literal(_))));
                if tokens.group(at, Delimiter::Brace).is_some() {
                    return Some((Kind::Extern, true));
                }
            }
            _ => return None,
        }
    }
}

/// The index of the item's body or `;`. Braces in `Array<{ N }>` and `-> ty! {}` are no body.
fn find_end(tokens: &[TokenTree], may_have_body: bool) -> Option<usize> {
    let mut angles = 0_usize;
    (0..tokens.len()).find(|&at| {
        angles += usize::from(tokens.is_punct(at, '<'));
        angles = angles.saturating_sub(usize::from(tokens.closes_angle(at)));
        let of_a_macro = at > 1 && tokens.is_punct(at - 1, '!') && tokens.word(at - 2).is_some();
        let is_body = angles == 0 && !of_a_macro && tokens.group(at, Delimiter::Brace).is_some();
        tokens.is_punct(at, ';') || (may_have_body && is_body)
    })
}
