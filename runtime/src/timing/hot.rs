//! Chooses the clock for a path that is called often, and estimates its time while it is *hot*,
//! which means timed by the tick.
//!
//! The path is *looked at* about every thousand calls. It starts with a *trial* on the counter. If
//! that shows it to be tiny, and the tick can be trusted, a *stretch* on the tick follows. Each look
//! during a stretch samples a few calls, and may end the stretch and begin a new trial.

use super::clock::{Clock, Sampling};
use super::estimate::{Estimate, Stretch};
use super::rhythm::Rhythm;
use crate::tree::{Cycles, OwnNode, Shortcut};

/// A trial has this many calls, and shows a path to be tiny if they average less than `TINY_NS`.
pub const TRIAL_CALLS: u64 = 1 << 17;
const TINY_NS: f64 = 600.0;
/// Looks are about this many calls apart. If a hot path's calls are sparse, its looks come once in
/// each tick, down to the second number of calls apart.
pub const CALLS_PER_LOOK: u64 = 1024;
const FEWEST_CALLS_PER_LOOK: u64 = 16;
/// How many calls in a row are then sampled.
const CALLS_PER_SAMPLE: u8 = 4;
/// After a stretch that ended, the path stays on the counter until the error of that stretch is
/// no more than this part of the path's time.
const TOLERATED_ERROR: f64 = 0.1;
/// How far off the counter may be for one call, in readings: the processor overlaps the call's work
/// with both of them.
pub const BLUR: f64 = 2.0;

/// A hot path is also looked at when it is first called after this many ticks without a look.
const MOST_TICKS_PER_LOOK: f64 = 4.0;
/// If every call of a sample takes this long, the calls have grown, whatever the ticks say.
const GROWN_NS: f64 = 10.0 * TINY_NS;

/// How one call is timed.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Counter,
    Tick,
    /// By the tick, and for a sample also by the counter.
    Sample(Sampling),
}

/// A node's count at some time, with a reading of a clock then.
#[derive(Clone, Copy, Default)]
struct Milestone {
    calls: u64,
    cycles: Cycles,
}

enum Stage {
    /// It has the reading of the node's stopwatch.
    Trial(Milestone),
    Hot(Stretch),
}

/// The calls of one sample.
struct Sample {
    sampling: Sampling,
    /// How many calls it stands for.
    weight: u64,
    calls_left: u8,
    /// Whether one of them has begun and not ended.
    is_open: bool,
    cycles: Cycles,
    shortest: Cycles,
}

impl Sample {
    fn new(sampling: Sampling, weight: u64, calls: u8) -> Self {
        Sample {
            sampling,
            weight,
            calls_left: calls,
            is_open: false,
            cycles: 0,
            shortest: Cycles::MAX,
        }
    }
}

pub struct FrequentPath {
    tick_ns: f64,
    pub ns_per_cycle: f64,
    stage: Stage,
    rhythm: Rhythm,
    calls_per_look: u64,
    /// These three are as of the latest look.
    latest_look: Milestone,
    coarse_ns: u64,
    preemptions: u64,
    sample: Sample,
    random: u64,
    /// The stretches that have ended.
    past: Estimate,
    /// How many calls have been timed by the tick, as of which of the node's calls.
    ticked_calls: u64,
    counted: u64,
    /// The latest call that ticks fell in, and how many nanoseconds of them.
    latest_hit: (u64, f64),
}

impl FrequentPath {
    pub fn new(clock: &Clock, tick_ns: u64, node: &OwnNode) -> Self {
        FrequentPath {
            tick_ns: tick_ns as f64,
            ns_per_cycle: clock.ns_per_cycle(),
            stage: Stage::Trial(Milestone::default()),
            rhythm: Rhythm::new(),
            latest_look: Milestone { calls: node.calls(), cycles: clock.now() },
            calls_per_look: CALLS_PER_LOOK,
            coarse_ns: 0,
            preemptions: 0,
            sample: Sample::new(Sampling::Plain, 0, 0),
            random: u64::from(node.index).wrapping_mul(crate::site::SPREAD) | 1,
            past: Estimate::default(),
            ticked_calls: 0,
            counted: 0,
            latest_hit: (0, 0.0),
        }
    }

