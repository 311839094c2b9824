//! Work on other threads stands under the region that started it.

use end_to_end::{Rows, Run, case};

/// Where work lands depends on how threads meet, so each case runs several times.
fn runs(name: &str) -> impl Iterator<Item = Run> {
    (0..5).map(move |_| case(name).run())
}

#[test]
fn each_form_of_rayon_work_stands_under_its_caller() {
    for run in runs("rayon_forms") {
        let calls = [
            ("iterator", 1000),
            ("bridge", 1000),
            ("joined", 2),
            ("scoped", 100),
            ("installed", 100),
            ("hot", 2_000_000),
        ];
        let paths = calls.map(|(form, items)| {
            [(format!("all/{form}"), 2), (format!("all/{form}/item"), 2 * items)]
        });
        let expected: Vec<(&str, u64)> = paths
            .iter()
            .flatten()
            .map(|(path, calls)| (path.as_str(), *calls))
            .chain([("all", 1)])
            .collect();
        assert!(run.rows().are(&expected).0.values().all(|row| row.text("inferred") == "false"));
    }
}

#[test]
fn thread_time_and_elapsed_time_are_kept_apart() {
    let run = case("waiting_parent").run();
    let rows = run.rows();
    let (parent, items) = (&rows["waiting_parent"], &rows["waiting_parent/slow_item"]);
    assert!(items.number("total_s") >= 0.399 && items.number("threads") > 1.0);
    assert!(
        items.number("wall_s") < items.number("total_s")
            && items.number("wall_s") <= parent.number("wall_s")
    );
    let beyond_the_items = parent.number("total_s") - items.number("total_s");
    assert!((parent.number("self_s") - beyond_the_items).abs() < 1e-6, "{parent:?} {items:?}");
    assert_eq!(parent.number("items"), 160.0);
    run.says("max/avg");
}

#[test]
fn an_unmarked_loop_is_inferred_and_says_so() {
    for run in runs("inferred") {
        let rows = run.rows();
        rows.are(&[
            ("loop[part=0]", 1),
            ("loop[part=0]/item", 500),
            ("loop[part=1]", 1),
            ("loop[part=1]/item", 500),
        ]);
        assert_eq!(rows["loop[part=0]/item"].text("inferred"), "true");
        run.says("item ?");
    }
}

/// No thread can have been busy for longer than the run took.
fn assert_no_time_is_counted_twice(rows: &Rows, top: &str) {
    let on_workers = rows.sum("", "self_s") - rows[top].number("self_s");
    assert!(on_workers <= 4.0 * rows[top].number("wall_s"), "{on_workers} in {:?}", rows[top]);
}

#[test]
fn a_stolen_patch_is_not_the_waiters_child() {
    for run in runs("nested_loops") {
        let rows = run.rows();
        assert_eq!(
            (rows["nested_loops/patch"].number("calls"), rows.sum("cell", "calls")),
            (200.0, 3200.0)
        );
        assert!(rows["nested_loops/patch/cell"].number("calls") == 3200.0);
        assert_no_time_is_counted_twice(&rows, "nested_loops");
    }
}

#[test]
fn carry_is_exact_in_nested_loops() {
    for run in runs("nested_carried") {
        let rows = run.rows();
        let own = |odd| {
            [
                (format!("all/carried_patch/own[odd={odd}]"), 100),
                (format!("all/carried_patch/own[odd={odd}]/cell"), 1600),
            ]
        };
        let own = [own(0), own(1)].concat();
        rows.are(
            &own.iter()
                .map(|(path, calls)| (path.as_str(), *calls))
                .chain([("all", 1), ("all/carried_patch", 200)])
                .collect::<Vec<_>>(),
        );
        assert_no_time_is_counted_twice(&rows, "all");
    }
}

#[test]
fn closures_methods_and_overlap_keep_their_parents() {
    for run in runs("helpers") {
        let rows = run.rows();
        assert!(
            rows["helpers/for_each_cell"].number("calls") == 100.0
                && rows["helpers/for_each_cell/cell"].number("calls") == 1600.0
        );
        assert_eq!(
            rows["helpers/Tree::visit[depth=0]/Tree::visit[depth=1]/Tree::visit[depth=2]"]
                .number("calls"),
            100.0
        );
    }
    case("overlapped").run().rows().are(&[
        ("overlapped", 1),
        ("overlapped/cell", 100),
        ("overlapped/slow_item", 5),
    ]);
}

#[test]
fn recursion_through_join_keeps_its_counts() {
    for run in runs("recursive_join") {
        let rows = run.rows();
        assert_eq!(
            (
                rows.sum("halves", "calls"),
                rows.sum("cell", "calls"),
                rows["halves"].number("calls")
            ),
            (511.0, 256.0, 1.0)
        );
        assert_no_time_is_counted_twice(&rows, "halves");
    }
}

#[test]
fn a_program_inside_a_pool_keeps_its_levels() {
    for run in runs("inside_a_pool") {
        let (rows, mut path) = (run.rows(), "inside_a_pool".to_owned());
        for level in 0..3 {
            path += &format!("/advance[level={level}]");
            assert_eq!(
                ["cell", "update/slow_cell"]
                    .map(|name| rows[&format!("{path}/{name}")].number("calls")),
                [40.0; 2]
            );
        }
    }
}

#[test]
fn a_background_thread_and_a_loop_stay_apart() {
    let background = [("io", 1), ("io/checkpoint", 1)];
    let rows = case("beside_background").run().rows();
    rows.are(&[&background[..], &[("iterator", 1), ("iterator/item", 1000)]].concat());
    assert_eq!(rows["io"].text("kind"), "thread");
    let rows = case("unmarked_beside_background").run().rows();
    assert_eq!((rows["rayon workers/item"].number("calls"), rows.0.len()), (500.0, 5));
}

#[test]
fn a_context_replaces_the_path_and_suspends_what_it_displaces() {
    let rows = case("contexts").run().rows();
    let own = "unnamed thread/own";
    rows.are(&[
        ("origin", 1),
        ("origin/item", 2),
        ("elsewhere", 1),
        ("unnamed thread", 1),
        (own, 1),
        ("unnamed thread/own/slow_item", 1),
    ]);
    assert!((0.0049..1.0).contains(&rows[own].number("total_s")));
}

#[test]
fn time_in_another_threads_regions_counts_as_profiled() {
    let run = case("only_on_a_thread").run();
    let line = run.stderr.lines().find(|line| line.starts_with("(not profiled)")).unwrap();
    let share = line.split(' ').find_map(|word| word.strip_suffix('%')).unwrap();
    assert!(share.parse::<f64>().unwrap() < 50.0, "{line}");
}

fn growth_kib(run: &Run) -> i64 {
    let sizes: Vec<i64> = run.stdout.lines().map(|line| line.parse().unwrap()).collect();
    sizes[1] - sizes[0]
}

#[test]
fn short_lived_threads_are_all_counted_in_bounded_memory() {
    let run = case("short_lived_threads").run();
    run.rows().are(&[("unnamed thread", 10_000), ("unnamed thread/item", 10_000)]);
    assert!(growth_kib(&run) < 1024, "{}", run.stdout);
}

#[test]
fn snapshots_under_load_and_thread_churn_keep_counts_exact_and_memory_flat() {
    let run = case("soak").run();
    run.rows().are(&[
        ("round", 300),
        ("round/item", 2_400_000),
        ("round/iterator", 300),
        ("round/iterator/item", 300_000),
    ]);
    assert!(growth_kib(&run) < 4096, "{}", run.stdout);
}
