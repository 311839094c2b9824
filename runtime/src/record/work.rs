//! Work that regions declare.

use super::guard::Guard;
use super::lane::{Busy, Lane};
use super::node::Node;
use super::{Start, workers};
use crate::clock;
use std::ptr;

pub struct Work {
    /// Items, bytes and flops.
    pub counts: [Option<u64>; 3],
    pub unit: Option<&'static &'static str>,
}

impl Work {
    #[inline(always)]
    fn add_to(self, node: &Node) {
        if clock::is_paused() {
            return;
        }
        let mut declared = 0;
        for kind in 0..self.counts.len() {
            if let Some(count) = self.counts[kind] {
                node.work[kind].add(count);
                declared |= 1 << kind;
            }
        }
        node.declare(declared);
        self.unit.inspect(|unit| node.unit.set(unit));
    }
}

impl Guard {
    #[inline(always)]
    pub fn with_work(self, work: Work) -> Self {
        if let Some(node) = self.node() {
            work.add_to(node);
        }
        self
    }
}

/// Adds to the innermost open region, which for a rayon job may be another thread's.
#[inline(always)]
pub fn add_work(work: Work, start: Start) {
    let lane = Lane::own();
    let current = lane.current();
    if let Some(node) =
        if ptr::eq(current, lane.root) { holder(lane, start) } else { Some(current) }
    {
        work.add_to(node);
    }
}

#[inline(never)]
fn holder(lane: &Lane, start: Start) -> Option<&'static Node> {
    lane.adoptions.holder(lane).or_else(|| Some(workers::holder(&*Busy::recording(start)?)))
}
