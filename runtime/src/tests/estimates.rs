//! The stated error of a hot path, over a seeded family of loops that try to fool the tick.

use super::clocks::highest_error;
use super::rig::{Rig, block, on_rig};
use crate::site::Site;
use fastrand::Rng;

/// What comes between two frames of a loop.
#[derive(Clone, Copy, Debug)]
enum Pace {
    /// Other work, which takes up to this long.
    Free(u64),
    /// Likewise, and the scheduler takes the processor away for whole ticks, as under load.
    Preempted(u64),
    /// A sleep until a deadline, which comes at this period and offset and is overslept a little.
    Deadline { period: u64, offset: u64, oversleep: u64 },
}

/// A loop of frames, each a burst of short calls. One call in some frames is long, like a miss in
/// a cache.
#[derive(Clone, Copy, Debug)]
struct Loop {
    calls: u64,
    pace: Pace,
    burst: u64,
    call_ns: u64,
    /// Between two calls.
    gap_ns: u64,
    miss_ns: u64,
    /// Which call of a frame misses; `None` for any.
    miss_at: Option<u64>,
    frames_per_miss: u64,
}

/// Evenly spread over the orders of magnitude.
fn between(random: &mut Rng, least: u64, most: u64) -> u64 {
    (least as f64 * (most as f64 / least as f64).powf(random.f64())) as u64
}

impl Loop {
    fn new(random: &mut Rng, is_paced: bool, calls: u64) -> Loop {
        let (call_ns, gap_ns) = (between(random, 5, 400), between(random, 1, 200));
        let period =
            random.choice([400, 500, 1_000, 2_000, 4_000, 5_000, 10_000, 16_667, 20_000]).unwrap()
                * 1_000;
        let burst = between(random, 20, (period / 2 / (call_ns + gap_ns)).min(30_000));
        let pace = match random.bool() {
            _ if is_paced => Pace::Deadline {
                period,
                offset: random.u64(..period),
                oversleep: between(random, 1, 100_000),
            },
            true => Pace::Free(between(random, 1_000, 10_000_000)),
            false => Pace::Preempted(between(random, 1_000, 1_000_000)),
        };
        let miss_ns = if random.u8(..3) == 0 { 0 } else { between(random, 5_000, period / 2) };
        let miss_at = random.choice([Some(0), Some(burst / 2), Some(burst - 1), None]).unwrap();
        let frames_per_miss = random.choice([1, 1, 2, 10]).unwrap();
        Loop { calls, pace, burst, call_ns, gap_ns, miss_ns, miss_at, frames_per_miss }
    }

