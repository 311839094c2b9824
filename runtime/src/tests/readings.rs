//! Steps, phases and profiles, which are all readings of the same sums.

use super::rig::{block, on_rig};
use crate::measures::DeclaredWork;
use crate::profile::Phase;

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
