//! The methods of pools, scopes and threads. There are two rewrites, since a receiver that is a
//! variable must not be moved, nor borrowed in another way than its method does.
//!
//! ```text
//! pool().install(f)  →  pool().__profiled_value().forker(LINE).install(f)
//! pool.install(f)    →  match pool.__profiled_type().fork(LINE, WAITS) { k => pool.install(k.origin().carry(f)) }
//! ```

use super::super::site::local;
use super::syntax::{Call, KEYWORDS, follows_dot, given, made, occurrences, path_start};
use crate::tokens::{Tokens, contents, refill};
use proc_macro::{Delimiter, Group, TokenTree};
use proc_macro2::TokenStream;
use quote::quote;

/// Where the receiver begins, if it is a variable or a field of one. The tokens end with its dot.
pub fn place(tokens: &[TokenTree]) -> Option<usize> {
    let mut at = tokens.len().checked_sub(2)?;
    while follows_dot(tokens, at)
        && !matches!(tokens[at], TokenTree::Group(_) | TokenTree::Punct(_))
        && !tokens.is_word(at, "await")
    {
        at = at.checked_sub(2)?;
    }
    tokens.word(at).filter(|_| !follows_dot(tokens, at)).and_then(|_| path_start(tokens, at))
}

/// Whether the receiver is the value of a call. The tokens end with its dot.
fn is_returned(tokens: &[TokenTree]) -> bool {
    let last = tokens.len().wrapping_sub(2);
    let is_callee = |at: usize| {
        tokens.word(at).is_some_and(|word| !KEYWORDS.contains(&word.as_str()))
            || tokens.closes_angle(at)
            || matches!(tokens.get(at), Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis)
    };
    tokens.is_punct(last, '?')
        || (tokens.group(last, Delimiter::Parenthesis).is_some() && is_callee(last.wrapping_sub(1)))
}

/// Whether an argument compiles the same when it is passed through a generic function: a name, or
/// a closure that needs no hint of its parameters or of the type to coerce its value to.
fn needs_no_hint(argument: &[TokenTree]) -> bool {
    fn gives_a_pointer(tokens: &[TokenTree]) -> bool {
        (0..tokens.len()).any(|at| match &tokens[at] {
            TokenTree::Group(group) => {
                gives_a_pointer(&contents(group))
                    && (group.delimiter() == Delimiter::Brace
                        || ["Ok", "Err", "Some"]
                            .iter()
                            .any(|name| tokens.is_word(at.wrapping_sub(1), name)))
            }
            // It may be coerced, or may borrow from what the closure has captured.
            TokenTree::Punct(sign) if sign.as_char() == '&' => {
                at == 0 || "|;>".chars().any(|before| tokens.is_punct(at - 1, before))
            }
            _ => {
                ["Box", "Arc", "Rc"].iter().any(|name| tokens.is_word(at, name))
                    && tokens.is_punct(at + 1, ':')
                    && !tokens.is_punct(at.wrapping_sub(1), '=')
            }
        })
    }
    let at = usize::from(argument.is_word(0, "move"));
    let is_closure = argument.is_punct(at, '|') && argument.is_punct(at + 1, '|');
    let is_name = argument.word(argument.len().wrapping_sub(1)).is_some()
        && path_start(argument, argument.len() - 1) == Some(0);
    is_name || (is_closure && (argument.is_punct(at + 2, '-') || !gives_a_pointer(argument)))
}

/// Splits before each argument that needs no hint, so that other commas do not matter.
fn split(tokens: &[TokenTree]) -> Vec<&[TokenTree]> {
    let tokens =
        &tokens[..tokens.len() - usize::from(tokens.is_punct(tokens.len().wrapping_sub(1), ','))];
    let is_break = |&at: &usize| {
        let rest = &tokens[at + 1..];
        tokens.is_punct(at, ',')
            && (rest.is_punct(0, '|') || rest.is_word(0, "move") || needs_no_hint(rest))
    };
    match (0..tokens.len()).find(is_break) {
        Some(comma) => vec![&tokens[..comma], &tokens[comma + 1..]],
        None => Vec::from_iter((!tokens.is_empty()).then_some(tokens)),
    }
}