    pub fn is_hot(&self) -> bool {
        matches!(self.stage, Stage::Hot(_))
    }

    pub fn ticked_calls(&self) -> u64 {
        self.ticked_calls
    }

    /// Of all the calls that were timed by the tick.
    pub fn estimate(&self) -> Estimate {
        match &self.stage {
            Stage::Trial(_) => self.past,
            Stage::Hot(stretch) => self.past + stretch.estimate(self.rhythm.hidden_ns()),
        }
    }

    /// The mode of the next call, if that belongs to a sample that is under way.
    pub fn sample_next_call(&mut self) -> Option<Mode> {
        self.sample.is_open = self.sample.calls_left > 0;
        self.sample.is_open.then_some(Mode::Sample(self.sample.sampling))
    }

    pub fn is_overdue(&self, coarse_ns: u64) -> bool {
        coarse_ns.saturating_sub(self.coarse_ns) as f64 >= MOST_TICKS_PER_LOOK * self.tick_ns
    }

    /// Looks at the path between two of its calls. If it is hot, a sample begins.
    pub fn look(&mut self, clock: &'static Clock, node: &OwnNode, is_due: bool) {
        // An overdue look comes at the start of a burst, whose first calls may be like no others.
        let weight = if is_due { node.calls().saturating_sub(self.latest_look.calls) } else { 1 };
        self.follow_rhythm(clock, node);
        self.count_calls(node);
        let watch = Milestone { calls: node.calls(), cycles: node.cycles(0) };
        match self.stage {
            Stage::Trial(began) if watch.calls + 1 < began.calls + TRIAL_CALLS => {}
            Stage::Trial(began) if self.has_passed(began, watch) && clock.use_tick() => {
                self.ns_per_cycle = clock.ns_per_cycle();
                let blur = BLUR * clock.reading_ns(Sampling::Plain);
                self.stage = Stage::Hot(Stretch::new(self.tick_ns, blur));
            }
            Stage::Hot(_) if self.may_stay_hot() => {}
            _ => (self.past, self.stage) = (self.estimate(), Stage::Trial(watch)),
        }
        if let Stage::Trial(began) = self.stage {
            let until = self.next_look(node).min(began.calls + TRIAL_CALLS);
            return node.set_shortcut(Shortcut::Timed { until });
        }
        let is_plain = self.sample.sampling == Sampling::Plain;
        let sampling = if is_plain { Sampling::Fenced } else { Sampling::Plain };
        self.sample = Sample::new(sampling, weight, CALLS_PER_SAMPLE);
        node.set_shortcut(Shortcut::Counted { until: 0 });
    }

    fn follow_rhythm(&mut self, clock: &Clock, node: &OwnNode) {
        let now = Milestone { calls: node.calls(), cycles: clock.now() };
        let before = std::mem::replace(&mut self.latest_look, now);
        let ns = now.cycles.saturating_sub(before.cycles) as f64 * self.ns_per_cycle;
        let calls = now.calls.saturating_sub(before.calls);
        let calls_per_tick = (calls as f64 * self.tick_ns / ns) as u64;
        let fewest = if self.is_hot() { FEWEST_CALLS_PER_LOOK } else { CALLS_PER_LOOK };
        // The interval at most doubles, since one inside a burst says nothing of the time between bursts.
        self.calls_per_look =
            calls_per_tick.min(2 * self.calls_per_look).clamp(fewest, CALLS_PER_LOOK);
        let coarse_ns = clock.coarse_ns();
        let has_ticked = std::mem::replace(&mut self.coarse_ns, coarse_ns) != coarse_ns;
        if calls > 0
            && let Some(gap_ns) = self.rhythm.gap_ns(calls, ns, self.tick_ns, has_ticked)
        {
            // The scheduler acts at ticks, so its gaps are in step with them. They hide nothing.
            let preemptions = clock.machine.preemptions();
            if std::mem::replace(&mut self.preemptions, preemptions) == preemptions {
                self.rhythm.add_gap((clock.machine.os_ns() as f64 / self.tick_ns).fract(), gap_ns);
            }
        }
    }

