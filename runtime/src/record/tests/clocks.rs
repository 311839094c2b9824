use super::{alone, profile, rows, site};
use crate::clock::fake::{self, TICK_NS, advance};
use crate::profile::Stats;
use crate::record::hot::TRIAL_CALLS;
use crate::record::{Scope, Session, Site, Work, enter};

fn call(site: &'static Site, ns: u64) {
    let _region = enter(site, [], || {});
    advance(ns);
}

/// Runs `program`, which returns the true calls and time of its site, and checks the report.
fn check(tolerance: f64, program: impl FnOnce(&'static Site) -> (u64, u64) + Send) -> Stats {
    let mut found = Stats::default();
    alone(|| {
        let (calls, ns) = program(site("hot", Scope::Block, &[]));
        found = rows()["test/hot"].clone();
        let off = found.total_ns.abs_diff(ns.into());
        assert_eq!(found.calls, calls.into());
        assert!(off as f64 <= tolerance * ns as f64, "{} for {ns}", found.total_ns);
        assert!(
            off <= found.error_ns.unwrap_or(0),
            "off by {off}, beyond the stated {:?}",
            found.error_ns
        );
    });
    found
}

/// Calls of `ns` with uneven gaps, which keep them out of step with the tick.
fn scattered(site: &'static Site, calls: u64, ns: u64) -> (u64, u64) {
    let mut random = fastrand::Rng::with_seed(calls);
    for _ in 0..calls {
        call(site, ns);
        advance(random.u64(0..200));
    }
    (calls, calls * ns)
}

#[test]
fn a_path_stays_precise_until_it_proves_hot_and_tiny() {
    assert_eq!(check(0.0, |site| scattered(site, TRIAL_CALLS - 1, 50)).error_ns, None);
    assert_eq!(check(0.0, |site| scattered(site, 3 * TRIAL_CALLS, 2_000)).error_ns, None);
    assert!(check(0.1, |site| scattered(site, 8_000_000, 150)).error_ns.is_some());
}

#[test]
fn a_rare_long_call_is_charged_to_a_hot_path() {
    let found = check(0.05, |site| {
        let (calls, ns) = scattered(site, 500_000, 40);
        call(site, 300_000_000);
        (2 * calls + 1, ns + scattered(site, 500_000, 40).1 + 300_000_000)
    });
    assert!(found.max_ns.abs_diff(300_000_000) <= TICK_NS);
}

#[test]
fn rare_calls_that_are_shorter_than_a_tick_are_charged_too() {
    check(0.1, |site| {
        let short: u64 = (0..400)
            .map(|round| (scattered(site, 5_000 + round, 40).1, call(site, 900_000)).0)
            .sum();
        (short / 40 + 400, short + 400 * 900_000)
    });
}

#[test]
fn a_path_that_stops_being_tiny_goes_back_to_the_counter() {
    for (calls, ns) in [(200, 1_000_000), (200_000, 5_000)] {
        check(0.05, |site| {
            let (tiny, long) = (scattered(site, 300_000, 40), scattered(site, calls, ns));
            (tiny.0 + long.0, tiny.1 + long.1)
        });
    }
}

#[test]
fn a_loop_in_step_with_the_tick_does_not_fool_the_estimate() {
    // The ticks fall always in the calls or never, in long bursts and in short ones.
    for (period, burst, phase) in [
        (4, 6_000, 0),
        (4, 6_000, 3_700),
        (2, 3_000, 1_900),
        (1, 2_000, 500),
        (1, 2_000, 900),
        (1, 300, 980),
    ] {
        check(0.1, |site| {
            let (period, beats) = (period * 1_000_000, 1_500_000 / burst);
            for _ in 0..beats {
                fake::set(
                    (fake::counter() - phase * 1_000).next_multiple_of(period) + phase * 1_000,
                );
                (0..burst).for_each(|_| call(site, 140));
            }
            (beats * burst, beats * burst * 140)
        });
    }
}

#[test]
fn a_thread_that_hangs_in_a_hot_region_shows_its_time() {
    alone(|| {
        let hot = site("hot", Scope::Block, &[]);
        let (_, ns) = scattered(hot, 200_000, 40);
        let _stuck = enter(hot, [], || {});
        advance(10_000_000_000);
        assert!(
            rows()["test/hot"].total_ns.abs_diff(u128::from(ns) + 10_000_000_000)
                < 2 * u128::from(TICK_NS)
        );
        assert!(profile().ranks[0].stops[0].open_ns.abs_diff(10_000_000_000) <= TICK_NS);
    });
}

#[test]
fn an_estimated_child_never_exceeds_its_parent() {
    alone(|| {
        let (outer, inner) = (site("outer", Scope::Block, &[]), site("inner", Scope::Block, &[]));
        for round in 0..60 {
            let _outer = enter(outer, [], || {});
            (0..10_000).for_each(|_| call(inner, 100 + round));
            let rows = rows();
            assert!(rows["test/outer/inner"].total_ns <= rows["test/outer"].total_ns);
        }
        assert!(rows()["test/outer/inner"].error_ns.is_some());
    });
}

#[test]
fn a_pause_stops_a_hot_path_too() {
    check(0.1, |site| {
        let before = scattered(site, 300_000, 100);
        Session::with(|session| session.set_paused(true));
        scattered(site, 10_000, 50_000);
        Session::with(|session| session.set_paused(false));
        (2 * before.0, before.1 + scattered(site, 300_000, 100).1)
    });
}

#[test]
fn a_clock_that_steps_back_or_stalls_gives_no_negative_time() {
    alone(|| {
        let (outer, inner) = (site("outer", Scope::Block, &[]), site("inner", Scope::Block, &[]));
        advance(1_000_000_000);
        let (began, _outer) = (fake::counter(), enter(outer, [], || {}));
        for round in 0..400_000 {
            let _inner = enter(inner, [], || {});
            fake::set(if round % 1_000 == 0 { began - 50_000_000 } else { began });
        }
        fake::set(began - 1);
        let (profile, rows) = (profile(), rows());
        assert_eq!(rows["test/outer/inner"].calls, 400_000);
        assert!(
            rows.values()
                .all(|stats| stats.total_ns < 60_000_000_000 && stats.self_ns <= stats.total_ns)
        );
        let text = crate::report::text(&profile, &crate::report::Options::default());
        assert!(!text.contains("NaN") && !text.contains(" inf"), "{text}");
        fake::set(began);
    });
}

#[test]
fn a_million_steps_keep_exact_totals_in_few_buckets() {
    alone(|| {
        let work = site("work", Scope::Block, &[]);
        for step in 0..1_000_000 {
            let region = enter(work, [], || {})
                .with_work(Work { counts: [Some(step % 7), None, None], unit: None });
            advance(1_000 + step / 1_000);
            drop(region);
            Session::with(Session::step);
        }
        let (profile, row) = (profile(), rows()["test/work"].clone());
        let entries = || profile.steps.buckets.iter().flat_map(|bucket| &bucket.entries);
        assert_eq!(profile.steps.count(), 1_000_000);
        assert!(profile.steps.buckets.len() <= 1024);
        assert_eq!(entries().map(|entry| entry.calls).sum::<u128>(), 1_000_000);
        assert_eq!(entries().map(|entry| entry.total_ns).sum::<u128>(), row.total_ns);
        assert_eq!(
            entries().flat_map(|entry| entry.work.items).sum::<u128>(),
            row.work.items.unwrap()
        );
    });
}

#[test]
fn phases_overlap_nest_and_repeat() {
    alone(|| {
        let work = site("work", Scope::Block, &[]);
        let begin = |name| Session::with(|session| session.begin_phase(name)).unwrap();
        let end = |phase| Session::with(|session| session.end_phase(phase));
        for _ in 0..2 {
            let a = begin("a");
            call(work, 1_000);
            let (b, a_again) = (begin("b"), begin("a"));
            call(work, 20_000);
            end(a_again);
            end(a);
            call(work, 300_000);
            end(b);
            call(work, 4_000_000);
        }
        let figures = |phase: &crate::profile::Phase| {
            let row = &phase.paths.last().unwrap().stats;
            (phase.name.clone(), phase.stats.calls, phase.stats.total_ns, row.calls, row.total_ns)
        };
        let found: Vec<_> = profile().phases.iter().map(figures).collect();
        assert_eq!(
            found,
            [("a".into(), 4, 42_000, 4, 42_000), ("b".into(), 2, 640_000, 4, 640_000)]
        );
    });
}
