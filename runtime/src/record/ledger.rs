//! The sums of all nodes at one moment. Only a node's own thread may write to it, so a reset, a
//! phase and a step are each the difference of two such readings.

use super::hot::ticked_frames;
use super::lane::Lane;
use super::node::Node;
use crate::clock::{self, Cycles};
use crate::shared::Counter;
use std::ops::{Index, IndexMut};
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub enum Field {
    Calls,
    Cycles,
    Items,
    Bytes,
    Flops,
    MessageBytes,
    Allocations,
    AllocatedBytes,
    DeviceNs,
    TickedCalls,
    Error,
}

/// Differences wrap, so a phase can subtract at its start what it will add at its end.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Reading([u64; Field::Error as usize + 1]);

impl Index<Field> for Reading {
    type Output = u64;

    fn index(&self, field: Field) -> &u64 {
        &self.0[field as usize]
    }
}

impl IndexMut<Field> for Reading {
    fn index_mut(&mut self, field: Field) -> &mut u64 {
        &mut self.0[field as usize]
    }
}

impl Reading {
    #[inline]
    fn of(node: &Node, now: Cycles) -> Self {
        let [items, bytes, flops, message_bytes] = node.work.each_ref().map(Counter::get);
        let hot = node
            .hot
            .get()
            .map_or([0; 3], |hot| [&hot.cycles, &hot.calls, &hot.error].map(Counter::get));
        Reading([
            node.calls.get(),
            node.watch.read(now) + hot[0],
            items,
            bytes,
            flops,
            message_bytes,
            node.allocations.get(),
            node.allocated_bytes.get(),
            node.device_ns.get(),
            hot[1],
            hot[2],
        ])
    }

    #[inline]
    pub fn add(&mut self, other: &Reading) {
        self.0.iter_mut().zip(&other.0).for_each(|(sum, more)| *sum = sum.wrapping_add(*more));
    }

    #[inline]
    pub fn subtract(&mut self, other: &Reading) {
        self.0.iter_mut().zip(&other.0).for_each(|(sum, less)| *sum = sum.wrapping_sub(*less));
    }

    /// A difference with what fell below zero taken as zero: an estimate may be revised down.
    pub fn at_least_zero(self) -> Reading {
        let mut reading = self;
        for field in [Field::Calls, Field::Cycles, Field::Error] {
            reading[field] = (self[field] as i64).max(0) as u64;
        }
        reading
    }
}

/// A reading for each node, by lane and index. Nodes that are newer count as zero.
#[derive(Clone, Default)]
pub struct Ledger(Vec<Vec<Reading>>);

impl Ledger {
    pub const fn new() -> Self {
        Ledger(Vec::new())
    }

    pub fn lane(&self, lane: usize) -> &[Reading] {
        self.0.get(lane).map_or(&[], Vec::as_slice)
    }

    /// Combines each entry with its node's sums at `now`.
    #[inline]
    fn update(&mut self, now: Cycles, combine: impl Fn(&mut Reading, &Reading)) {
        read_into(&mut self.0, now, |_| Reading::default(), combine);
    }

    /// Starts counting from `now`. A call that is open counts as one.
    pub fn open(&mut self, now: Cycles) {
        self.update(now, Reading::subtract);
        for (entries, lane) in self.0.iter_mut().zip(Lane::all()) {
            for frame in lane.peek().frames() {
                if let Some(entry) = entries.get_mut(frame.index as usize) {
                    entry[Field::Calls] = entry[Field::Calls].wrapping_add(1);
                }
            }
        }
    }

    pub fn close(&mut self, now: Cycles) {
        self.update(now, Reading::add);
    }
}

/// Gives each node's sums at `now` to its entry in `lanes`, which is made if it is new.
#[inline]
pub fn read_into<T>(
    lanes: &mut Vec<Vec<T>>,
    now: Cycles,
    make: impl Fn(&'static Node) -> T,
    mut take: impl FnMut(&mut T, &Reading),
) {
    for (index, lane) in Lane::all().enumerate() {
        if index == lanes.len() {
            lanes.push(Vec::new());
        }
        let (entries, (stuck, unnoticed)) = (&mut lanes[index], unnoticed(lane));
        for (index, node) in lane.nodes().enumerate() {
            let mut reading = Reading::of(node, now);
            if unnoticed > 0 && ticked_frames(stuck).any(|(frame, _)| std::ptr::eq(frame, node)) {
                reading[Field::Cycles] += unnoticed;
            }
            if index == entries.len() {
                entries.push(make(node));
            }
            take(&mut entries[index], &reading);
        }
    }
}

/// A thread that is stuck in a hot region has not yet noticed the ticks that went by.
pub fn unnoticed(lane: &Lane) -> (&'static Node, Cycles) {
    let current = lane.peek();
    // A precise call is also current and not running, for a moment at each end.
    if !ticked_frames(current).any(|(_, hot)| hot.is_on_tick.load(Relaxed)) {
        return (current, 0);
    }
    let ns = clock::coarse_ns().saturating_sub(lane.coarse_ns.get());
    let is_long = clock::tick_ns().is_some_and(|tick| ns > tick + tick / 2);
    (current, if is_long { (ns as f64 / clock::ns_per_cycle()) as Cycles } else { 0 })
}
