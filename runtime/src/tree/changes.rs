//! Which of a tree's nodes have changed since a reader last asked. With it, a step or a phase costs
//! by what was touched, and not by the size of the tree.

use super::arena::Arena;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// Enough for twice the limit on nodes. Any node beyond always counts as changed.
const WORDS: usize = 1 << 14;

/// A bit for each node, by its index.
#[derive(Clone, Copy)]
pub struct Changes(&'static [AtomicU64]);

impl Changes {
    pub(super) fn new(arena: &Arena) -> Self {
        Changes(arena.zeros(WORDS + 1))
    }

    /// The word that has the bit of this node.
    pub(super) fn word_of(self, index: u32) -> &'static AtomicU64 {
        &self.0[(index as usize / 64).min(WORDS)]
    }

    /// Clears the bits of 64 nodes, from `64 * word` on, and returns what they were.
    #[inline]
    pub fn take(self, word: usize) -> u64 {
        match self.0[..WORDS].get(word) {
            Some(bits) if bits.load(Relaxed) == 0 => 0,
            Some(bits) => bits.swap(0, SeqCst),
            None => u64::MAX,
        }
    }
}
