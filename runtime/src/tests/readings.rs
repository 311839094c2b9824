//! Steps, phases and profiles, which are all readings of the same sums.

use super::rig::{block, on_rig, site};
use crate::measures::DeclaredWork;
use crate::profile::{Bucket, PathRow, Phase};
use crate::site::Scope;
use crate::values::Value;
use std::collections::BTreeMap;

#[test]
fn a_million_steps_keep_exact_totals_in_few_buckets() {
    on_rig(|rig| {
        let work = block("work");
        for step in 0..1_000_000_u64 {
            let region = rig.enter(work, &[]);
            let (lane, node) = region.counted_in().unwrap();
            DeclaredWork { counts: [Some((step % 7).into()), None, None], unit: None }
                .add_to(lane.sums_of(node).unwrap());
            rig.clocks.advance(1_000 + step / 1_000);
            drop(region);
            rig.history().step();
        }
        let (profile, row) = (rig.profile(), rig.rows()["test/work"].clone());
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
    on_rig(|rig| {
        let work = block("work");
        let (begin, end) =
            (|name| rig.history().begin_phase(name), |id| rig.history().end_phase(id));
        for _ in 0..2 {
            let a = begin("a");
            rig.call(work, 1_000);
            let (b, a_again) = (begin("b"), begin("a"));
            rig.call(work, 20_000);
            end(a_again);
            end(a);
            rig.call(work, 300_000);
            end(b);
            rig.call(work, 4_000_000);
        }
        let figures = |phase: &Phase| {
            let row = &phase.paths.last().unwrap().stats;
            (phase.name.clone(), phase.stats.calls, phase.stats.total_ns, row.calls, row.total_ns)
        };
        let found: Vec<_> = rig.profile().phases.iter().map(figures).collect();
        assert_eq!(
            found,
            [("a".into(), 4, 42_000, 4, 42_000), ("b".into(), 2, 640_000, 4, 640_000)]
        );
    });
}

#[test]
fn a_call_that_spans_many_times_of_a_phase_counts_once_in_it() {
    on_rig(|rig| {
        let outer = block("outer");
        for _ in 0..2 {
            let _outer = rig.enter(outer, &[]);
            for _ in 0..100 {
                let id = rig.history().begin_phase("io");
                rig.clocks.advance(1_000);
                rig.history().end_phase(id);
            }
        }
        let row = rig.profile().phases[0].paths.last().unwrap().stats.clone();
        assert_eq!((row.calls, row.total_ns), (2, 200_000));
    });
}

#[test]
fn work_is_summed_past_64_bits_in_the_run_its_steps_and_its_phases() {
    on_rig(|rig| {
        let (work, id) = (block("work"), rig.history().begin_phase("all"));
        for flops in [7 << 61, 7 << 61, 1 << 70] {
            DeclaredWork { counts: [None, None, Some(flops)], unit: None }
                .add_to(rig.enter(work, &[]).sums().unwrap());
        }
        rig.history().step();
        rig.history().end_phase(id);
        let profile = rig.profile();
        let rows = [&profile.paths, &profile.phases[0].paths]
            .map(|tree| tree.last().unwrap().stats.work.flops);
        let sum = Some((14 << 61) + (1 << 70));
        assert_eq!((rows, profile.steps.buckets[0].entries[0].work.flops), ([sum; 2], sum));
    });
}

#[test]
fn a_hot_path_that_rests_for_some_steps_is_in_just_those_that_call_it() {
    on_rig(|rig| {
        let (hot, calls) = (block("hot"), [300_000, 0, 0, 0, 1, 0, 5_000, 3, 0]);
        for calls in calls {
            (0..calls).for_each(|_| rig.call(hot, 50));
            rig.history().step();
        }
        let profile = rig.profile();
        let in_bucket =
            |bucket: &Bucket| bucket.entries.iter().map(|entry| entry.calls).sum::<u128>();
        assert!(rig.rows()["test/hot"].error_ns.is_some());
        assert_eq!(profile.steps.buckets.iter().map(in_bucket).collect::<Vec<_>>(), calls);
    });
}

#[test]
fn a_phase_with_too_many_paths_keeps_each_sites_calls_and_self_time() {
    on_rig(|rig| {
        let (outer, inner) =
            (site("outer", Scope::Block, &["id"]), site("inner", Scope::Block, &["id"]));
        let id = rig.history().begin_phase("all");
        for at in 0..120_000 {
            let _outer = rig.enter(outer, &[Value::Integer(at / 1_000)]);
            rig.clocks.advance(10);
            let _inner = rig.enter(inner, &[Value::Integer(at % 1_000)]);
            rig.clocks.advance(3);
        }
        rig.history().end_phase(id);
        let profile = rig.profile();
        let figures = |row: &PathRow| {
            (profile.sites[row.key.site].name.as_str(), (row.stats.calls, row.stats.self_ns))
        };
        let rows: BTreeMap<_, _> = profile.phases[0].paths.iter().map(figures).collect();
        assert_eq!(rows, [("inner", (120_000, 360_000)), ("outer", (120_000, 1_200_000))].into());
        assert_eq!(profile.run.warnings.len(), 1);
    });
}
