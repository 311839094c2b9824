//! Times one thread's calls, each on the clock that suits its path.

use super::clock::{Clock, NO_MARK, Sampling};
use super::estimate::DEVIATIONS;
use super::hot::{CALLS_PER_LOOK, FrequentPath, Mode};
use crate::shared::Counter;
use crate::tree::{Arena, Cycles, Node, OwnNode, OwnSideTable, Shortcut, SideTable};
use std::cell::{Cell, RefCell};

/// How far a call has got, and on which clock.
#[derive(Clone, Copy)]
pub enum Progress {
    Timed(Cycles),
    Ticked,
}

/// How many of a node's calls were timed by the tick, their time, and how far off that may be.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Ticked {
    pub calls: u64,
    pub cycles: Cycles,
    pub error: Cycles,
}

impl Ticked {
    /// The error for a part of the run, given the figures of that part. It is the most of what the
    /// part added, of its share of the whole, and of what chance gives the ticks in it.
    pub fn error_of_part(self, part: Ticked, tick: Cycles) -> Cycles {
        let share = self.error as f64 * (part.calls as f64 / self.calls.max(1) as f64).sqrt();
        let chance = DEVIATIONS * (tick as f64 * (part.cycles + tick) as f64).sqrt();
        part.error.max(share.max(chance) as Cycles)
    }
}

/// A node's estimate, for any thread to read.
#[derive(Default)]
pub struct Published {
    ticked_calls: Counter,
    cycles: Counter,
    error: Counter,
    /// While the path is hot, its calls from this one on are on the tick too. Otherwise it is 0.
    hot_from: Counter,
}

impl Published {
    #[inline]
    pub fn read(&self, node: &Node) -> Ticked {
        let later = self
            .hot_from
            .get()
            .checked_sub(1)
            .map_or(0, |counted| node.calls().saturating_sub(counted));
        Ticked {
            calls: self.ticked_calls.get() + later,
            cycles: self.cycles.get(),
            error: self.error.get(),
        }
    }
}

pub struct Timer {
    clock: &'static Clock,
    seen_coarse_ns: &'static Counter,
    pub estimates: SideTable<Published>,
}

impl Timer {
    pub fn is_hot(&self, node: &Node) -> bool {
        self.estimates.get(node).is_some_and(|own| own.hot_from.get() > 0)
    }

    /// The open calls that are on the tick.
    pub fn ticked_frames(&self, current: &'static Node) -> impl Iterator<Item = &'static Node> {
        // A call on the counter is also current and not running, for a moment at each end.
        current.frames().filter(|&node| !node.is_running() && self.is_hot(node))
    }

    pub fn ticked_calls(&self, node: &Node) -> u64 {
        self.estimates.get(node).map_or(0, |own| own.read(node).calls)
    }

    /// A thread that is stuck in a hot region has not yet noticed the ticks that went by.
    pub fn unnoticed(&self, current: &'static Node) -> Cycles {
        if self.ticked_frames(current).next().is_none() {
            return 0;
        }
        let ns = self.clock.coarse_ns().saturating_sub(self.seen_coarse_ns.get());
        let is_long = self.clock.machine.tick_ns().is_some_and(|tick| ns > tick + tick / 2);
        if is_long { (ns as f64 / self.clock.ns_per_cycle()) as Cycles } else { 0 }
    }
}

pub struct OwnTimer {
    pub clock: &'static Clock,
    /// The tick's mark and time, as this thread last saw them.
    seen_mark: Cell<u64>,
    seen_coarse_ns: Counter,
    /// Each is borrowed with `try`, since a signal handler may open regions at any time.
    paths: OwnSideTable<RefCell<FrequentPath>>,
    estimates: OwnSideTable<Published>,
    arena: &'static Arena,
}

impl OwnTimer {
    pub fn new(arena: &'static Arena, clock: &'static Clock) -> Self {
        let (paths, estimates) = (OwnSideTable::new(arena), OwnSideTable::new(arena));
        let (seen_mark, seen_coarse_ns) = (Cell::new(!NO_MARK), Counter::new());
        OwnTimer { clock, seen_mark, seen_coarse_ns, paths, estimates, arena }
    }

    pub fn shared(&'static self) -> Timer {
        let estimates = self.estimates.shared();
        Timer { clock: self.clock, seen_coarse_ns: &self.seen_coarse_ns, estimates }
    }

    /// A node's first shortcut.
    pub fn first_shortcut(may_turn_hot: bool) -> Shortcut {
        Shortcut::Timed { until: if may_turn_hot { CALLS_PER_LOOK } else { u64::MAX } }
    }