    /// Returns the true time of the calls.
    fn run(self, rig: Rig, site: &'static Site, random: &mut Rng) -> u64 {
        let (clocks, mut truth) = (rig.clocks, 0);
        let tick = clocks.tick_ns().unwrap();
        for frame in 0..self.calls / self.burst {
            match self.pace {
                Pace::Free(ns) | Pace::Preempted(ns) => clocks.advance(random.u64(..ns)),
                Pace::Deadline { period, offset, oversleep } => {
                    let deadline = (clocks.counter() - offset).next_multiple_of(period) + offset;
                    clocks.set(deadline + random.u64(..oversleep));
                }
            }
            let miss_at = (frame % self.frames_per_miss == 0)
                .then(|| self.miss_at.unwrap_or(random.u64(..self.burst)));
            for call in 0..self.burst {
                let ns = self.call_ns + if Some(call) == miss_at { self.miss_ns } else { 0 };
                let before = clocks.coarse_ns();
                rig.call(site, ns);
                truth += ns;
                clocks.advance(random.u64(..=2 * self.gap_ns));
                if matches!(self.pace, Pace::Preempted(_))
                    && clocks.coarse_ns() != before
                    && random.u8(..3) == 0
                {
                    clocks.preempt(tick);
                }
            }
        }
        truth
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Family {
    Paced,
    Bursty,
    /// Loops of both kinds in turn, so that a path is hot already when its rhythm changes.
    Mixed,
}

#[derive(Debug)]
struct Outcome {
    truth: f64,
    off: f64,
    stated: f64,
    /// The stated error, over the ceiling for that much time.
    looseness: f64,
    share_on_tick: f64,
    #[allow(dead_code, reason = "a failure prints it")]
    program: (u64, Vec<Loop>),
}

fn run(family: Family, tick_ns: u64, seed: u64) -> Outcome {
    on_rig(|rig| {
        let (mut random, site) =
            (Rng::with_seed(seed ^ tick_ns ^ (family as u64) << 40), block("hot"));
        // Samples lose this much of each call, as they do on a real processor.
        rig.clocks.configure(tick_ns, random.choice([0, 11]).unwrap());
        let is_paced = match family {
            Family::Paced => vec![true],
            Family::Bursty => vec![false],
            Family::Mixed => vec![false, true, random.bool()],
        };
        let calls = between(&mut random, 400_000, 4_000_000) / is_paced.len() as u64;
        let loops: Vec<Loop> =
            is_paced.into_iter().map(|is_paced| Loop::new(&mut random, is_paced, calls)).collect();
        let truth: u64 = loops.iter().map(|each| each.run(rig, site, &mut random)).sum();
        let row = &rig.rows()["test/hot"];
        let lane = rig.recorder.lanes().next().unwrap();
        let on_tick: u64 = lane.tree.nodes().map(|node| lane.timer.ticked_calls(node)).sum();
        let stated = row.error_ns.unwrap_or(0) as f64;
        Outcome {
            truth: truth as f64,
            off: row.total_ns.abs_diff(truth.into()) as f64,
            stated,
            looseness: stated / highest_error(truth, tick_ns),
            share_on_tick: on_tick as f64 / row.calls as f64,
            program: (seed, loops),
        }
    })
}

/// `ESTIMATE_SEEDS=1000` tries more programs than the default, and `--nocapture` shows the figures.
fn check(family: Family) {
    let seeds = std::env::var("ESTIMATE_SEEDS").map_or(40, |seeds| seeds.parse().unwrap());
    for hertz in [100, 250, 1000] {
        let all: Vec<Outcome> =
            (0..seeds).map(|seed| run(family, 1_000_000_000 / hertz, seed)).collect();
        let share = |is_so: fn(&Outcome) -> bool| {
            all.iter().filter(|&each| is_so(each)).count() as f64 / seeds as f64
        };
        let worst =
            |by: fn(&Outcome) -> f64| all.iter().max_by(|a, b| by(a).total_cmp(&by(b))).unwrap();
        let (within, hot) =
            (share(|each| each.off <= each.stated), share(|each| each.share_on_tick > 0.5));
        let (furthest, loosest) =
            (worst(|each| each.off / each.stated.max(1.0)), worst(|each| each.looseness));
        let close = share(|each| each.off <= 0.1 * each.truth);
        println!(
            "{family:?}, {hertz} Hz: {within:.3} within the stated error, at worst {:.2} times it; {close:.2} within 10%; \
             {hot:.2} mostly on the tick; at worst {:.2} of the ceiling",
            furthest.off / furthest.stated,
            loosest.looseness,
        );
        assert!(within >= 0.95, "{hertz} Hz: {within}");
        assert!(furthest.off <= 3.0 * furthest.stated, "{hertz} Hz: {furthest:?}");
        // Neither a vast error nor staying on the counter for good may pass.
        assert!(share(|each| each.looseness <= 1.0) >= 0.85, "{hertz} Hz");
        assert!(loosest.looseness <= 8.0, "{hertz} Hz: {loosest:?}");
        assert!(family != Family::Bursty || hot >= 0.6, "{hertz} Hz: {hot}");
    }
}

#[test]
fn the_stated_error_holds_in_paced_loops() {
    check(Family::Paced);
}

#[test]
fn the_stated_error_holds_in_bursty_loops() {
    check(Family::Bursty);
}

#[test]
fn the_stated_error_holds_in_mixed_loops() {
    check(Family::Mixed);
}
