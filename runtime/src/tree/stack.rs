//! A stack in a lane's arena, for what would otherwise be a `Vec` and so call the allocator.

use super::arena::Arena;
use std::cell::Cell;

/// It is only changed while its thread is busy, so no signal handler finds it half changed.
pub struct Stack<T: 'static> {
    slots: Cell<&'static [Cell<T>]>,
    length: Cell<usize>,
    arena: &'static Arena,
}

impl<T: Copy> Stack<T> {
    pub fn new(arena: &'static Arena) -> Self {
        Stack { slots: Cell::new(&[]), length: Cell::new(0), arena }
    }

    pub fn items(&self) -> &[Cell<T>] {
        &self.slots.get()[..self.length.get()]
    }

    pub fn length(&self) -> usize {
        self.length.get()
    }

    pub fn push(&self, item: T) {
        let (old, length) = (self.slots.get(), self.length());
        if length == old.len() {
            let copy = |at: usize| Cell::new(old.get(at).map_or(item, Cell::get));
            self.slots.set(self.arena.keep_each((2 * length).max(8), copy));
        }
        self.slots.get()[length].set(item);
        self.length.set(length + 1);
    }

    /// The top item, unless that would leave fewer than `floor`.
    pub fn pop_above(&self, floor: usize) -> Option<T> {
        let top = self.items().get(floor..)?.last()?.get();
        self.length.set(self.length() - 1);
        Some(top)
    }

    /// Takes an item from under those above it.
    pub fn remove(&self, at: usize) -> T {
        let (items, item) = (self.items(), self.items()[at].get());
        items[at..].windows(2).for_each(|pair| pair[0].set(pair[1].get()));
        self.length.set(self.length() - 1);
        item
    }
}
