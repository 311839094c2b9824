//! Counts allocations by path, and finds the process's peak.
//!
//! Each thread reports its change in live bytes in batches, so the peak is exact on one thread,
//! and within a batch for each other thread.

use super::sums::Adder;
use crate::profile::Measure;
use crate::shared::Link;
use crate::tree::{Node, TOP};
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

const BATCH: i64 = 64 * 1024;

/// A number of bytes, the highest that it has been, and where a thread was then.
struct Level {
    bytes: AtomicI64,
    highest: AtomicI64,
    highest_in: Link<Node>,
}

impl Level {
    const fn new() -> Self {
        Level { bytes: AtomicI64::new(0), highest: AtomicI64::new(0), highest_in: Link::new() }
    }

    fn forget_highest(&self) {
        self.highest.store(self.bytes.load(Relaxed), Relaxed);
    }
}

/// The live bytes of the process, as far as threads have reported them.
pub struct Heap(Level);

impl Heap {
    pub const fn new() -> Self {
        Heap(Level::new())
    }

    /// For memory that belongs to no path, such as a snapshot's.
    pub fn add(&self, bytes: i64) {
        self.0.bytes.fetch_add(bytes, Relaxed);
    }

    /// The most bytes that were live, and where the thread that got there was.
    pub fn peak<'a>(
        &self,
        shares: impl Iterator<Item = &'a HeapShare>,
    ) -> Option<(u64, &'static Node)> {
        let unreported = shares.map(|share| share.0).filter(|own| own.highest.load(Relaxed) > 0);
        let candidates =
            unreported.map(|own| (self.0.bytes.load(Relaxed), own)).chain([(0, &self.0)]);
        let peaks = candidates.map(|(base, level)| (base + level.highest.load(Relaxed), level));
        let (bytes, level) = peaks.max_by_key(|&(bytes, _)| bytes)?;
        Some((u64::try_from(bytes).ok()?, level.highest_in.get()?))
    }

    /// For a reset. A thread may be writing its share too, which at worst keeps one batch of the
    /// old peak.
    pub fn forget_peak<'a>(&self, shares: impl Iterator<Item = &'a HeapShare>) {
        shares.for_each(|share| share.0.forget_highest());
        self.0.forget_highest();
        if self.0.highest_in.get().is_some() {
            self.0.highest_in.set(&TOP);
        }
    }
}

pub struct HeapShare(&'static Level);

/// One thread's change to the heap since its last batch.
pub struct OwnHeapShare {
    change: Level,
    heap: &'static Heap,
    not_sync: PhantomData<Cell<()>>,
}

impl OwnHeapShare {
    pub fn new(heap: &'static Heap) -> Self {
        OwnHeapShare { change: Level::new(), heap, not_sync: PhantomData }
    }

    pub fn shared(&'static self) -> HeapShare {
        HeapShare(&self.change)
    }

    /// A block of `size` bytes has been allocated in `node`, in place of one of `replaces` bytes.
    /// During a pause there are no `sums` to count it in.
    #[inline(always)]
    pub fn allocated(
        &self,
        node: &'static Node,
        sums: Option<Adder>,
        size: usize,
        replaces: usize,
    ) {
        if let Some(sums) = sums {
            sums.add(Measure::Allocations, 1_u64);
            sums.add(Measure::AllocatedBytes, size as u64);
            node.note_change();
        }
        let change = self.add(size as i64 - replaces as i64);
        if change > self.change.highest.load(Relaxed) {
            self.change.highest.store(change, Relaxed);
            self.change.highest_in.set(node);
            if change > BATCH {
                self.report();
            }
        }
    }

    #[inline(always)]
    pub fn freed(&self, size: usize) {
        if self.add(-(size as i64)) < -BATCH {
            self.report();
        }
    }

    #[inline(always)]
    fn add(&self, bytes: i64) -> i64 {
        let change = self.change.bytes.load(Relaxed) + bytes;
        self.change.bytes.store(change, Relaxed);
        change
    }

    #[cold]
    pub fn report(&self) {
        let (own, all) = (&self.change, &self.heap.0);
        let before = all.bytes.fetch_add(own.bytes.swap(0, Relaxed), Relaxed);
        let highest = own.highest.swap(0, Relaxed);
        if highest > 0 && all.highest.fetch_max(before + highest, Relaxed) < before + highest {
            own.highest_in.get().inspect(|node| all.highest_in.set(node));
        }
    }
}
