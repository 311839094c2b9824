//! Rewrites the forks in a body, so that their jobs carry the call path.
//!
//! This is the one place where the user's tokens are changed, and it goes by names alone. So each
//! rewrite lets the compiler choose by type: rayon's and the standard library's forks are carried,
//! and anything else that has their names is called as it was. The runtime's `fork` folder has the
//! other half. Where a rewrite could change what compiles, the call is left alone.

mod chain;
mod functions;
mod methods;

use crate::item::{Item, inner_attributes};
use crate::tokens::{Tokens, contents, refill, stream};
use chain::{Chain, turbofish_end};
use proc_macro::{Delimiter, Group, Spacing, TokenTree};
use proc_macro2::TokenStream;
use quote::quote;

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
/// An expression may follow these, so they begin no call, path or macro.
const KEYWORDS: [&str; 10] =
    ["if", "while", "match", "return", "in", "break", "mut", "else", "let", "as"];

/// In place of a line, this has a carrier join the fork that runs it.
const SAME_FORK: u32 = 0;

pub fn carry(item: &mut Item, private: &TokenStream) {
    let Some(body) = item.body.as_ref().map(contents) else { return };
    let mut rewrite = Rewrite {
        private,
        body: &body,
        bound: Vec::new(),
        scopes: Vec::new(),
        iterators: Vec::new(),
    };
    rewrite.read_signature(&item.head);
    if let Some(mut tokens) = rewrite.tokens(&body, false) {
        let at = inner_attributes(&tokens);
        tokens.splice(at..at, made(quote!(use #private::fork::traits::*;)));
        item.replace_body(tokens);
    }
}

fn made(tokens: TokenStream) -> Vec<TokenTree> {
    proc_macro::TokenStream::from(tokens).into_iter().collect()
}

fn given(tokens: &[TokenTree]) -> TokenStream {
    stream(tokens).into()
}

/// A word that is no keyword, lifetime or label.
fn name_at(tokens: &[TokenTree], at: usize) -> Option<String> {
    tokens.word(at).filter(|word| {
        !KEYWORDS.contains(&word.as_str()) && !tokens.is_punct(at.wrapping_sub(1), '\'')
    })
}

/// How often a word occurs, at any depth.
fn occurrences(tokens: &[TokenTree], is_meant: &dyn Fn(&str) -> bool) -> usize {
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

struct Rewrite<'a> {
    private: &'a TokenStream,
    body: &'a [TokenTree],
    /// The names of forking functions that may be variables here.
    bound: Vec<String>,
    /// The variables that hold a scope.
    scopes: Vec<String>,
    /// Those that hold a parallel iterator, and are used just once.
    iterators: Vec<String>,
}

impl Rewrite<'_> {
    fn read_signature(&mut self, head: &[TokenTree]) {
        let mentions =
            |tokens: &[TokenTree], part: &str| occurrences(tokens, &|word| word.contains(part)) > 0;
        for group in (0..head.len()).filter_map(|at| head.group(at, Delimiter::Parenthesis)) {
            let parameters = contents(&group);
            self.note_bindings(&parameters);
            for (at, name) in
                (0..parameters.len()).filter_map(|at| Some((at, parameters.word(at)?)))
            {
                let rest = parameters
                    .get(at + 2..)
                    .filter(|_| parameters.is_punct(at + 1, ':'))
                    .unwrap_or_default();
                let kind = &rest
                    [..(0..rest.len()).find(|&at| rest.is_punct(at, ',')).unwrap_or(rest.len())];
                if kind.is_punct(0, '&') && mentions(kind, "Scope") {
                    self.scopes.push(name);
                } else if kind.is_word(0, "impl") && mentions(kind, "ParallelIterator")
                    || is_bounded(head, kind)
                {
                    self.note_iterator(name, 1);
                }
            }
        }
    }

    /// For tokens that we cannot tell bindings in.
    fn note_bindings(&mut self, tokens: &[TokenTree]) {
        let is_there = |name: &&str| occurrences(tokens, &|word| word == *name) > 0;
        self.bound.extend(functions::NAMES.into_iter().filter(is_there).map(String::from));
    }

    /// The carrier takes it by value, which is harmless only if nothing else uses it.
    fn note_iterator(&mut self, name: String, mentions: usize) {
        if occurrences(self.body, &|word| word == name) == mentions {
            self.iterators.push(name);
        }
    }

    /// `None` if nothing has changed. With `is_consumed`, a parallel iterator at the end is about to run.
    fn tokens(&mut self, tokens: &[TokenTree], is_consumed: bool) -> Option<Vec<TokenTree>> {
        let (mut out, mut is_changed, mut at) = (Vec::new(), false, 0);
        let (mut chain, mut binding, mut flat_maps) = (Chain::default(), None, Vec::new());
        while at < tokens.len() {
            if let Some(end) = end_of_untouched(tokens, at) {
                chain.pass_over(tokens, at);
                if !tokens.is_word(at, "use") {
                    self.note_bindings(&tokens[at..end]);
                }
                out.extend_from_slice(&tokens[at..end]);
                at = end;
                continue;
            }
            if let Some(call) = Call::at(tokens, at) {
                is_changed |= self.call(&call, &mut chain, &mut flat_maps, &mut out);
                at = call.end;
                continue;
            }
            if tokens.is_word(at, "let") {
                binding = tokens.word(at + 1).filter(|_| tokens.is_punct(at + 2, '='));
            } else if tokens.is_punct(at, ';')
                && let Some(name) = binding.take().filter(|_| chain.is_unconsumed())
            {
                self.note_iterator(name, 2);
            }
            let is_in_a_path = tokens.is_punct(at.wrapping_sub(1), ':')
                && tokens.is_punct(at.wrapping_sub(2), ':');
            let word = name_at(tokens, at).filter(|_| !follows_dot(tokens, at) && !is_in_a_path);
            self.bound
                .extend(word.clone().filter(|word| functions::NAMES.contains(&word.as_str())));
            chain.advance(tokens, at, word.is_some_and(|word| self.iterators.contains(&word)));
            let changed = if let TokenTree::Group(group) = &tokens[at] {
                self.group(group, false)
            } else {
                None
            };
            is_changed |= changed.is_some();
            out.push(changed.map_or_else(|| tokens[at].clone(), TokenTree::from));
            at += 1;
        }
        if is_consumed && chain.is_unconsumed() {
            out.extend(made(self.carrier(tokens.last()?)));
            is_changed = true;
        }
        is_changed.then_some(out)
    }

    fn group(&mut self, group: &Group, is_consumed: bool) -> Option<Group> {
        let tokens = contents(group);
        // An array's length is a constant.
        let is_length =
            |&at: &usize| group.delimiter() == Delimiter::Bracket && tokens.is_punct(at, ';');
        let (items, length) =
            tokens.split_at((0..tokens.len()).find(is_length).unwrap_or(tokens.len()));
        self.tokens(items, is_consumed)
            .map(|items| refill(group, items.into_iter().chain(length.iter().cloned())))
    }

    /// `items.par_iter().for_each(f)` → `items.par_iter().CARRIER.for_each(f)`
    fn carrier(&self, place: &TokenTree) -> TokenStream {
        let line = place.span().line() as u32;
        quote!(.__profiled_value().__profiled_iterator(#line))
    }

    /// Adds the call to `out`, which has all that came before it. Returns whether it has changed.
    /// `flat_maps` has the places of the chain's calls of that name.
    fn call(
        &mut self,
        call: &Call,
        chain: &mut Chain,
        flat_maps: &mut Vec<usize>,
        out: &mut Vec<TokenTree>,
    ) -> bool {
        let (name, is_method) = (call.name.as_str(), follows_dot(out, out.len()));
        let is_a_variable = self.bound.contains(&call.name)
            && functions::path_start(out, out.len()) == Some(out.len());
        let is_on_scope = is_method
            && name.starts_with("spawn")
            && methods::place(out).is_some_and(|place| self.is_scope(&out[place..out.len() - 1]));
        let (scopes, bound, parameter) =
            (self.scopes.len(), self.bound.len(), call.closure_parameter());
        if is_on_scope || (functions::NAMES.contains(&name) && name.contains("scope")) {
            self.scopes.extend(parameter.clone());
        }
        let changed = self.group(&call.arguments, matches!(name, "par_extend" | "from_par_iter"));
        self.scopes.truncate(scopes);
        // Other arguments may be a pattern, whose variables live on.
        parameter.inspect(|_| self.bound.truncate(bound));
        let arguments = changed.as_ref().unwrap_or(&call.arguments);
        if !is_method || !chain.is_parallel() {
            flat_maps.clear();
        }
        let is_rewritten = if !is_method {
            chain.begin_with_call(name);
            !is_a_variable && functions::rewrite(self.private, call, arguments, out)
        } else if chain.call_method(name) {
            let dot = out.len() - 1;
            out.splice(dot..dot, made(self.carrier(&call.head[0])));
            // Their closures run outside the jobs that the consumer sees, so they need a carrier too.
            for dot in flat_maps.drain(..).rev() {
                out.splice(
                    dot..dot,
                    made(quote!(.__profiled_value().__profiled_iterator(#SAME_FORK))),
                );
            }
            call.write(arguments, out);
            return true;
        } else {
            flat_maps.extend((name == "flat_map" && chain.is_parallel()).then(|| out.len() - 1));
            methods::rewrite(self.private, call, arguments, is_on_scope, out)
        };
        if !is_rewritten {
            call.write(arguments, out);
        }
        is_rewritten || changed.is_some()
    }

    fn is_scope(&self, receiver: &[TokenTree]) -> bool {
        receiver.len() == 1 && receiver.word(0).is_some_and(|name| self.scopes.contains(&name))
    }
}

/// Whether the type is a parameter with `ParallelIterator` among its bounds.
fn is_bounded(head: &[TokenTree], kind: &[TokenTree]) -> bool {
    let Some(name) = kind.word(0).filter(|_| kind.len() == 1) else { return false };
    let has_bound =
        |at: usize| head.word(at + 2).is_some_and(|bound| bound.contains("ParallelIterator"));
    (0..head.len()).any(|at| head.is_word(at, &name) && head.is_punct(at + 1, ':') && has_bound(at))
}

/// Whether the token before `at` is a `.`, and not the end of a `..`.
fn follows_dot(tokens: &[TokenTree], at: usize) -> bool {
    let is_range = matches!(tokens.get(at.wrapping_sub(2)), Some(TokenTree::Punct(first)) if first.as_char() == '.' && first.spacing() == Spacing::Joint);
    tokens.is_punct(at.wrapping_sub(1), '.') && !is_range
}

/// Attributes, most macros, constants and nested items are passed over.
fn end_of_untouched(tokens: &[TokenTree], at: usize) -> Option<usize> {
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

/// `name(arguments)` or `name::<types>(arguments)`.
struct Call<'a> {
    name: String,
    /// The tokens before the arguments.
    head: &'a [TokenTree],
    arguments: Group,
    end: usize,
}

impl<'a> Call<'a> {
    fn at(tokens: &'a [TokenTree], at: usize) -> Option<Self> {
        let name = name_at(tokens, at)?;
        let open = turbofish_end(tokens, at + 1).unwrap_or(at + 1);
        let TokenTree::Group(arguments) = tokens.get(open)? else { return None };
        let call =
            Call { name, head: &tokens[at..open], arguments: arguments.clone(), end: open + 1 };
        (arguments.delimiter() == Delimiter::Parenthesis).then_some(call)
    }

    fn line(&self) -> u32 {
        self.head[0].span().line() as u32
    }

    fn write(&self, arguments: &Group, out: &mut Vec<TokenTree>) {
        out.extend(self.head.iter().cloned().chain([arguments.clone().into()]));
    }

    /// The `s` of `scope(|s| …)`.
    fn closure_parameter(&self) -> Option<String> {
        let tokens = contents(&self.arguments);
        let at = usize::from(tokens.is_word(0, "move"));
        tokens.word(at + 1).filter(|word| tokens.is_punct(at, '|') && word != "mut")
    }
}