    fn count_calls(&mut self, node: &OwnNode) {
        let calls = node.calls().saturating_sub(std::mem::replace(&mut self.counted, node.calls()));
        if let Stage::Hot(stretch) = &mut self.stage {
            stretch.add_calls(calls);
            self.ticked_calls += calls;
        }
    }

    fn has_passed(&self, began: Milestone, watch: Milestone) -> bool {
        let ns = |cycles: Cycles| cycles as f64 * self.ns_per_cycle;
        ns(watch.cycles.saturating_sub(began.cycles)) < TINY_NS * TRIAL_CALLS as f64
            && self.rhythm.hidden_ns() == 0.0
            && self.past.error <= TOLERATED_ERROR * (self.past.ns + ns(watch.cycles))
    }

    fn may_stay_hot(&self) -> bool {
        let Stage::Hot(stretch) = &self.stage else { return false };
        // The trial's calls count too, so that one long call early on does not end the stretch.
        let is_tiny = stretch.estimate(0.0).ns < TINY_NS * (stretch.calls() + TRIAL_CALLS as f64);
        is_tiny && stretch.is_consistent() && self.rhythm.hidden_ns() == 0.0
    }

    /// The jitter keeps the samples out of step with the program's loops.
    fn next_look(&mut self, node: &OwnNode) -> u64 {
        // Xorshift.
        self.random ^= self.random << 13;
        self.random ^= self.random >> 7;
        self.random ^= self.random << 17;
        node.calls() + self.calls_per_look / 2 + self.random % self.calls_per_look
    }

    /// A call on the tick has ended. If it was sampled, `length` is asked for its time.
    pub fn end_call(&mut self, clock: &Clock, node: &OwnNode, length: impl FnOnce() -> Cycles) {
        if !std::mem::take(&mut self.sample.is_open) {
            return;
        }
        let (sample, length) = (&mut self.sample, length());
        node.note_length(length);
        // Like a hit, a sample tells of a call's time up to one tick.
        sample.cycles += length.min((self.tick_ns / self.ns_per_cycle) as Cycles);
        (sample.calls_left, sample.shortest) = (sample.calls_left - 1, sample.shortest.min(length));
        let (Stage::Hot(stretch), 0) = (&mut self.stage, sample.calls_left) else { return };
        if sample.shortest as f64 * self.ns_per_cycle > GROWN_NS {
            // The ticks may have missed these calls, and all since the look before.
            let sampled_ns = sample.cycles as f64 * self.ns_per_cycle;
            return stretch.give_up(sampled_ns + MOST_TICKS_PER_LOOK * self.tick_ns);
        }
        let mean = sample.cycles as f64 * self.ns_per_cycle / f64::from(CALLS_PER_SAMPLE);
        stretch.add_sample(
            sample.sampling,
            sample.weight as f64,
            mean - clock.reading_ns(sample.sampling),
        );
        node.set_shortcut(Shortcut::Counted { until: self.next_look(node) });
    }

    /// The coarse clock has moved by `ns` during the open call.
    pub fn add_ticks(&mut self, node: &OwnNode, ns: f64) {
        self.count_calls(node);
        let Stage::Hot(stretch) = &mut self.stage else { return };
        let earlier = if self.latest_hit.0 == node.calls() { self.latest_hit.1 } else { 0.0 };
        self.latest_hit = (node.calls(), earlier + ns);
        stretch.add_ticks(earlier, ns);
        // One tick may fall in the shortest call, but two show its length.
        if earlier + ns > 1.5 * self.tick_ns {
            node.note_length(((earlier + ns) / self.ns_per_cycle) as Cycles);
        }
        if !self.may_stay_hot() {
            node.set_shortcut(Shortcut::Counted { until: 0 });
        }
    }
}