/// `|scope| body` → `|scope| { let job = origin.job(); body }`, for a body that spawns. The closure
/// keeps its place, and with it the hint of its parameter's type.
fn with_job_inside(closure: &[TokenTree], origin: &proc_macro2::Ident) -> Option<TokenStream> {
    let open = usize::from(closure.is_word(0, "move"));
    let close = (open + 1..closure.len())
        .find(|&at| closure.is_punct(at, '|'))
        .filter(|_| closure.is_punct(open, '|'))?;
    let (head, body) = closure.split_at(if closure.is_punct(close + 1, '-') {
        closure.len() - 1
    } else {
        close + 1
    });
    let spawns = occurrences(body, &|word| word.starts_with("spawn")) > 0;
    let (head, body, job) = (given(head), given(body), local("job"));
    spawns.then(|| quote!(#head { let #job = #origin.job(); #body }))
}

/// `out` ends with the receiver and its dot.
pub fn rewrite(
    private: &TokenStream,
    call: &Call,
    arguments: &Group,
    is_on_scope: bool,
    out: &mut Vec<TokenTree>,
) -> bool {
    let (name, line, tokens) = (call.name.as_str(), call.line(), contents(arguments));
    let parts = split(&tokens);
    let has_comma = |part: &&[TokenTree]| crate::tokens::split_at_commas(part).len() > 1;
    // How many of the last arguments are jobs with no parameter, and whether the call waits for them.
    let (jobs, waits) = match (name, parts.len()) {
        ("install", 1) => (Some(1), true),
        ("join", count @ (0 | 2)) => (Some(count), true),
        ("spawn" | "spawn_fifo", 1) | ("spawn_scoped", 2) => (Some(1), false),
        ("scope" | "scope_fifo" | "in_place_scope" | "in_place_scope_fifo" | "broadcast", 1) => {
            (None, true)
        }
        _ => return false,
    };
    let probe = match place(out) {
        _ if call.head.len() > 1 => return false,
        None if is_returned(out) => quote!(__profiled_value),
        None => return false,
        Some(_) if is_on_scope => quote!(__profiled_reference),
        Some(start) => {
            let (fork, origin) = (local("fork"), local("origin"));
            let carried = match jobs.map(|jobs| parts.split_at(parts.len() - jobs)) {
                Some((others, jobs))
                    if jobs.iter().all(|job| needs_no_hint(job))
                        && !parts.iter().any(has_comma) =>
                {
                    let (others, jobs) = (
                        others.iter().map(|part| given(part)),
                        jobs.iter().map(|part| given(part)),
                    );
                    Some(quote!(#(#others,)* #(#origin.carry(#jobs)),*))
                }
                Some(_) => None,
                None => with_job_inside(parts[0], &origin),
            };
            // The receiver is named twice, which would make two values of a constant.
            let first = out[out.len() - 2].to_string();
            let may_be_made = first.starts_with(char::is_uppercase)
                && (name == "join" || first.contains(char::is_lowercase) || first.len() == 1);
            let Some(carried) = carried.filter(|_| !may_be_made) else { return false };
            let (receiver, name) = (given(&out.split_off(start)), given(call.head));
            let arguments = given(&[refill(arguments, made(carried)).into()]);
            out.extend(made(quote!(#private::same!(match #receiver __profiled_type().__profiled_fork(#line, #waits) {
                #fork => match #fork.origin() { #origin => #receiver #name #arguments },
            }))));
            return true;
        }
    };
    out.extend(made(quote!(#probe().__profiled_forker(#line).)));
    call.write(arguments, out);
    true
}
