//! What the nodes of one lane did during some span: the run since its latest reset, or a phase.

use super::reading::{Amounts, ByNode, Reader, Reading};
use crate::profile::Measure;
use crate::region::{Lane, Recorder};
use crate::tree::{Cycles, Node};

pub struct Entry {
    pub node: &'static Node,
    pub reading: Reading,
}

/// In the order of the nodes' indices. With each node, its parent is there too.
pub struct Ledger(pub Vec<Entry>);

impl Ledger {
    pub fn position(&self, node: &Node) -> Option<usize> {
        let is_there = |&at: &usize| self.0.get(at).is_some_and(|own| std::ptr::eq(own.node, node));
        let search = || self.0.binary_search_by_key(&node.index, |entry| entry.node.index).ok();
        Some(node.index as usize).filter(is_there).or_else(|| search().filter(is_there))
    }

    pub fn parent(&self, at: usize) -> Option<usize> {
        self.position(self.0[at].node.parent?)
    }

    /// Adds the device time that the thread has yet to book.
    pub fn add_unbooked(&mut self, lane: &Lane) {
        for (node, ns) in lane.measures.device_time.unbooked() {
            let mut more = Amounts::default();
            more[Measure::DeviceTime as usize] = ns.into();
            self.position(node).inspect(|&at| self.0[at].reading.add_amounts(&more));
        }
    }
}

/// What the nodes had at the latest reset.
pub struct Baseline(ByNode<Reading>);

impl Baseline {
    pub const NONE: Baseline = Baseline(ByNode::new());

    /// A call that is open, running or suspended, counts as one after it.
    pub fn take(recorder: &Recorder, now: Cycles) -> Self {
        let mut all = ByNode::<Reading>::new();
        for (number, lane) in recorder.lanes().enumerate() {
            let (reader, readings) =
                (Reader::new(lane, now), all.lane(number, lane.tree.node_count()));
            for (reading, node) in readings.iter_mut().zip(lane.tree.nodes()) {
                let live = reader.read(node);
                reading.advance_to(&live, |_| {});
                if live.is_open {
                    reading.calls = reading.calls - live.calls.of_open_call();
                }
            }
        }
        Baseline(all)
    }

    pub fn get(&self, lane: usize, node: &Node) -> Reading {
        self.0.get(lane, node.index).cloned().unwrap_or_default()
    }

    /// All that the lane has done since.
    pub fn ledger(&self, number: usize, lane: &'static Lane, now: Cycles) -> Ledger {
        let (reader, count) = (Reader::new(lane, now), lane.tree.node_count());
        let mut entries = Vec::with_capacity(count);
        for node in lane.tree.nodes().take(count) {
            let mut reading = Reading::default();
            self.get(number, node).advance_to(&reader.read(node), |more| reading.add(more));
            entries.push(Entry { node, reading });
        }
        let mut ledger = Ledger(entries);
        ledger.add_unbooked(lane);
        ledger
    }
}
