//! Follows a chain of method calls, to find the call that runs a parallel iterator.

use super::syntax::follows_dot;
use crate::tokens::Tokens;
use proc_macro::TokenTree;

/// These run an iterator. A serial one is taken by value too.
const CONSUMERS: &str = "for_each for_each_with for_each_init count reduce reduce_with sum product min min_by min_by_key \
    max max_by max_by_key collect collect_into_vec collect_vec_list unzip unzip_into_vecs partition partition_map \
    try_for_each_with try_for_each_init try_reduce try_reduce_with find_any find_first find_last find_map_any \
    find_map_first find_map_last position_any position_first position_last";
/// These do too, but only borrow a serial one.
const BORROWING_CONSUMERS: &str = "try_for_each any all";
/// These give an iterator, whatever they are called on.
const ADAPTORS: &str = "par_iter par_iter_mut into_par_iter par_bridge par_chunks par_chunks_mut par_chunks_exact \
    par_chunks_exact_mut par_windows par_drain par_lines par_chars map map_with map_init filter filter_map flat_map \
    flat_map_iter flatten fold fold_with try_fold cloned copied enumerate zip zip_eq chain rev skip take step_by chunks \
    inspect with_min_len with_max_len";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|each| each == name)
}

fn sounds_parallel(name: &str) -> bool {
    name.split('_').any(|part| part == "par" || part == "parallel")
}

/// What the expression so far seems to be.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Chain {
    #[default]
    Other,
    /// It uses the names of serial iterators.
    Serial,
    /// A call has returned it, and it may be anything.
    Returned,
    /// Likewise, after a call whose name sounds parallel. The flag says that it is surely an iterator.
    Parallel(bool),
    /// A variable that holds a parallel iterator.
    Variable,
    /// `carry!` has been applied.
    Carried,
}

impl Chain {
    pub fn is_parallel(self) -> bool {
        matches!(self, Chain::Parallel(_) | Chain::Variable)
    }

    pub fn is_unconsumed(self) -> bool {
        matches!(self, Chain::Parallel(true) | Chain::Variable)
    }

    /// For a token that is not part of a call.
    pub fn advance(&mut self, tokens: &[TokenTree], at: usize, is_iterator: bool) {
        if is_iterator {
            *self = Chain::Variable;
        } else if !follows_dot(tokens, at + 1) && !tokens.is_punct(at, '?') {
            *self = Chain::Other;
        }
    }

    /// A macro such as `cfg_iter!(items)` may give either kind of iterator. It may also give a
    /// place, which must not be moved, unless its name says otherwise.
    pub fn pass_over(&mut self, tokens: &[TokenTree], at: usize) {
        *self = match tokens.word(at).filter(|_| tokens.is_punct(at + 1, '!')) {
            Some(name) if name == "carry" => Chain::Carried,
            Some(name)
                if (name.starts_with("cfg_")
                    || name.starts_with("maybe_")
                    || sounds_parallel(&name))
                    && (name.contains("iter") || name.contains("chunks")) =>
            {
                Chain::Parallel(true)
            }
            _ => Chain::Other,
        };
    }

    pub fn begin_with_call(&mut self, name: &str) {
        *self = if sounds_parallel(name) { Chain::Parallel(false) } else { Chain::Returned };
    }

    /// Returns whether the receiver is to be carried.
    pub fn call_method(&mut self, name: &str) -> bool {
        let (consumes, borrows) = (is_among(CONSUMERS, name), is_among(BORROWING_CONSUMERS, name));
        let is_carried = match *self {
            Chain::Parallel(_) => consumes || borrows,
            Chain::Variable => consumes,
            // A helper may have returned a parallel iterator.
            Chain::Returned => name.contains("for_each") && (consumes || borrows),
            Chain::Other | Chain::Serial | Chain::Carried => false,
        };
        *self = match *self {
            _ if consumes || borrows => Chain::Returned,
            Chain::Carried => Chain::Carried,
            _ if sounds_parallel(name) => Chain::Parallel(is_among(ADAPTORS, name)),
            Chain::Parallel(_) | Chain::Variable => {
                Chain::Parallel(self.is_unconsumed() && is_among(ADAPTORS, name))
            }
            Chain::Serial => Chain::Serial,
            _ if matches!(name, "iter" | "iter_mut" | "into_iter") => Chain::Serial,
            _ => Chain::Returned,
        };
        is_carried
    }
}
