//! A node's children: a hash table with linear probing, which only the owning thread touches.

use super::arena::Arena;
use std::cell::Cell;

/// Up to this many children, a collision makes the table look for bits of the hash that part them
/// all, so that every call finds its node at the first try. More children get the top bits, which
/// spread consecutive sites and labels evenly.
const FEW: usize = 24;

pub trait Child: 'static {
    fn hash(&self) -> u64;
}

type Slot<T> = Cell<Option<&'static T>>;

pub struct Children<T: Child> {
    slots: Cell<*const Slot<T>>,
    /// One less than the number of slots, which is a power of two.
    mask: Cell<u32>,
    shift: Cell<u32>,
    count: Cell<u32>,
}

/// The one free slot of all a tree's nodes that have no child. It spares each call a test.
pub struct NoChildren<T: Child>(Slot<T>);

impl<T: Child> NoChildren<T> {
    pub fn new() -> Self {
        NoChildren(Cell::new(None))
    }
}

impl<T: Child> Children<T> {
    pub fn new(none: &'static NoChildren<T>) -> Self {
        let slots = Cell::new(&raw const none.0);
        Children { slots, mask: Cell::new(0), shift: Cell::new(0), count: Cell::new(0) }
    }

    #[inline(always)]
    fn slots(&self) -> &'static [Slot<T>] {
        // SAFETY: `new` and `rebuild` keep the pointer and the mask in step, and slots are not freed.
        // A signal handler may rebuild the table between the two reads. Volatile ones keep their
        // order, so the mask is then too small for the slots, and never too large.
        unsafe {
            let mask = self.mask.as_ptr().read_volatile();
            std::slice::from_raw_parts(self.slots.as_ptr().read_volatile(), mask as usize + 1)
        }
    }

    #[inline(always)]
    fn home(&self, slots: &[Slot<T>], hash: u64) -> usize {
        hash.wrapping_shr(self.shift.get()) as usize & (slots.len() - 1)
    }

    /// The child that stands where one with this hash would, if there were no collisions.
    #[inline(always)]
    pub fn first_try(&self, hash: u64) -> Option<&'static T> {
        let slots = self.slots();
        // SAFETY: the mask leaves an index below the number of slots.
        unsafe { slots.get_unchecked(self.home(slots, hash)).get() }
    }

    /// The slot that holds the wanted child, or else the free one where it belongs.
    #[inline(always)]
    fn probe(&self, hash: u64, is_wanted: impl Fn(&T) -> bool) -> &'static Slot<T> {
        let mut slots = self.slots();
        let mut at = self.home(slots, hash);
        while slots[at].get().is_some_and(|child| !is_wanted(child)) {
            // Read again, since a part of a rebuilt table may have no free slot.
            slots = self.slots();
            at = (at + 1) & (slots.len() - 1);
        }
        &slots[at]
    }

    #[inline(always)]
    pub fn find(&self, hash: u64, is_wanted: impl Fn(&T) -> bool) -> Option<&'static T> {
        self.probe(hash, is_wanted).get()
    }

    /// The table is never more than half full, so the first child gets it slots of its own.
    pub fn insert(&self, child: &'static T, arena: &Arena) {
        let count = self.count.replace(self.count.get() + 1) as usize + 1;
        let (size, collides) = (self.slots().len(), self.first_try(child.hash()).is_some());
        if size < 2 * count || (collides && count <= FEW) {
            let least = size.max((2 * count).next_power_of_two());
            let sizes =
                [least, 2 * least].into_iter().filter(|&size| count <= FEW && size <= 8 * count);
            let mut parted =
                sizes.flat_map(|size| (32..=top_bits(size)).rev().map(move |shift| (size, shift)));
            let best = parted.find(|&(size, shift)| self.parts_all(child, size, shift));
            if let Some((size, shift)) = best.or((least > size).then(|| (least, top_bits(least)))) {
                self.rebuild(size, shift, arena);
            }
        }
        self.put(child);
    }

    /// Swaps `child` with the one that it collided with. That one is then further along the same
    /// run of taken slots, where a probe still finds it.
    pub fn put_first(&self, child: &T) {
        let (hash, slots) = (child.hash(), self.slots());
        slots[self.home(slots, hash)].swap(self.probe(hash, |other| std::ptr::eq(other, child)));
    }

    fn put(&self, child: &'static T) {
        self.probe(child.hash(), |_| false).set(Some(child));
    }

    fn all(&self) -> impl Iterator<Item = &'static T> + use<T> {
        self.slots().iter().filter_map(Cell::get)
    }

    fn parts_all(&self, new: &'static T, size: usize, shift: u32) -> bool {
        let mut is_taken = [false; 8 * FEW];
        let mut homes =
            self.all().chain([new]).map(|child| (child.hash() >> shift) as usize % size);
        homes.all(|home| !std::mem::replace(&mut is_taken[home], true))
    }

    fn rebuild(&self, size: usize, shift: u32, arena: &Arena) {
        let old = self.all();
        self.slots.set(arena.keep_each(size, |_| Cell::new(None)).as_ptr());
        self.mask.set(size as u32 - 1);
        self.shift.set(shift);
        old.for_each(|child| self.put(child));
    }
}

fn top_bits(size: usize) -> u32 {
    u64::BITS - size.ilog2()
}
