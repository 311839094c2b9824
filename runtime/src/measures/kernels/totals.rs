//! The sums of the device's work, for the run or for one phase.

use super::names::NameId;
use crate::device::{Spans, activity::Activity};
use crate::profile::Sum;
use crate::tree::Node;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// One kernel under one path.
#[derive(Clone, Copy)]
pub struct KernelSums {
    pub node: &'static Node,
    pub name: NameId,
    pub calls: u64,
    pub ns: Sum,
    pub longest_ns: u64,
    pub bytes: Option<Sum>,
    pub is_guessed: bool,
}

/// How long a device was at work for a path, or for any under it.
struct Busy {
    place: &'static Node,
    ns: f64,
}

/// Both are found by the path's hash, so all threads that launch in a path share them.
#[derive(Default)]
pub struct Totals {
    kernels: FxHashMap<(u64, NameId), KernelSums>,
    busy: FxHashMap<u64, Busy>,
    /// What each path has been charged lately, since streams overlap.
    recent: FxHashMap<u64, Spans>,
}

impl Totals {
    pub fn len(&self) -> usize {
        self.kernels.len() + self.busy.len()
    }

    pub fn has(&self, node: &Node, name: NameId) -> bool {
        self.kernels.contains_key(&(node.path, name))
    }

    /// `span` has the activity's times from a recent origin, which floats can hold exactly.
    pub fn add(
        &mut self,
        node: &'static Node,
        name: NameId,
        activity: &Activity,
        span: (f64, f64),
    ) {
        let sums = match self.kernels.entry((node.path, name)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let (calls, ns, longest_ns, bytes, is_guessed) = Default::default();
                new.insert(KernelSums { node, name, calls, ns, longest_ns, bytes, is_guessed })
            }
        };
        let ns = activity.end_ns - activity.start_ns;
        sums.calls += 1;
        sums.ns += Sum::from(ns);
        sums.longest_ns = sums.longest_ns.max(ns);
        sums.bytes = activity.bytes.map(|bytes| sums.bytes.unwrap_or(0) + Sum::from(bytes));
        sums.is_guessed |= node.rests_on_a_guess();
        for place in node.lineage() {
            let new_ns = self.recent.entry(place.path).or_default().add(span, f64::MIN);
            self.busy.entry(place.path).or_insert(Busy { place, ns: 0.0 }).ns += new_ns;
        }
    }

    pub fn forget_before(&mut self, horizon: f64) {
        self.recent.retain(|_, spans| spans.forget_before(horizon));
    }

    pub fn kernels(&self) -> impl Iterator<Item = KernelSums> {
        self.kernels.values().copied()
    }

    pub fn busy_ns(&self) -> impl Iterator<Item = (&'static Node, Sum)> {
        self.busy.values().map(|busy| (busy.place, busy.ns as Sum))
    }
}
