//! A side table: what one feature keeps for some of a tree's nodes, found by the node's index.

use super::arena::Arena;
use super::node::Node;
use crate::shared::Link;
use std::cell::Cell;

type Slots<T> = &'static [Link<T>];

/// Items never move. When the slots run out, a longer copy replaces them.
pub struct OwnSideTable<T: 'static> {
    slots: Cell<*const Link<T>>,
    length: Cell<usize>,
    published: Link<Slots<T>>,
    arena: &'static Arena,
}

/// It can go to other threads if the items are `Sync`.
pub struct SideTable<T: 'static>(&'static Link<Slots<T>>);

impl<T> OwnSideTable<T> {
    pub fn new(arena: &'static Arena) -> Self {
        let (slots, length) = (Cell::new(std::ptr::dangling()), Cell::new(0));
        OwnSideTable { slots, length, published: Link::new(), arena }
    }

    #[inline(always)]
    fn slots(&self) -> Slots<T> {
        // SAFETY: `set` keeps the two in step. A signal handler may lengthen the table between the
        // reads, which being volatile keep their order, so the length is never too large.
        unsafe {
            let length = self.length.as_ptr().read_volatile();
            std::slice::from_raw_parts(self.slots.as_ptr().read_volatile(), length)
        }
    }

    pub fn shared(&'static self) -> SideTable<T> {
        SideTable(&self.published)
    }

    #[inline(always)]
    pub fn get(&self, node: &Node) -> Option<&'static T> {
        self.slots().get(node.index as usize)?.get()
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
        let item = self.arena.keep_made(make);
        self.arena.undisturbed(|| _ = self.get(node).is_none().then(|| self.set(node, item)));
        self.get(node).unwrap_or(item)
    }

    pub(super) fn set(&self, node: &Node, item: &'static T) {
        let (index, old) = (node.index as usize, self.slots());
        if index >= old.len() {
            let copy = |at: usize| old.get(at).and_then(Link::get).map_or(Link::new(), Link::to);
            let new = self.arena.keep_each((index + 1).next_power_of_two().max(16), copy);
            self.slots.set(new.as_ptr());
            self.length.set(new.len());
            self.published.set(self.arena.keep(new));
        }
        self.slots()[index].set(item);
    }
}

impl<T> SideTable<T> {
    /// A slot for each index, from 0. There may be fewer or more than the tree has nodes.
    #[inline]
    pub fn slots(&self) -> Slots<T> {
        self.0.get().copied().unwrap_or_default()
    }

    #[inline]
    pub fn get(&self, node: &Node) -> Option<&'static T> {
        self.slots().get(node.index as usize)?.get()
    }
}
