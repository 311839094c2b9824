//! Counts allocations by path, and finds the process's peak.
//!
//! Each thread reports its change in live bytes in batches, so the peak is exact on one thread,
//! and within a batch for each other thread.

use super::lane::{Busy, Lane};
use super::node::{Node, TOP};
use super::workers;
use crate::clock;
use crate::shared::Link;
use std::ptr;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

const BATCH: i64 = 64 * 1024;

static LIVE: AtomicI64 = AtomicI64::new(0);
static PEAK: AtomicI64 = AtomicI64::new(0);
static PEAK_NODE: Link<Node> = Link::new();

/// One thread's part of the heap, since its last batch.
pub struct Heap {
    change: AtomicI64,
    highest: AtomicI64,
    highest_in: Link<Node>,
}

impl Heap {
    pub const fn new() -> Self {
        Heap { change: AtomicI64::new(0), highest: AtomicI64::new(0), highest_in: Link::to(&TOP) }
    }

    #[cold]
    pub fn flush(&self) {
        let before = LIVE.fetch_add(self.change.swap(0, Relaxed), Relaxed);
        let highest = self.highest.swap(0, Relaxed);
        if highest > 0 && PEAK.fetch_max(before + highest, Relaxed) < before + highest {
            self.highest_in.get().inspect(|node| PEAK_NODE.set(node));
        }
    }
}

/// A block of `size` bytes has been allocated, in place of one of `replaces` bytes.
#[inline]
pub fn allocated(size: usize, replaces: usize) {
    let lane = Lane::own();
    match lane.current() {
        idle if ptr::eq(idle, lane.root) => allocated_outside_regions(size, replaces),
        node => count(lane, node, size, replaces),
    }
}

#[inline(always)]
fn count(lane: &Lane, node: &'static Node, size: usize, replaces: usize) {
    if !clock::is_paused() {
        node.allocations.add(1);
        node.allocated_bytes.add(size as u64);
    }
    let (heap, change) =
        (&lane.heap, lane.heap.change.load(Relaxed) + size as i64 - replaces as i64);
    heap.change.store(change, Relaxed);
    if change > heap.highest.load(Relaxed) {
        heap.highest.store(change, Relaxed);
        heap.highest_in.set(node);
        if change > BATCH {
            heap.flush();
        }
    }
}

#[inline(never)]
fn allocated_outside_regions(size: usize, replaces: usize) {
    let own = Lane::own();
    let is_worker = rayon_core::current_thread_index().is_some();
    let known = if is_worker {
        own.adoptions.holder(own)
    } else {
        Some(own.root).filter(|_| !own.is_stand_in())
    };
    if let Some(node) = known {
        return count(own, node, size, replaces);
    }
    match Busy::with_lane() {
        Some(lane) if is_worker => {
            lane.attach();
            count(&lane, workers::holder(&lane), size, replaces);
        }
        Some(lane) => count(&lane, lane.root, size, replaces),
        // The profiler's own memory is live like any other, but belongs to no path.
        None => _ = LIVE.fetch_add(size as i64 - replaces as i64, Relaxed),
    }
}

#[inline]
pub fn freed(size: usize) {
    let lane = Lane::own();
    if lane.is_stand_in() {
        LIVE.fetch_sub(size as i64, Relaxed);
        return;
    }
    let change = lane.heap.change.load(Relaxed) - size as i64;
    lane.heap.change.store(change, Relaxed);
    if change < -BATCH {
        lane.heap.flush();
    }
}

/// The most bytes that were live, and where the thread that got there was.
pub(super) fn peak() -> Option<(u64, &'static Node)> {
    let unreported =
        Lane::all().map(|lane| &lane.heap).filter(|heap| heap.highest.load(Relaxed) > 0);
    let unreported = unreported
        .map(|heap| (LIVE.load(Relaxed) + heap.highest.load(Relaxed), heap.highest_in.get()));
    let (bytes, node) = unreported
        .chain([(PEAK.load(Relaxed), PEAK_NODE.get())])
        .max_by_key(|&(bytes, _)| bytes)?;
    Some((u64::try_from(bytes).ok()?, node?))
}

pub(super) fn reset_peak() {
    // Another thread may be writing `highest` too, which at worst keeps one batch of the old peak.
    Lane::all().for_each(|lane| lane.heap.highest.store(lane.heap.change.load(Relaxed), Relaxed));
    PEAK.store(LIVE.load(Relaxed), Relaxed);
    if PEAK_NODE.get().is_some() {
        PEAK_NODE.set(&TOP);
    }
}
