//! Which clock times a path, and what the tick must not miss.

use super::rig::{Rig, TICK_NS, block, on_rig, site};
use crate::profile::Stats;
use crate::region::ByHand;
use crate::site::{Scope, Site};
use crate::timing::TRIAL_CALLS;

/// Runs `program`, which returns the true calls and time of its site, and checks the report.
fn check(tolerance: f64, program: impl FnOnce(Rig, &'static Site) -> (u64, u64) + Send) -> Stats {
    on_rig(|rig| {
        let ((calls, ns), found) = (program(rig, block("hot")), rig.rows()["test/hot"].clone());
        let (off, stated) = (found.total_ns.abs_diff(ns.into()), found.error_ns.unwrap_or(0));
        assert_eq!(found.calls, calls.into());
        assert!(off as f64 <= tolerance * ns as f64, "{} for {ns}", found.total_ns);
        assert!(off <= stated, "off by {off}, beyond the stated {stated}");
        assert!(
            stated as f64 <= highest_error(ns, TICK_NS),
            "the stated {stated} says nothing of {ns}"
        );
        found
    })
}

/// Twice what chance alone gives a count of ticks in `ns`, at three standard deviations.
pub fn highest_error(ns: u64, tick_ns: u64) -> f64 {
    6.0 * (tick_ns as f64 * (ns + tick_ns) as f64).sqrt()
}

/// Calls of `ns` with uneven gaps, which keep them out of step with the tick.
fn scattered(rig: Rig, site: &'static Site, calls: u64, ns: u64) -> (u64, u64) {
    let mut random = fastrand::Rng::with_seed(calls);
    for _ in 0..calls {
        rig.call(site, ns);
        rig.clocks.advance(random.u64(0..200));
    }
    (calls, calls * ns)
}

#[test]
fn a_path_stays_precise_until_it_proves_hot_and_tiny() {
    assert_eq!(check(0.0, |rig, site| scattered(rig, site, TRIAL_CALLS - 1, 50)).error_ns, None);
    assert_eq!(check(0.0, |rig, site| scattered(rig, site, 3 * TRIAL_CALLS, 2_000)).error_ns, None);
    assert!(check(0.1, |rig, site| scattered(rig, site, 8_000_000, 150)).error_ns.is_some());
}

#[test]
fn a_rare_long_call_is_charged_to_a_hot_path() {
    let found = check(0.05, |rig, site| {
        let (calls, ns) = scattered(rig, site, 500_000, 40);
        rig.call(site, 300_000_000);
        (2 * calls + 1, ns + scattered(rig, site, 500_000, 40).1 + 300_000_000)
    });
    assert!(found.max_ns.abs_diff(300_000_000) <= TICK_NS);
}

#[test]
fn rare_calls_that_are_shorter_than_a_tick_are_charged_too() {
    check(0.1, |rig, site| {
        let round =
            |round: u64| (scattered(rig, site, 5_000 + round, 40).1, rig.call(site, 900_000)).0;
        let short: u64 = (0..400).map(round).sum();
        (short / 40 + 400, short + 400 * 900_000)
    });
}

#[test]
fn a_path_that_stops_being_tiny_goes_back_to_the_counter() {
    for (calls, ns) in [(200, 1_000_000), (200_000, 5_000)] {
        check(0.05, |rig, site| {
            let (tiny, long) = (scattered(rig, site, 300_000, 40), scattered(rig, site, calls, ns));
            (tiny.0 + long.0, tiny.1 + long.1)
        });
    }
}

#[test]
fn a_loop_in_step_with_the_tick_does_not_fool_the_estimate() {
    // The ticks fall always in the calls or never, in long bursts and in short ones.
    let loops = [
        (4, 6_000, 0),
        (4, 6_000, 3_700),
        (2, 3_000, 1_900),
        (1, 2_000, 500),
        (1, 2_000, 900),
        (1, 300, 980),
    ];
    for (period, burst, phase) in loops {
        check(0.1, |rig, site| {
            let (period, phase, beats) = (period * 1_000_000, phase * 1_000, 1_500_000 / burst);
            for _ in 0..beats {
                rig.clocks.set((rig.clocks.counter() - phase).next_multiple_of(period) + phase);
                (0..burst).for_each(|_| rig.call(site, 140));
            }
            (beats * burst, beats * burst * 140)
        });
    }
}

#[test]
fn nor_does_one_long_call_in_each_frame_of_such_a_loop() {
    for phase in (0..TICK_NS).step_by(500_000) {
        check(0.1, |rig, site| {
            for _ in 0..50 {
                rig.clocks.set(rig.clocks.counter().next_multiple_of(20_000_000) + phase);
                (0..20_000).for_each(|_| rig.call(site, 2));
                rig.call(site, 1_000_000);
            }
            (50 * 20_001, 50 * 1_040_000)
        });
    }
}

#[test]
fn calls_that_grow_in_step_with_the_tick_are_noticed_also_if_they_end_out_of_order() {
    for is_handed_over in [false, true] {
        on_rig(|rig| {
            let [hot, next] = ["hot", "next"].map(|name| site(name, Scope::Hand, &[]));
            let call = |ns| {
                let mut timer = ByHand::new(rig.enter(hot, &[]));
                rig.clocks.advance(ns);
                is_handed_over.then(|| timer = ByHand::new(rig.enter(next, &[])));
            };
            (0..300_000).for_each(|_| call(40));
            for _ in 0..300 {
                rig.clocks.set(rig.clocks.counter().next_multiple_of(TICK_NS) + 100_000);
                call(1_000_000);
            }
            let row = &rig.rows()["test/hot"];
            assert!(
                row.total_ns.abs_diff(312_000_000) <= row.error_ns.unwrap().min(15_000_000),
                "{row:?}"
            );
        });
    }
}

#[test]
fn the_error_after_a_reset_follows_the_time_since_then() {
    on_rig(|rig| {
        let hot = block("hot");
        scattered(rig, hot, 5_000_000, 1);
        rig.history().reset();
        let (_, ns) = scattered(rig, hot, 200_000, 320);
        assert!(rig.rows()["test/hot"].error_ns.unwrap() as f64 > 0.4 * highest_error(ns, TICK_NS));
    });
}

#[test]
fn a_thread_that_hangs_in_a_hot_region_shows_its_time() {
    on_rig(|rig| {
        let hot = block("hot");
        let (_, ns) = scattered(rig, hot, 200_000, 40);
        let _stuck = rig.enter(hot, &[]);
        rig.clocks.advance(10_000_000_000);
        let off = rig.rows()["test/hot"].total_ns.abs_diff(u128::from(ns) + 10_000_000_000);
        assert!(off < 2 * u128::from(TICK_NS));
        assert!(rig.profile().ranks[0].stops[0].open_ns.abs_diff(10_000_000_000) <= TICK_NS);
    });
}

#[test]
fn an_estimated_child_never_exceeds_its_parent() {
    on_rig(|rig| {
        let (outer, inner) = (block("outer"), block("inner"));
        for round in 0..60 {
            let _outer = rig.enter(outer, &[]);
            (0..10_000).for_each(|_| rig.call(inner, 100 + round));
            let rows = rig.rows();
            assert!(rows["test/outer/inner"].total_ns <= rows["test/outer"].total_ns);
        }
        assert!(rig.rows()["test/outer/inner"].error_ns.is_some());
    });
}

#[test]
fn a_pause_stops_a_hot_path_too() {
    // The result must not hang on where in a tick the program starts.
    for start in (0..TICK_NS).step_by(500_000) {
        check(0.1, |rig, site| {
            rig.clocks.advance(start);
            let before = scattered(rig, site, 300_000, 100);
            rig.history().set_paused(true);
            scattered(rig, site, 10_000, 50_000);
            rig.history().set_paused(false);
            (2 * before.0, before.1 + scattered(rig, site, 300_000, 100).1)
        });
    }
}

#[test]
fn a_few_hot_calls_after_a_reset_are_marked_as_estimated() {
    on_rig(|rig| {
        let hot = block("hot");
        scattered(rig, hot, 200_000, 100);
        rig.history().reset();
        scattered(rig, hot, 10, 100);
        let row = &rig.rows()["test/hot"];
        assert_eq!(row.calls, 10);
        assert!(row.total_ns.abs_diff(1_000) <= row.error_ns.unwrap());
    });
}

#[test]
fn a_clock_that_steps_back_or_stalls_gives_no_negative_time() {
    on_rig(|rig| {
        let (outer, inner) = (block("outer"), block("inner"));
        rig.clocks.advance(1_000_000_000);
        let (began, _outer) = (rig.clocks.counter(), rig.enter(outer, &[]));
        for round in 0..400_000 {
            let _inner = rig.enter(inner, &[]);
            rig.clocks.set(if round % 1_000 == 0 { began - 50_000_000 } else { began });
        }
        rig.clocks.set(began - 1);
        let (profile, rows) = (rig.profile(), rig.rows());
        assert_eq!(rows["test/outer/inner"].calls, 400_000);
        assert!(
            rows.values()
                .all(|stats| stats.total_ns < 60_000_000_000 && stats.self_ns <= stats.total_ns)
        );
        let text = crate::report::text(&profile, &crate::report::Options::default());
        assert!(!text.contains("NaN") && !text.contains(" inf"), "{text}");
    });
}
