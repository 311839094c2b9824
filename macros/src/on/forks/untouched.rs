//! The parts of a body in which nothing may be rewritten.

use super::syntax::KEYWORDS;
use crate::tokens::Tokens;
use proc_macro::{Delimiter, TokenTree};

/// Their arguments are plain expressions, whose text they do not show.
const PLAIN_MACROS: [&str; 12] = [
    "assert_eq",
    "assert_ne",
    "debug_assert_eq",
    "debug_assert_ne",
    "vec",
    "format",
    "print",
    "println",
    "eprint",
    "eprintln",
    "write",
    "writeln",
];
/// Attributes, most macros, constants and nested items are passed over.
pub fn end_of_untouched(tokens: &[TokenTree], at: usize) -> Option<usize> {
    let is_group = |at: usize| matches!(tokens.get(at), Some(TokenTree::Group(_)));
    if tokens.is_punct(at, '#') {
        return (at + 1..at + 3).find(|&at| is_group(at)).map(|group| group + 1);
    }
    if tokens.is_punct(at, '<') && tokens.group(at + 1, Delimiter::Brace).is_some() {
        return Some(at + 2);
    }
    let word = tokens.word(at)?;
    if tokens.is_punct(at + 1, '!')
        && !KEYWORDS.contains(&word.as_str())
        && !PLAIN_MACROS.contains(&word.as_str())
    {
        let length = if word == "macro_rules" { 4 } else { 3 };
        return is_group(at + length - 1).then_some(at + length);
    }
    let follows = |punct| tokens.is_punct(at.wrapping_sub(1), punct);
    let is_braced = |at: usize| tokens.group(at, Delimiter::Brace).is_some();
    let ends_at_braces = match word.as_str() {
        "const" | "static"
            if follows('*') || follows('\'') || tokens.is_word(at.wrapping_sub(1), "raw") =>
        {
            return None;
        }
        "const" | "static" => !tokens.is_punct(at + 2, ':') && !tokens.is_punct(at + 3, ':'),
        "fn" | "mod" | "trait" | "enum" | "struct" if tokens.word(at + 1).is_some() => true,
        "impl" => true,
        "use" if !tokens.is_punct(at + 1, '<') => false,
        _ => return None,
    };
    (at..tokens.len())
        .find(|&at| tokens.is_punct(at, ';') || (ends_at_braces && is_braced(at)))
        .map(|last| last + 1)
}