    /// How to time the call that is about to begin.
    #[inline]
    pub fn mode_for(&self, node: &'static OwnNode) -> Mode {
        let is_due = |until| node.calls() + 1 >= until;
        match node.shortcut() {
            // The call is not counted, so no estimate would cover what it takes after the pause.
            _ if self.clock.is_paused() => Mode::Counter,
            Shortcut::Timed { until } if is_due(until) => {
                self.look(node, true).unwrap_or(Mode::Counter)
            }
            Shortcut::Counted { until } if is_due(until) || self.is_overdue(node) => {
                self.look(node, is_due(until)).unwrap_or(Mode::Tick)
            }
            Shortcut::Counted { .. } => Mode::Tick,
            Shortcut::Timed { .. } | Shortcut::None => Mode::Counter,
        }
    }

    #[inline(never)]
    fn look(&self, node: &'static OwnNode, is_due: bool) -> Option<Mode> {
        let path = self.paths.get(node).or_else(|| self.begin_to_follow(node));
        let mut path = path?.try_borrow_mut().ok()?;
        path.sample_next_call().or_else(|| {
            path.look(self.clock, node, is_due);
            self.publish(node, &path);
            path.is_hot().then(|| node.put_first(self.arena));
            path.sample_next_call().or(Some(Mode::Counter))
        })
    }

    /// It is apart so that the stack that it takes is free again before the look.
    #[inline(never)]
    fn begin_to_follow(&self, node: &OwnNode) -> Option<&'static RefCell<FrequentPath>> {
        node.set_shortcut(Self::first_shortcut(false));
        let tick_ns = self.clock.machine.tick_ns()?;
        Some(
            self.paths
                .get_or_make(node, || RefCell::new(FrequentPath::new(self.clock, tick_ns, node))),
        )
    }

    /// Only the first call after a tick asks.
    fn is_overdue(&self, node: &Node) -> bool {
        let path = self.paths.get(node).and_then(|path| path.try_borrow().ok());
        path.is_some_and(|path| path.is_overdue(self.clock.coarse_ns()))
    }

    fn publish(&self, node: &Node, path: &FrequentPath) {
        if !path.is_hot() && path.ticked_calls() == 0 {
            return;
        }
        let (published, estimate) =
            (self.estimates.get_or_make(node, Published::default), path.estimate());
        published.ticked_calls.set(path.ticked_calls());
        published.cycles.set((estimate.ns / path.ns_per_cycle) as Cycles);
        published.error.set((estimate.error / path.ns_per_cycle) as Cycles);
        published.hot_from.set(if path.is_hot() { node.calls() + 1 } else { 0 });
    }

    #[inline(always)]
    pub fn start(&self, node: &OwnNode, so_far: Cycles) {
        node.start(self.clock.now(), so_far);
    }

    /// Returns the length of the call.
    #[inline(always)]
    pub fn stop(&self, node: &OwnNode) -> Cycles {
        node.stop(self.clock.now(), || self.clock.reset_at())
    }

    #[inline(always)]
    pub fn start_sample(&self, node: &OwnNode, sampling: Sampling) {
        node.set_began(self.clock.sample(sampling));
    }

    /// A call on the tick ends or is suspended. `ended` is there if the guard knew it for a sample.
    pub fn end_on_tick(&self, node: &'static OwnNode, ended: Option<Cycles>) {
        if let Some(Ok(mut path)) = self.paths.get(node).map(RefCell::try_borrow_mut) {
            let length = || ended.unwrap_or_else(|| self.clock.now()).saturating_sub(node.began());
            path.end_call(self.clock, node, length);
        }
    }

    /// False only if no tick has come since [`OwnTimer::notice_ticks`], and there is no pause.
    #[inline(always)]
    pub fn may_have_ticked(&self) -> bool {
        self.clock.tick_mark() != self.seen_mark.get()
    }

    /// Charges the ticks since the thread last looked to its open hot regions. Each of those looks
    /// as it opens and closes, so the ticks fell inside all of them.
    #[inline]
    pub fn notice_ticks(&self, current: &'static OwnNode) {
        let mark = self.clock.tick_mark();
        if mark == self.seen_mark.get() {
            return;
        }
        let now = self.clock.coarse_ns();
        let passed = now.saturating_sub(self.seen_coarse_ns.get());
        self.seen_coarse_ns.set(now);
        self.seen_mark.set(if mark == NO_MARK { !NO_MARK } else { mark });
        if passed > 0 {
            self.charge(current, passed);
        }
    }

    #[cold]
    fn charge(&self, current: &'static OwnNode, ns: u64) {
        for node in current.own_frames().filter(|node| !node.is_running()) {
            if let Some(Ok(mut path)) = self.paths.get(node).map(RefCell::try_borrow_mut) {
                path.add_ticks(node, ns as f64);
                self.publish(node, &path);
            }
        }
    }
}
