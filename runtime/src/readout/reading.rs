//! The sums of a node at one moment. Only a node's own thread may write to it, so a reset, a phase
//! and a step are each the difference of two such readings.

use crate::measures::Sums;
use crate::profile::{Measure, Sum};
use crate::region::Lane;
use crate::shared::Link;
use crate::timing::{Published, Ticked};
use crate::tree::{Cycles, Node, Role};

/// Differences wrap, so they can be summed in any order.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Calls {
    pub calls: u64,
    /// On both clocks.
    pub cycles: Cycles,
    pub ticked: Ticked,
}

impl Calls {
    #[inline]
    fn combine(self, other: Calls, with: impl Fn(u64, u64) -> u64) -> Calls {
        let (ours, theirs) = (self.ticked, other.ticked);
        Calls {
            calls: with(self.calls, other.calls),
            cycles: with(self.cycles, other.cycles),
            ticked: Ticked {
                calls: with(ours.calls, theirs.calls),
                cycles: with(ours.cycles, theirs.cycles),
                error: with(ours.error, theirs.error),
            },
        }
    }

    /// What a call that is open adds to a span that begins now. On a path that has been hot, the
    /// call may be too.
    pub fn of_open_call(self) -> Calls {
        let ticked = Ticked { calls: (self.ticked.calls != 0).into(), ..Ticked::default() };
        Calls { calls: 1, cycles: 0, ticked }
    }

    /// A difference with what fell below zero taken as zero: an estimate may be revised down.
    pub fn at_least_zero(self) -> Calls {
        self.combine(self, |figure, _| (figure as i64).max(0) as u64)
    }
}

impl std::ops::Add for Calls {
    type Output = Calls;

    #[inline]
    fn add(self, more: Calls) -> Calls {
        self.combine(more, u64::wrapping_add)
    }
}

impl std::ops::Sub for Calls {
    type Output = Calls;

    #[inline]
    fn sub(self, less: Calls) -> Calls {
        self.combine(less, u64::wrapping_sub)
    }
}

pub type Amounts = [Sum; Measure::COUNT];

/// A reading, or a difference of two. Most nodes have no measures, and there may be many readings.
#[derive(Clone, Default)]
pub struct Reading {
    pub calls: Calls,
    amounts: Option<Box<Amounts>>,
}

impl Reading {
    pub fn amounts(&self) -> Amounts {
        self.amounts.as_deref().copied().unwrap_or_default()
    }

    pub fn is_zero(&self) -> bool {
        self.calls == Calls::default()
            && self.amounts.as_ref().is_none_or(|amounts| **amounts == Amounts::default())
    }

    #[inline]
    pub fn add_amounts(&mut self, more: &Amounts) {
        let amounts = self.amounts.get_or_insert_default();
        amounts.iter_mut().zip(more).for_each(|(sum, more)| *sum = sum.wrapping_add(*more));
    }

    /// Makes it a reading of `live`, and gives `take` what that has added to it, if anything.
    #[inline(always)]
    pub fn advance_to(&mut self, live: &Live, take: impl FnOnce(Difference)) {
        let calls = live.calls - std::mem::replace(&mut self.calls, live.calls);
        let mut more = Amounts::default();
        let has_more = live.sums.is_some_and(|sums| {
            let (amounts, now) = (self.amounts.get_or_insert_default(), sums.read_all());
            more = std::array::from_fn(|at| {
                now[at].wrapping_sub(std::mem::replace(&mut amounts[at], now[at]))
            });
            more.iter().fold(0, |any, more| any | more) != 0
        });
        if has_more || calls != Calls::default() {
            take(Difference { calls, amounts: has_more.then_some(&more) });
        }
    }

    #[inline]
    pub fn add(&mut self, more: Difference) {
        self.calls = self.calls + more.calls;
        more.amounts.inspect(|more| self.add_amounts(more));
    }

    pub fn as_difference(&self) -> Difference<'_> {
        Difference { calls: self.calls, amounts: self.amounts.as_deref() }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Difference<'a> {
    pub calls: Calls,
    pub amounts: Option<&'a Amounts>,
}

/// A node as it is now.
pub struct Live {
    pub node: &'static Node,
    pub calls: Calls,
    pub sums: Option<&'static Sums>,
    /// Whether it has a call that is running or suspended.
    pub is_open: bool,
}

/// Reads one lane at one moment.
pub struct Reader {
    lane: &'static Lane,
    now: Cycles,
    current: &'static Node,
    has_call_on_tick: bool,
    unnoticed: Cycles,
    estimates: &'static [Link<Published>],
    sums: &'static [Link<Sums>],
}

impl Reader {
    pub fn new(lane: &'static Lane, now: Cycles) -> Self {
        let current = lane.tree.current();
        let (estimates, sums) = (lane.timer.estimates.slots(), lane.measures.sums.slots());
        let has_call_on_tick = lane.timer.ticked_frames(current).next().is_some();
        Reader {
            lane,
            now,
            current,
            has_call_on_tick,
            unnoticed: lane.timer.unnoticed(current),
            estimates,
            sums,
        }
    }

    pub fn frames(&self) -> impl Iterator<Item = &'static Node> + use<> {
        self.current.frames()
    }

    #[inline(always)]
    pub fn read(&self, node: &'static Node) -> Live {
        let index = node.index as usize;
        let estimate = self.estimates.get(index).and_then(Link::get);
        let ticked = estimate.map(|estimate| estimate.read(node)).unwrap_or_default();
        // Only a hot path's call can be open with its stopwatch standing still.
        let is_on_tick = self.has_call_on_tick
            && estimate.is_some()
            && !node.is_running()
            && self.frames().any(|frame| std::ptr::eq(frame, node));
        let cycles = match node.role {
            Role::Spawn => self.lane.outstanding.get(node).map_or(0, |jobs| jobs.cycles(self.now)),
            _ => {
                node.cycles(self.now) + ticked.cycles + if is_on_tick { self.unnoticed } else { 0 }
            }
        };
        Live {
            node,
            calls: Calls { calls: node.calls(), cycles, ticked },
            sums: self.sums.get(index).and_then(Link::get),
            is_open: node.is_running() || node.is_suspended() || is_on_tick,
        }
    }
}

/// What is kept for some nodes, by lane and index.
pub struct ByNode<T>(Vec<Vec<T>>);

impl<T: Default> ByNode<T> {
    pub const fn new() -> Self {
        ByNode(Vec::new())
    }

    pub fn get(&self, lane: usize, index: u32) -> Option<&T> {
        self.0.get(lane)?.get(index as usize)
    }

    /// The lane's items, of which there are then at least `length`.
    #[inline]
    pub fn lane(&mut self, lane: usize, length: usize) -> &mut [T] {
        if lane >= self.0.len() {
            self.0.resize_with(lane + 1, Vec::new);
        }
        let items = &mut self.0[lane];
        if items.len() < length {
            items.resize_with(length, T::default);
        }
        items
    }

    #[inline]
    pub fn at(&mut self, lane: usize, index: u32) -> &mut T {
        &mut self.lane(lane, index as usize + 1)[index as usize]
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flatten()
    }
}
