//! Rewrites the forks in a body, so that their jobs carry the call path.
//!
//! It changes the user's tokens, and goes by names alone. So each
//! rewrite lets the compiler choose by type: rayon's and the standard library's forks are carried,
//! and anything else that has their names is called as it was. The runtime's `fork` folder has the
//! other half. Where a rewrite could change what compiles, the call is left alone.

mod chain;
mod functions;
mod methods;
mod syntax;
mod untouched;

use crate::item::Item;
use crate::tokens::{Tokens, contents, refill};
use chain::Chain;
use proc_macro::{Delimiter, Group, TokenTree};
use proc_macro2::TokenStream;
use quote::quote;
use syntax::{Call, follows_dot, made, name_at, occurrences, path_start};
use untouched::end_of_untouched;

/// In place of a line, this has a carrier join the fork that runs it.
const SAME_FORK: u32 = 0;

/// `items.par_iter().for_each(f)` → `items.par_iter().CARRIER.for_each(f)`
fn carrier(line: u32) -> TokenStream {
    quote!(.__profiled_value().__profiled_iterator(#line))
}

/// Returns the import that the body needs, if it has changed.
pub fn carry(item: &mut Item, private: &TokenStream) -> Option<TokenStream> {
    let body = contents(item.body.as_ref()?);
    let mut rewrite = Rewrite {
        private,
        body: &body,
        bound: Vec::new(),
        scopes: Vec::new(),
        iterators: Vec::new(),
    };
    rewrite.read_signature(&item.head);
    item.replace_body(rewrite.tokens(&body, false)?);
    Some(quote!(use #private::fork::traits::*;))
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
            out.extend(made(carrier(tokens.last()?.span().line() as u32)));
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
        let is_a_variable =
            self.bound.contains(&call.name) && path_start(out, out.len()) == Some(out.len());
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
            out.splice(dot..dot, made(carrier(call.line())));
            // Their closures run outside the jobs that the consumer sees, so they need a carrier too.
            for dot in flat_maps.drain(..).rev() {
                out.splice(dot..dot, made(carrier(SAME_FORK)));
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
