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
    /// Pairs of a function and a name in a closure that is passed to it.
    pub handed: BTreeSet<u64>,
    pub fork: Fork,
    pub recurses: bool,
    pub declares_work: bool,
}

pub fn hash(name: &str) -> u32 {
    let mut hasher = DefaultHasher::new();
    name.trim_start_matches("r#").hash(&mut hasher);
    hasher.finish() as u32
}

/// Where in a body we are.
#[derive(Clone, Default)]
struct Position {
    in_fork: bool,
    open_regions: Vec<u32>,
    /// The functions to which the closures around us are passed.
    takers: Vec<u32>,
}

impl Calls {
    pub fn of(body: &[TokenTree], own_name: &str) -> Self {
        let mut calls = Calls::default();
        calls.scan(body, own_name, Position::default());
        calls
    }

    fn scan(&mut self, tokens: &[TokenTree], own_name: &str, mut here: Position) {
        let began_in_fork = here.in_fork;
        for (at, token) in tokens.iter().enumerate() {
            if let TokenTree::Group(group) = token {
                let (inside, mut there) = (contents(group), here.clone());
                let has_closure = (0..inside.len()).any(|at| inside.is_punct(at, '|'));
                there.takers.extend(
                    tokens
                        .word(at.wrapping_sub(1))
                        .filter(|_| has_closure)
                        .map(|taker| hash(&taker)),
                );
                self.scan(&inside, own_name, there);
            } else if tokens.is_punct(at, ';') {
                here.in_fork = began_in_fork;
            } else if let Some(region) = region_name(tokens, at) {
                self.note(region, &here);
                here.open_regions.push(region);
            } else if let Some(word) = tokens.word(at) {
                let fork = fork_at(tokens, at, &word);
                if fork != Fork::None {
                    here.in_fork = true;
                    self.fork = self.fork.max(fork);
                    self.around.extend(&here.open_regions);
                }
                if is_call(tokens, at) || (here.in_fork && is_argument(tokens, at)) {
                    self.note(hash(&word), &here);
                }
                // `cell.update()` in `Patch::update` is no sure sign of recursion.
                let on_another =
                    at > 1 && tokens.is_punct(at - 1, '.') && !tokens.is_word(at - 2, "self");
                self.recurses |= word == own_name && is_call(tokens, at) && !on_another;
                self.declares_work |= tokens.macro_call(at, "work").is_some();
            }
        }
    }

    fn note(&mut self, name: u32, here: &Position) {
        self.called.insert(name);
        self.forked.extend(here.in_fork.then_some(name));
        self.handed
            .extend(here.takers.iter().map(|&taker| u64::from(taker) << 32 | u64::from(name)));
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
