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

struct NoSlots([Slot; 1]);

// SAFETY: `insert` grows a table before it writes, so these are only read.
unsafe impl Sync for NoSlots {}

static NO_SLOTS: NoSlots = NoSlots([Cell::new(&TOP)]);

/// Up to this many children, a collision makes the table look for bits of the hash that part them
/// all, so that every call finds its node at the first try. More children get the top bits, which
/// spread consecutive sites and labels evenly.
const FEW: usize = 24;

pub struct Children {
    slots: Cell<*const Slot>,
    /// One less than the number of slots, which is a power of two.
    mask: Cell<u32>,
    shift: Cell<u32>,
    count: Cell<u32>,
}

#[inline(always)]
fn hash(site: &Site, key: u64) -> u64 {
    site.hash().wrapping_add(key.wrapping_mul(SPREAD_LABELS))
}

impl Children {
    pub const fn new() -> Self {
        let slots = Cell::new((&raw const NO_SLOTS.0).cast());
        Children { slots, mask: Cell::new(0), shift: Cell::new(0), count: Cell::new(0) }
    }

    #[inline(always)]
    fn slots(&self) -> &'static [Slot] {
        // SAFETY: `new` and `rebuild` keep the pointer and the mask in step, and slots are not freed.
        unsafe { std::slice::from_raw_parts(self.slots.get(), self.mask.get() as usize + 1) }
    }

    #[inline(always)]
    fn home(&self, site: &Site, key: u64) -> usize {
        (hash(site, key).wrapping_shr(self.shift.get()) as u32 & self.mask.get()) as usize
    }

    /// The node where this call's would be, if there were no collisions.
    #[inline(always)]
    pub fn first_try(&self, site: &Site, key: u64) -> &'static Node {
        // SAFETY: the mask leaves an index below the number of slots.
        unsafe { (*self.slots.get().add(self.home(site, key))).get() }
    }

    /// The slot that holds the wanted node, or else the free one where it belongs.
    #[inline(always)]
    fn probe(&self, site: &Site, key: u64, is_wanted: impl Fn(&Node) -> bool) -> &'static Slot {
        let (slots, mut at) = (self.slots(), self.home(site, key));
        while !is_free(&slots[at]) && !is_wanted(slots[at].get()) {
            at = (at + 1) & (slots.len() - 1);
        }
        &slots[at]
    }

    #[inline(always)]
    pub fn find(&self, site: &Site, key: u64, labels: &[Value]) -> Option<&'static Node> {
        let slot = self.probe(site, key, |node| node.is_for(site, key, labels));
        (!is_free(slot)).then(|| slot.get())
    }

    pub fn insert(&self, node: &'static Node, arena: &Arena) {
        let count = self.count.replace(self.count.get() + 1) as usize + 1;
        let size = self.slots().len();
        let collides = !ptr::eq(self.first_try(node.site, node.key), &TOP);
        if size < 2 * count || (collides && count <= FEW) {
            let least = size.max((2 * count).next_power_of_two());
            let sizes =
                [least, 2 * least].into_iter().filter(|&size| count <= FEW && size <= 8 * count);
            let mut parted =
                sizes.flat_map(|size| (32..=top_bits(size)).rev().map(move |shift| (size, shift)));
            let best = parted.find(|&(size, shift)| self.parts_all(node, size, shift));
            if let Some((size, shift)) = best.or((least > size).then(|| (least, top_bits(least)))) {
                self.rebuild(size, shift, arena);
            }
        }
        self.probe(node.site, node.key, |_| false).set(node);
    }

    fn nodes(&self) -> impl Iterator<Item = &'static Node> + use<> {
        self.slots().iter().filter(|slot| !is_free(slot)).map(Cell::get)
    }

    fn parts_all(&self, new: &'static Node, size: usize, shift: u32) -> bool {
        let mut is_taken = [false; 8 * FEW];
        let mut homes = self
            .nodes()
            .chain([new])
            .map(|node| (hash(node.site, node.key) >> shift) as usize % size);
        homes.all(|home| !std::mem::replace(&mut is_taken[home], true))
    }

    fn rebuild(&self, size: usize, shift: u32, arena: &Arena) {
        let old = self.nodes();
        self.slots.set(arena.keep_each(size, |_| Cell::new(&TOP)).as_ptr());
        self.mask.set(size as u32 - 1);
        self.shift.set(shift);
        old.for_each(|node| self.probe(node.site, node.key, |_| false).set(node));
    }
}

fn top_bits(size: usize) -> u32 {
    u64::BITS - size.ilog2()
}

#[inline]
fn is_free(slot: &Slot) -> bool {
    ptr::eq(slot.get(), &TOP)
}
