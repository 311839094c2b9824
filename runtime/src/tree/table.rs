//! A side table: what one feature keeps for some of a tree's nodes, found by the node's index.

use super::arena::Arena;
use super::node::Node;
use crate::shared::Link;
use std::cell::Cell;

type Slots<T> = &'static [Link<T>];

/// Items never move. When the slots run out, a longer copy replaces them.
pub struct OwnSideTable<T: 'static> {
    slots: Cell<Slots<T>>,
    published: Link<Slots<T>>,
    arena: &'static Arena,
}

/// It can go to other threads if the items are `Sync`.
pub struct SideTable<T: 'static>(&'static Link<Slots<T>>);

impl<T> OwnSideTable<T> {
    pub fn new(arena: &'static Arena) -> Self {
        OwnSideTable { slots: Cell::new(&[]), published: Link::new(), arena }
    }

    pub fn shared(&'static self) -> SideTable<T> {
        SideTable(&self.published)
    }

    #[inline(always)]
    pub fn get(&self, node: &Node) -> Option<&'static T> {
        self.slots.get().get(node.index as usize)?.get()
    }

    #[inline(always)]
    pub fn get_or_make(&self, node: &Node, make: impl FnOnce() -> T) -> &'static T {
        match self.get(node) {
            Some(item) => item,
            None => self.make(node, make),
        }
    }

    // It is `extern "C"` so that it cannot unwind, which spares each site a landing pad.
    #[cold]
    #[inline(never)]
    extern "C" fn make(&self, node: &Node, make: impl FnOnce() -> T) -> &'static T {
        let item = self.arena.keep(make());
        self.set(node, item);
        item
    }

    pub(super) fn set(&self, node: &Node, item: &'static T) {
        let (index, old) = (node.index as usize, self.slots.get());
        if index >= old.len() {
            let copy = |at: usize| old.get(at).and_then(Link::get).map_or(Link::new(), Link::to);
            self.slots.set(self.arena.keep_each((index + 1).next_power_of_two().max(16), copy));
            self.published.set(self.arena.keep(self.slots.get()));
        }
        self.slots.get()[index].set(item);
    }
}

impl<T> SideTable<T> {
    /// A slot for each index, from 0. There may be fewer or more than the tree has nodes.
    #[inline]
    pub fn slots(&self) -> impl Iterator<Item = Option<&'static T>> + use<T> {
        self.0.get().copied().unwrap_or_default().iter().map(Link::get)
    }

    #[inline]
    pub fn get(&self, node: &Node) -> Option<&'static T> {
        self.0.get()?.get(node.index as usize)?.get()
    }
}
