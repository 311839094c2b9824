//! Finds the path for which an allocation counts. This may run before the profiler has started.

use super::first_call::{holder, known_holder};
use super::lane::{OwnLane, Recorder};
use super::this_thread::{Busy, add_own_bytes, is_busy, own_lane};
use super::thread_life::{attach, take_lane};
use crate::tree::Node;

/// A block of `size` bytes has been allocated, in place of one of `replaces` bytes.
#[inline]
pub fn allocated(recorder: &'static Recorder, size: usize, replaces: usize) {
    match own_lane() {
        Some(lane) if !lane.tree.is_at_root() => count(lane, lane.tree.current(), size, replaces),
        _ => allocated_outside_regions(recorder, size, replaces),
    }
}

#[inline(always)]
fn count(lane: &OwnLane, node: &'static Node, size: usize, replaces: usize) {
    lane.measures.heap.allocated(node, lane.sums_of(node), size, replaces);
}

#[inline(never)]
fn allocated_outside_regions(recorder: &'static Recorder, size: usize, replaces: usize) {
    let Some(mut busy) = Busy::new() else {
        add_own_bytes(size as i64 - replaces as i64);
        return;
    };
    let lane = take_lane(&mut busy, recorder);
    let node = match rayon::current_thread_index() {
        Some(_) => known_holder(lane).unwrap_or_else(|| holder(attach(&mut busy, recorder))),
        None => lane.tree.root,
    };
    count(lane, node, size, replaces);
}

#[inline]
pub fn freed(recorder: &Recorder, size: usize) {
    match own_lane() {
        Some(lane) => lane.measures.heap.freed(size),
        None if is_busy() => _ = add_own_bytes(-(size as i64)),
        None => recorder.heap.add(-(size as i64)),
    }
}

/// The profiler's own memory is no part of the heap. But what `make` returns becomes the program's,
/// which will free it.
pub fn for_the_program<T>(recorder: &Recorder, make: impl FnOnce() -> T) -> T {
    let (before, made) = (add_own_bytes(0), make());
    recorder.heap.add(add_own_bytes(0) - before);
    made
}
