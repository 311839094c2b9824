//! A sum for each [`Measure`], for the nodes that have any.

use crate::profile::Measure;
use crate::shared::{Counter, Link};
use crate::tree::{Arena, Node, OwnSideTable, SideTable};
use std::marker::PhantomData;

pub struct Sums {
    counters: [Counter; Measure::COUNT],
    /// A bit for each measure to which zero has been added, which is not the same as nothing.
    zeros: Counter,
    unit: Link<&'static str>,
}

impl Sums {
    #[inline]
    pub fn read(&self) -> [u64; Measure::COUNT] {
        self.counters.each_ref().map(Counter::get)
    }

    pub fn is_measured(&self, measure: Measure) -> bool {
        self.counters[measure as usize].get() != 0 || self.zeros.get() >> measure as u32 & 1 == 1
    }

    /// What the items are, if `work!` has said.
    pub fn unit(&self) -> Option<&'static str> {
        self.unit.get().copied()
    }
}

/// The way to add to a node's sums, which only their thread has.
#[derive(Clone, Copy)]
pub struct Adder<'a>(&'static Sums, PhantomData<&'a OwnSums>);

impl Adder<'_> {
    #[inline(always)]
    pub fn add(self, measure: Measure, amount: u64) {
        self.0.counters[measure as usize].add(amount);
        if amount == 0 {
            self.mark_measured(measure);
        }
    }

    #[inline(always)]
    fn mark_measured(self, measure: Measure) {
        self.0.zeros.set(self.0.zeros.get() | 1 << measure as u32);
    }

    #[inline(always)]
    pub(super) fn set_unit(self, unit: &'static &'static str) {
        self.0.unit.set(unit);
    }

    /// For a measure that several threads add to, and so never through [`Adder::add`].
    #[inline]
    pub(super) fn share(self, measure: Measure) -> &'static Counter {
        self.mark_measured(measure);
        &self.0.counters[measure as usize]
    }
}

pub struct OwnSums(OwnSideTable<Sums>);

impl OwnSums {
    pub fn new(arena: &'static Arena) -> Self {
        OwnSums(OwnSideTable::new(arena))
    }

    pub fn shared(&'static self) -> SideTable<Sums> {
        self.0.shared()
    }

    #[inline(always)]
    pub fn of(&self, node: &Node) -> Adder<'_> {
        let empty = || Sums {
            counters: [const { Counter::new() }; Measure::COUNT],
            zeros: Counter::new(),
            unit: Link::new(),
        };
        Adder(self.0.get_or_make(node, empty), PhantomData)
    }
}
