//! What a body calls, and what it hands to rayon. Rayon does not tell a worker who sent its job,
//! so the recorder works that out from these lists.

use crate::tokens::{Tokens, contents, split_at_commas, stream};
use proc_macro::{Delimiter, TokenTree};
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fork {
    #[default]
    None,
    /// `install`, which moves one job to the pool.
    One,
    Many,
}

/// Names are kept as hashes: functions' names, and the literals that name regions.
#[derive(Default)]
pub struct Calls {
    pub called: BTreeSet<u32>,
    /// Those that stand in a parallel loop, a `join` or the like.
    pub forked: BTreeSet<u32>,
    /// The regions that are open where the body forks.
    pub around: BTreeSet<u32>,
    pub fork: Fork,
    pub declares_work: bool,
}

pub fn hash(name: &str) -> u32 {
    let mut hasher = DefaultHasher::new();
    name.trim_start_matches("r#").hash(&mut hasher);
    hasher.finish() as u32
}

impl Calls {
    pub fn of(body: &[TokenTree], own_name: &str) -> Self {
        let mut calls = Calls::default();
        calls.scan(body, own_name, false, Vec::new());
        calls
    }

    fn scan(&mut self, tokens: &[TokenTree], own_name: &str, in_fork: bool, mut open: Vec<u32>) {
        let mut forking = in_fork;
        for (at, token) in tokens.iter().enumerate() {
            if let TokenTree::Group(group) = token {
                self.scan(&contents(group), own_name, forking, open.clone());
            } else if tokens.is_punct(at, ';') {
                forking = in_fork;
            } else if let Some(region) = region_name(tokens, at) {
                self.note(region, forking);
                open.push(region);
            } else if let Some(word) = tokens.word(at) {
                let fork = fork_at(tokens, at, &word);
                if fork != Fork::None {
                    forking = true;
                    self.fork = self.fork.max(fork);
                    self.around.extend(&open);
                }
                // `cell.update()` in `Patch::update` is no sign of recursion.
                let on_another =
                    at > 1 && tokens.is_punct(at - 1, '.') && !tokens.is_word(at - 2, "self");
                let named = if word == own_name {
                    is_call(tokens, at) && !on_another
                } else {
                    is_call(tokens, at) || (forking && is_argument(tokens, at))
                };
                if named {
                    self.note(hash(&word), forking);
                }
                self.declares_work |= tokens.macro_call(at, "work").is_some();
            }
        }
    }

    fn note(&mut self, name: u32, forking: bool) {
        self.called.insert(name);
        if forking {
            self.forked.insert(name);
        }
    }
}

fn region_name(tokens: &[TokenTree], at: usize) -> Option<u32> {
    let arguments = tokens.macro_call(at, "region").or_else(|| tokens.macro_call(at, "start"))?;
    Some(hash(&stream(split_at_commas(&contents(&arguments)).first()?).to_string()))
}

fn is_call(tokens: &[TokenTree], at: usize) -> bool {
    let turbofish = tokens.is_punct(at + 1, ':') && tokens.is_punct(at + 3, '<');
    turbofish || tokens.group(at + 1, Delimiter::Parenthesis).is_some()
}

/// Whether the word may be a function passed by name, as in `for_each(Patch::update)`.
fn is_argument(tokens: &[TokenTree], at: usize) -> bool {
    let starts = at == 0 || tokens.is_punct(at - 1, ',') || tokens.is_punct(at - 1, ':');
    starts && (at + 1 == tokens.len() || tokens.is_punct(at + 1, ','))
}

fn fork_at(tokens: &[TokenTree], at: usize, word: &str) -> Fork {
    let is_method = tokens.is_punct(at.wrapping_sub(1), '.');
    let of_std = at > 2 && tokens.is_word(at - 3, "thread");
    let arguments = tokens.group(at + 1, Delimiter::Parenthesis).map(|group| contents(&group));
    // `path.join(name)` and `handle.join()` take no closure.
    let takes_closure = arguments.is_some_and(|a| a.is_punct(0, '|') || a.is_word(0, "move"));
    let forks = match word {
        _ if !is_call(tokens, at) || of_std => false,
        "into_par_iter" => true,
        "install" => return Fork::One,
        "join"
        | "join_context"
        | "broadcast"
        | "scope"
        | "scope_fifo"
        | "in_place_scope"
        | "in_place_scope_fifo" => takes_closure || !is_method,
        _ => word.starts_with("par_"),
    };
    if forks { Fork::Many } else { Fork::None }
}
