//! Moves a path between the two clocks, and feeds its [`Estimator`] while it is on the tick.

use super::call;
use super::estimate::{Estimator, Interval, Verdict};
use super::lane::Lane;
use super::node::Node;
use super::site::{Fork, Scope, Site, settings};
use crate::clock::{self, Cycles};
use crate::profile::Kind;
use crate::settings::Timing;
use crate::shared::Counter;
use crate::sorting::median;
use std::cell::RefCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A path turns hot after this many calls that average less than `TINY_NS`.
pub const TRIAL_CALLS: u64 = 1 << 17;
const TINY_NS: f64 = 600.0;
/// The mean number of calls from one sample to the next.
const SAMPLE_GAP: u64 = 512;

/// What a path has beside its stopwatch, once it has been called often.
pub struct Hot {
    pub cycles: Counter,
    pub error: Counter,
    /// How many calls were timed by the tick.
    pub calls: Counter,
    /// [`Node::is_hot`], for other threads.
    pub is_on_tick: AtomicBool,
    state: RefCell<State>,
}

// SAFETY: only the thread that owns the lane uses `state`.
unsafe impl Sync for Hot {}

struct State {
    estimator: Estimator,
    ns_per_cycle: f64,
    /// The calls that the estimator has been told of.
    counted: u64,
    /// The calls and the stopwatch when the present trial on the counter began, and its length.
    trial_from: (u64, Cycles),
    trial_calls: u64,
    next_sample: u64,
    sample_began: Cycles,
    /// The calls and both clocks at the end of the latest sample of this stretch.
    last_sample: Option<[u64; 3]>,
    random: u64,
    /// The latest call that ticks fell in, and how many nanoseconds of them.
    ticked_call: (u64, f64),
}

pub fn first_review(site: &Site, fork: Fork) -> u64 {
    let allowed = settings().is_none_or(|settings| settings.timing == Timing::Auto);
    // A future's polls are not its calls.
    let suitable = site.kind == Kind::Region && site.source.scope != Scope::Poll;
    match fork {
        Fork::None if allowed && suitable => TRIAL_CALLS,
        Fork::None => u64::MAX,
        // This keeps it off the short cuts, since workers have to hear of each call.
        Fork::One | Fork::Many => 0,
    }
}

/// Looks at a path that is on the counter, between two of its calls.
#[cold]
pub fn review(lane: &Lane, node: &'static Node) {
    let (calls, cycles) = (node.calls.get(), node.watch.read(0));
    let Some(hot) = node.hot.get().or_else(|| Hot::new(lane, node)) else {
        return node.review_at.set(u64::MAX);
    };
    let Ok(mut state) = hot.state.try_borrow_mut() else { return };
    let (tried, spent) =
        (calls.saturating_sub(state.trial_from.0), cycles.saturating_sub(state.trial_from.1));
    let mean = spent as f64 * state.ns_per_cycle / tried.max(1) as f64;
    if state.estimator.is_in_doubt() && tried <= TRIAL_CALLS {
        state.estimator.weigh_doubt(mean);
        hot.publish(&state);
    }
    if tried + 1 < state.trial_calls {
        // A doubt is weighed early and often, since the program may end soon.
        return node.review_at.set(calls + 2 + tried.min(state.trial_calls - tried));
    }
    state.trial_from = (calls, cycles);
    if mean < TINY_NS {
        clock::find_tick();
        (state.counted, state.next_sample, state.last_sample) = (calls, calls + 1, None);
        node.hot_until.set(calls + 1);
        node.review_at.set(0);
        hot.is_on_tick.store(true, Relaxed);
    } else {
        node.review_at.set(calls + state.trial_calls);
    }
}

