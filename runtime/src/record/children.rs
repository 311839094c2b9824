//! A node's children: a hash table with linear probing, which only the owning thread touches.

use super::arena::Arena;
use super::key::SPREAD_LABELS;
use super::node::{Node, TOP};
use super::site::Site;
use crate::values::Value;
use std::cell::Cell;
use std::ptr;

/// A free slot holds `TOP`, which matches no call, so the hot path needs no test for it.
type Slot = Cell<&'static Node>;

struct NoSlots([Slot; 2]);

// SAFETY: `insert` grows a table before it writes, so these are only read.
unsafe impl Sync for NoSlots {}

static NO_SLOTS: NoSlots = NoSlots([Cell::new(&TOP), Cell::new(&TOP)]);

/// Below this many slots a child, a collision makes the table grow, so that nearly every call
/// finds its node at the first try.
const SPARSEST: usize = 8;

pub struct Children {
    /// There are `1 << (64 - shift)` of them.
    slots: Cell<*const Slot>,
    shift: Cell<u32>,
    count: Cell<u32>,
}

impl Children {
    pub const fn new() -> Self {
        Children {
            slots: Cell::new((&raw const NO_SLOTS.0).cast()),
            shift: Cell::new(63),
            count: Cell::new(0),
        }
    }

    fn slots(&self) -> &'static [Slot] {
        // SAFETY: `new` and `grow` keep the pointer and the shift in step, and slots are not freed.
        unsafe { std::slice::from_raw_parts(self.slots.get(), 1 << (64 - self.shift.get())) }
    }

    #[inline(always)]
    fn home(&self, site: &Site, key: u64) -> usize {
        site.hash().wrapping_add(key.wrapping_mul(SPREAD_LABELS)).wrapping_shr(self.shift.get())
            as usize
    }

    /// The node where this call's would be, if there were no collisions.
    #[inline(always)]
    pub fn first_try(&self, site: &Site, key: u64) -> &'static Node {
        // SAFETY: the shift leaves an index below the number of slots.
        unsafe { (*self.slots.get().add(self.home(site, key))).get() }
    }

    /// The slot that holds the wanted node, or else the free one where it belongs.
    #[inline]
    fn probe(&self, site: &Site, key: u64, is_wanted: impl Fn(&Node) -> bool) -> &'static Slot {
        let (slots, mut at) = (self.slots(), self.home(site, key));
        while !is_free(&slots[at]) && !is_wanted(slots[at].get()) {
            at = (at + 1) & (slots.len() - 1);
        }
        &slots[at]
    }

    #[inline]
    pub fn find(&self, site: &Site, key: u64, labels: &[Value]) -> Option<&'static Node> {
        let slot = self.probe(site, key, |node| node.is_for(site, key, labels));
        (!is_free(slot)).then(|| slot.get())
    }

    pub fn insert(&self, node: &'static Node, arena: &Arena) {
        let count = self.count.get() as usize + 1;
        self.count.set(count as u32);
        let collides = || !ptr::eq(self.first_try(node.site, node.key), &TOP);
        while self.slots().len() <= 2 * count
            || (collides() && self.slots().len() < SPARSEST * count)
        {
            self.grow(arena);
        }
        self.probe(node.site, node.key, |_| false).set(node);
    }

    fn grow(&self, arena: &Arena) {
        let old = self.slots();
        self.slots.set(arena.keep_each(2 * old.len(), |_| Cell::new(&TOP)).as_ptr());
        self.shift.set(self.shift.get() - 1);
        for node in old.iter().filter(|slot| !is_free(slot)).map(Cell::get) {
            self.probe(node.site, node.key, |_| false).set(node);
        }
    }
}

#[inline]
fn is_free(slot: &Slot) -> bool {
    ptr::eq(slot.get(), &TOP)
}
