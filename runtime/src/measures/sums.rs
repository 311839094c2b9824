//! A sum for each [`Measure`], for the nodes that have any.

use crate::profile::{Measure, Sum};
use crate::shared::{Counter, Link};
use crate::tree::{Arena, Node, OwnSideTable, SideTable};

pub struct Sums {
    counters: [Counter; Measure::COUNT],
    /// A bit for each measure to which zero has been added, which is not the same as nothing.
    zeros: Counter,
    unit: Link<&'static str>,
    /// The upper halves of the sums, once one has passed 64 bits: a GPU's flops do in two days.
    upper: Link<[Counter; Measure::COUNT]>,
}

impl Sums {
    #[inline]
    pub fn read(&self, measure: Measure) -> Sum {
        let upper = self.upper.get().map_or(0, |upper| upper[measure as usize].get());
        Sum::from(upper) << 64 | Sum::from(self.counters[measure as usize].get())
    }

    #[inline]
    pub fn read_all(&self) -> [Sum; Measure::COUNT] {
        match self.upper.get() {
            None => std::array::from_fn(|at| self.counters[at].get().into()),
            Some(_) => Measure::ALL.map(|measure| self.read(measure)),
        }
    }

    pub fn is_measured(&self, measure: Measure) -> bool {
        self.read(measure) != 0 || self.zeros.get() >> measure as u32 & 1 == 1
    }

    /// What the items are, if `work!` has said.
    pub fn unit(&self) -> Option<&'static str> {
        self.unit.get().copied()
    }
}

/// The way to add to a node's sums, which only their thread has. Unless the node's call is open,
/// [`Node::note_change`] has to follow.
#[derive(Clone, Copy)]
pub struct Adder<'a>(&'static Sums, &'a OwnSums);

impl Adder<'_> {
    #[inline(always)]
    pub fn add(self, measure: Measure, amount: impl Into<Sum>) {
        let (counter, amount) = (&self.0.counters[measure as usize], amount.into());
        let (lower, carry) = counter.get().overflowing_add(amount as u64);
        counter.set(lower);
        if carry || amount >> 64 != 0 {
            self.add_to_upper_half(measure, ((amount >> 64) as u64).saturating_add(carry.into()));
        }
        if amount == 0 {
            self.mark_measured(measure);
        }
    }

    // It is `extern "C"` so that it cannot unwind, which spares each site a landing pad.
    #[cold]
    #[inline(never)]
    #[allow(improper_ctypes_definitions)]
    extern "C" fn add_to_upper_half(self, measure: Measure, amount: u64) {
        let zeros = || self.1.arena.keep([const { Counter::new() }; Measure::COUNT]);
        let upper = self.0.upper.get().unwrap_or_else(zeros);
        upper[measure as usize].add(amount);
        self.0.upper.set(upper);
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
    #[cfg(feature = "mpi")]
    #[inline]
    pub(super) fn share(self, measure: Measure) -> &'static Counter {
        self.mark_measured(measure);
        &self.0.counters[measure as usize]
    }
}

pub struct OwnSums {
    table: OwnSideTable<Sums>,
    arena: &'static Arena,
}

impl OwnSums {
    pub fn new(arena: &'static Arena) -> Self {
        OwnSums { table: OwnSideTable::new(arena), arena }
    }

    pub fn shared(&'static self) -> SideTable<Sums> {
        self.table.shared()
    }

    #[inline(always)]
    pub fn of(&self, node: &Node) -> Adder<'_> {
        let empty = || Sums {
            counters: [const { Counter::new() }; Measure::COUNT],
            zeros: Counter::new(),
            unit: Link::new(),
            upper: Link::new(),
        };
        Adder(self.table.get_or_make(node, empty), self)
    }
}
