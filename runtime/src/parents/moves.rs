//! Calls that have *moved*: a region around them was stopped by hand, and they go on under its
//! parent, in a continuation node.
//!
//! With `timer = start!("b")` after `timer = start!("a")`, the call of `b` begins in `a > b`, and
//! moves to `b` as `a` is stopped. A guard that was forgotten moves in just the same way, and must
//! not swallow the calls after it. So a continuation is *confirmed*, and gets a row of its own, only
//! once a call in it has been ended by its guard, or has moved on again.

use crate::shared::{Counter, Link};
use crate::tree::{Arena, Node, OwnSideTable, Role, SideTable};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

struct Move {
    /// For a continuation: where its latest call began.
    began_in: Link<Node>,
    is_confirmed: AtomicBool,
    /// For a node in which moved calls began: where the latest one went.
    went_to: Link<Node>,
    /// And how many there have been.
    calls: Counter,
}

pub struct Moves {
    table: SideTable<Move>,
    cut_short: &'static Link<Node>,
}

impl Moves {
    pub fn began_in(&self, node: &Node) -> Option<&'static Node> {
        self.table.get(node)?.began_in.get()
    }

    /// With the share of the node's calls that have moved.
    pub fn went_to(&self, node: &Node) -> Option<(&'static Node, f64)> {
        let own = self.table.get(node)?;
        Some((own.went_to.get()?, own.calls.get() as f64 / (own.calls.get() + node.calls()) as f64))
    }

    pub fn is_confirmed(&self, node: &Node) -> bool {
        self.table.get(node).is_some_and(|own| own.is_confirmed.load(Relaxed))
    }

    /// The first region that was still open at the end of the block around it.
    pub fn cut_short(&self) -> Option<&'static Node> {
        self.cut_short.get()
    }
}

pub struct OwnMoves {
    table: OwnSideTable<Move>,
    cut_short: Link<Node>,
}

impl OwnMoves {
    pub fn new(arena: &'static Arena) -> Self {
        OwnMoves { table: OwnSideTable::new(arena), cut_short: Link::new() }
    }

    pub fn shared(&'static self) -> Moves {
        Moves { table: self.table.shared(), cut_short: &self.cut_short }
    }

    fn of(&self, node: &Node) -> &'static Move {
        let empty = || Move {
            began_in: Link::new(),
            is_confirmed: false.into(),
            went_to: Link::new(),
            calls: Counter::new(),
        };
        self.table.get_or_make(node, empty)
    }

    /// Where the call that is open in `node` began.
    pub fn began_in(&self, node: &'static Node) -> &'static Node {
        self.table.get(node).and_then(|own| own.began_in.get()).unwrap_or(node)
    }

    pub fn note_move(&self, began_in: &'static Node, earlier: &Node, continuation: &'static Node) {
        self.of(began_in).calls.add(std::ptr::eq(began_in, earlier).into());
        self.of(continuation).began_in.set(began_in);
        self.of(began_in).went_to.set(continuation);
    }

    pub fn confirm(&self, node: &Node) {
        if matches!(node.role, Role::Continued) {
            self.of(node).is_confirmed.store(true, Relaxed);
        }
    }

    pub fn note_cut_short(&self, node: &'static Node) {
        if self.cut_short.get().is_none() {
            self.cut_short.set(node);
        }
    }
}
