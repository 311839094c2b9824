//! What goes with a call when the region around it is stopped first.

use super::rig::{block, on_rig, site};
use crate::measures::DeclaredWork;
use crate::region::ByHand;
use crate::site::Scope;
use crate::values::Value;

#[test]
fn work_goes_with_the_calls_that_move() {
    on_rig(|rig| {
        let [first, second] = ["a", "b"].map(|name| site(name, Scope::Hand, &[]));
        for round in 0..100 {
            let (a, b) = (ByHand::new(rig.enter(first, &[])), rig.enter(second, &[]));
            DeclaredWork { counts: [Some(10), None, None], unit: None }.add_to(b.sums().unwrap());
            let b = ByHand::new(b);
            drop(if round == 50 { [b, a] } else { [a, b] });
        }
        let figures = |path| (rig.rows()[path].calls, rig.rows()[path].work.items);
        assert_eq!([figures("test/b"), figures("test/a/b")], [(99, Some(990)), (1, Some(10))]);
    });
}

#[test]
fn moved_calls_keep_to_the_limit_on_labels_and_lose_no_time() {
    on_rig(|rig| {
        let (first, second) = (site("a", Scope::Hand, &["k"]), site("b", Scope::Hand, &["k"]));
        for value in 0..25_000 {
            let start = |site, value| ByHand::new(rig.enter(site, &[Value::Integer(value)]));
            let (a, _b) = (start(first, value / 12_500), start(second, value));
            drop(a);
            rig.clocks.advance(1_000);
        }
        let rows = rig.rows();
        let rest = &rows["test/b[other labels]"];
        assert_eq!((rest.calls, rest.total_ns), (15_000, 15_000_000));
        assert_eq!(rows.keys().filter(|path| path.starts_with("test/b[")).count(), 10_001);
    });
}

#[test]
fn a_guard_that_is_forgotten_in_a_loop_swallows_nothing() {
    on_rig(|rig| {
        let ([outer, lost], after) =
            (["outer", "lost"].map(|name| site(name, Scope::Hand, &[])), block("after"));
        for _ in 0..200 {
            let outer = ByHand::new(rig.enter(outer, &[]));
            std::mem::forget(ByHand::new(rig.enter(lost, &[])));
            drop(outer);
            rig.call(after, 10);
        }
        let calls: Vec<_> =
            rig.rows().into_iter().map(|(path, row)| format!("{path} {}", row.calls)).collect();
        assert_eq!(calls, ["test 1", "test/after 200", "test/outer 200", "test/outer/lost 200"]);
    });
}