impl Hot {
    fn new(lane: &Lane, node: &'static Node) -> Option<&'static Hot> {
        let (tick_ns, ns_per_cycle) = (clock::tick_ns()?, clock::ns_per_cycle());
        let readings = [(); 33].map(|()| {
            let before = clock::now_fenced();
            clock::now_fenced().saturating_sub(before)
        });
        // A mean, since a counter may move in coarse steps, but not of those that were interrupted.
        let longest = 2 * median(&readings) + 1;
        let usual = readings.iter().filter(|&&reading| reading <= longest);
        let reading = usual.clone().sum::<u64>() as f64 / usual.count() as f64 * ns_per_cycle;
        let state = RefCell::new(State {
            estimator: Estimator::new(tick_ns as f64, reading),
            ns_per_cycle,
            counted: 0,
            trial_from: (0, 0),
            trial_calls: TRIAL_CALLS,
            next_sample: 0,
            sample_began: 0,
            last_sample: None,
            random: node.path | 1,
            ticked_call: (0, 0.0),
        });
        let hot = lane.arena.keep(Hot {
            cycles: Counter::new(),
            error: Counter::new(),
            calls: Counter::new(),
            is_on_tick: AtomicBool::new(false),
            state,
        });
        node.hot.set(hot);
        Some(hot)
    }

    fn publish(&self, state: &State) {
        let (total, cycles_per_ns) = (state.estimator.total(), state.ns_per_cycle.recip());
        self.cycles.set((total.ns * cycles_per_ns) as u64);
        self.error.set((total.error * cycles_per_ns) as u64);
    }

    /// Brings the estimate up to date after a tick or a sample, and acts on the verdict.
    fn update(&self, state: &mut State, node: &Node, verdict: Verdict) {
        let calls = node.calls.get();
        if node.is_hot() {
            let new = calls.saturating_sub(std::mem::replace(&mut state.counted, calls));
            state.estimator.add_calls(new);
            self.calls.add(new);
            let verdict = if verdict == Verdict::Sound { state.estimator.check() } else { verdict };
            if verdict != Verdict::Sound {
                state.estimator.settle(verdict);
                state.trial_from = (calls, node.watch.read(0));
                // What fooled the tick once is likely to do so again.
                state.trial_calls = state.trial_calls.saturating_mul(4).min(TRIAL_CALLS << 12);
                node.hot_until.set(0);
                self.is_on_tick.store(false, Relaxed);
                node.review_at.set(calls + 8);
            }
        }
        self.publish(state);
    }
}

/// Charges the ticks since the thread last looked to its open hot regions. Each of those looks
/// as it opens and closes, so the ticks fell inside all of them.
pub fn notice_tick(lane: &Lane) {
    let mark = clock::tick_mark();
    if mark == lane.mark.get() {
        return;
    }
    let now = clock::coarse_ns();
    let passed = now.saturating_sub(lane.coarse_ns.get());
    lane.coarse_ns.set(now);
    lane.mark.set(if mark == clock::NO_MARK { u64::MAX } else { mark });
    if passed > 0 {
        ticked_frames(lane.current()).for_each(|(node, hot)| charge(node, hot, passed as f64));
    }
}

pub fn ticked_frames(
    current: &'static Node,
) -> impl Iterator<Item = (&'static Node, &'static Hot)> {
    current
        .frames()
        .filter(|node| !node.watch.is_running())
        .filter_map(|node| Some((node, node.hot.get()?)))
}

#[cold]
fn charge(node: &Node, hot: &Hot, ns: f64) {
    let Ok(mut state) = hot.state.try_borrow_mut() else { return };
    let calls = node.calls.get();
    let earlier = if state.ticked_call.0 == calls { state.ticked_call.1 } else { 0.0 };
    state.ticked_call = (calls, earlier + ns);
    if state.estimator.add_ticks(ns) || earlier > 0.0 {
        node.longest.set(node.longest.get().max(((earlier + ns) / state.ns_per_cycle) as Cycles));
    }
    if node.is_hot() {
        node.hot_until.set(calls + 1);
    }
    hot.update(&mut state, node, Verdict::Sound);
}

#[inline]
pub fn begin_sample(node: &Node) {
    if let Some(Ok(mut state)) = node.hot.get().map(|hot| hot.state.try_borrow_mut()) {
        state.sample_began = clock::now_fenced();
    }
}

/// Closes the current call, which was sampled.
#[inline(never)]
pub fn end_sample(lane: &Lane, node: &'static Node, now: Cycles) {
    call::close(lane, node);
    let Some(hot) = node.hot.get().filter(|_| node.is_hot()) else { return };
    let Ok(mut state) = hot.state.try_borrow_mut() else { return };
    let (calls, length) = (node.calls.get(), now.saturating_sub(state.sample_began));
    node.longest.set(node.longest.get().max(length));
    let ns = length as f64 * state.ns_per_cycle;
    let verdict = if calls < state.next_sample {
        state.estimator.add_probe(ns)
    } else {
        // Xorshift. The jitter keeps the samples out of step with the program's loops.
        state.random ^= state.random << 13;
        state.random ^= state.random >> 7;
        state.random ^= state.random << 17;
        state.next_sample = calls + SAMPLE_GAP / 2 + state.random % SAMPLE_GAP;
        let sample = [calls, now, lane.coarse_ns.get()];
        if let Some(last) = state.last_sample.replace(sample) {
            let [calls, cycles, coarse] =
                [0, 1, 2].map(|at| sample[at].saturating_sub(last[at]) as f64);
            let precise = cycles * state.ns_per_cycle;
            state.estimator.add_interval(Interval { calls, precise, coarse });
        }
        state.estimator.add_sample(ns)
    };
    node.hot_until.set(state.next_sample);
    hot.update(&mut state, node, verdict);
}
