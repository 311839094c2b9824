//! What is recorded, on one thread.

use end_to_end::{Job, case, program};

#[test]
fn the_tree_is_printed_with_no_set_up_and_no_file() {
    let mut job = case("levels");
    job.command.env_remove("PROFILED_OUTPUT");
    let run = job.run();
    assert_eq!((run.stdout.as_str(), run.files().len()), ("", 0));
    for expected in [
        "cases · ",
        "├─ advance[level=0]",
        "│     └─ advance[level=2]",
        "cells/s",
        "(not profiled)",
        "mesh=64 × 64",
    ] {
        run.says(expected);
    }
    run.says("\nlevel=1 ").says("phase setup · ").says("3 steps");
    assert!(
        run.stderr.lines().all(|line| line.chars().count() <= 100 && !line.contains('\x1b')),
        "{}",
        run.stderr
    );
}

#[test]
fn calls_work_and_a_librarys_sites_are_exact() {
    let rows = case("levels").run().rows();
    let finest = "evolve/advance[level=0]/advance[level=1]/advance[level=2]";
    rows.are(&[
        ("evolve", 1),
        ("evolve/solve", 1),
        ("evolve/solve/leaf", 1),
        ("evolve/advance[level=0]", 3),
        ("evolve/advance[level=0]/advance[level=1]", 6),
        (finest, 12),
        ("evolve/library_solve", 1),
        ("evolve/library_solve/residual", 5),
    ]);
    let work = |path: &str| {
        ["items", "bytes", "flops", "unit", "error_s"].map(|column| rows[path].text(column))
    };
    assert_eq!(work(finest), ["4800", "96", "0", "cells", ""]);
    assert_eq!(work("evolve/solve"), ["7", "", "", "iterations", ""]);
    assert_eq!(work("evolve"), [""; 5]);
    assert!(rows[finest].number("total_s") >= 0.059 && rows[finest].number("max_s") >= 0.0049);
}

#[test]
fn steps_phases_and_facts_are_in_the_files() {
    let run = case("levels").env("PROFILED_OUTPUT", "run.json,run.steps.csv").run();
    let steps = run.read("run.steps.csv");
    let finest: Vec<Vec<&str>> = steps
        .lines()
        .map(|line| line.split(',').collect())
        .filter(|cells: &Vec<_>| cells[4] == "advance[level=2]")
        .collect();
    assert_eq!(
        finest.iter().map(|cells| [cells[0], cells[6], cells[8]]).collect::<Vec<_>>(),
        [["0", "4", "1600"], ["1", "4", "1600"], ["2", "4", "1600"]]
    );
    let json = run.json("run.json");
    assert_eq!(json["phases"][0]["paths"].as_array().unwrap().len(), 3);
    assert_eq!(
        (&json["version"], &json["run"]["command"][1], &json["run"]["debug"]),
        (&1.into(), &"levels".into(), &false.into())
    );
    assert!(
        json["run"]["date"].as_str().unwrap().starts_with("20") && json["ranks"][0]["host"] != ""
    );
}

#[test]
fn labels_take_integers_bools_and_strings() {
    case("labels").run().rows().are(&[
        ("push[species=ion,charged=true,sign=-1]", 2),
        ("push[species=a neutral with a long name,charged=false,sign=-1]", 1),
        ("wide[value=340282366920938463463374607431768211455]", 1),
    ]);
}

#[test]
fn the_flat_view_counts_recursion_once() {
    let run = case("mutual_recursion").env("PROFILED_REPORT", "flat").run();
    let ping: Vec<&str> = run
        .stderr
        .lines()
        .find(|line| line.starts_with("ping"))
        .unwrap()
        .split_whitespace()
        .collect();
    let (calls, [.., inclusive, unit, _, longest, longest_unit]) = (ping[1], &ping[..]) else {
        panic!("{ping:?}")
    };
    assert_eq!((calls, inclusive, unit), ("11", longest, longest_unit));
}

#[test]
fn the_sites_view_lists_what_never_ran() {
    let run = case("levels").env("PROFILED_REPORT", "sites").run();
    run.says("library_never_runs").says("library/src/lib.rs:");
    assert!(!run.stderr.contains("library_solve"));
}

#[test]
fn limits_bound_the_tree_and_lose_nothing() {
    let rows = case("deep_recursion").run().rows();
    assert_eq!(
        (rows.0.len(), rows.sum("descend", "calls"), rows.sum("descend", "items")),
        (513, 100_000.0, 100_000.0)
    );
    assert!(rows.sum("descend[deeper calls]", "self_s") >= 0.049);

    let rows = case("many_labels").run().rows();
    assert_eq!(
        (rows.0.len(), rows.sum("patch", "calls"), rows.sum("leaf", "calls")),
        (20_003, 1e6, 1e6)
    );
    assert_eq!(rows["all/patch[other labels]/leaf"].number("calls"), 990_000.0);

    let run = case("many_paths").env("PROFILED_OUTPUT", "run.csv").run();
    let rows = run.rows();
    assert!(rows.0.len() < 150_100 && run.stderr.lines().count() < 150, "{}", run.stderr);
    assert_eq!((rows.sum("outer", "calls"), rows.sum("inner", "calls")), (640_000.0, 640_000.0));
}

#[test]
fn the_limit_on_paths_is_the_processs_and_what_runs_later_is_still_timed() {
    let rows = case("scattered_paths").env("PROFILED_OUTPUT", "run.csv").run().rows();
    assert!((100_000..161_000).contains(&rows.0.len()), "{}", rows.0.len());
    for column in ["calls", "items"] {
        assert_eq!(rows.sum("scattered_paths::", column), 80_000.0 * 30.0);
    }
    assert!(rows.sum("late", "self_s") >= 0.019);
}

#[test]
fn a_full_timeline_of_equal_calls_keeps_half_of_them() {
    let job = case("even_timeline").env("PROFILED_TIMING", "exact");
    let json = job.env("PROFILED_OUTPUT", "run.json,run.trace.json").run().json("run.json");
    let track = &json["ranks"][0]["timeline"]["tracks"][0];
    let kept = track["spans"].as_array().unwrap().len() as u64;
    assert!(kept >= 262_144 / 2, "{kept}");
    assert_eq!(kept + track["left_out"].as_u64().unwrap(), 2_000_001);
}

#[test]
fn the_stated_cost_has_the_steps_and_the_profile_names_its_clocks() {
    let run = case("steps_often").run();
    let rank = &run.says("went to steps").json("run.json")["ranks"][0];
    assert!(rank["cost_ns"].as_u64().unwrap() > 200_000 * 10, "{rank}");
    assert!(
        ["counter", "system"].contains(&rank["clock"].as_str().unwrap())
            && rank["tick_ns"].is_null()
    );
    assert_eq!(
        case("hot").run().json("run.json")["ranks"][0]["tick_ns"].is_u64(),
        cfg!(target_os = "linux")
    );
}

#[test]
fn a_panic_that_was_caught_is_not_named_as_the_ending() {
    for name in ["caught_panic", "panics_and_goes_on"] {
        let run = case(name).finish();
        assert!(
            run.stderr.contains("failing") && !run.stderr.contains(": panicked"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_hot_region_is_counted_exactly_and_named_as_costly() {
    let (auto, exact) = (case("hot").run(), case("hot").env("PROFILED_TIMING", "exact").run());
    for run in [&auto, &exact] {
        run.rows().are(&[("all", 1), ("all/leaf", 3_000_000)]);
    }
    assert_eq!(auto.rows()["all/leaf"].text("error_s").is_empty(), !cfg!(target_os = "linux"));
    assert_eq!(exact.rows()["all/leaf"].text("error_s"), "");
    assert!(
        exact.stderr.trim_start().starts_with("the profiler's cost is at least"),
        "{}",
        exact.stderr
    );
    exact.says("recording.rs:");
}

#[test]
fn guards_that_are_misused_leave_later_calls_in_place() {
    let rows = case("out_of_order").run().rows();
    rows.are(&[("first", 1), ("first/second", 0), ("second", 1), ("leaf", 1)]);
    assert!(rows["second"].number("total_s") >= 0.019);

    let rows = case("overwritten").run().rows();
    assert_eq!(
        ["read", "compute", "compute/leaf", "leaf"].map(|path| rows[path].number("calls")),
        [1.0, 3.0, 3.0, 1.0]
    );

    assert_eq!(rows["compute"].number("items"), 6.0);
    let run = case("overwritten_and_left_open").run();
    assert!(
        run.says("still open").says("outer > compute").rows()["outer/compute"].number("total_s")
            >= 0.019
    );

    let run = case("forgotten").run();
    run.rows()
        .are(&["block", "block/lost", "by hand", "by hand/lost", "leaf"].map(|path| (path, 2_000)));
    assert_eq!(run.stderr.matches("warning").count(), 1);

    case("caught_panic").run().rows().are(&[("outer", 1), ("outer/failing", 1), ("outer/leaf", 1)]);
}

#[test]
fn saving_and_snapshots_change_nothing() {
    let job = || case("forgotten_and_watched");
    for job in [job(), job().arg("snapshot"), job().env("PROFILED_INTERVAL", "0.02")] {
        job.run().rows().are(&[("outer", 1), ("outer/lost", 1), ("leaf", 1)]);
    }
}

#[test]
fn reset_pause_and_snapshot_work_inside_regions() {
    let run = case("control").run();
    assert_eq!(run.stdout, "[false, true] [true, false]\n1 1 2\n");
    assert!(run.rows().are(&[("outer", 1), ("outer/leaf", 1)])["outer"].number("total_s") < 2.0);
}

#[test]
fn regions_in_destructors_and_exit_handlers_are_counted() {
    let run = case("in_destructors").run();
    assert_eq!(run.stdout, "false\n");
    assert_eq!(run.rows()["short/leaf"].number("calls"), 3.0);
    assert_eq!(run.rows()["leaf"].number("calls"), 2.0);
}

#[test]
fn an_annotated_allocator_neither_recurses_nor_deadlocks() {
    let rows = Job::new(program("cases", "annotated_allocator", "profile"))
        .env("PROFILED_FILTER", "-snapshot*")
        .run()
        .rows();
    assert_eq!(rows["allocate/under_the_lock[large=false]"].number("calls"), 300_000.0);
}

#[test]
fn the_counting_allocator_gives_each_paths_allocations_and_the_peak() {
    let run = Job::new(program("cases", "memory", "profile")).run();
    let rows = run.rows();
    let counts =
        |path: &str| ["allocations", "allocated_bytes"].map(|column| rows[path].number(column));
    assert_eq!([counts("all/small"), counts("all/parallel/small")], [[10.0, 1e3], [1e3, 1e5]]);
    assert_eq!(counts("all/large"), [2.0, f64::from(50 << 20)]);
    run.says("a peak of 40.0 MiB, in all > large");
    Job::new(program("cases", "memory", "")).run();
}

#[test]
fn the_heaps_peak_leaves_out_the_profilers_own_memory() {
    let job = Job::new(program("cases", "memory", "profile")).arg("many paths");
    let run = job.env("PROFILED_INTERVAL", "0.01").run();
    let peak = run.json("run.json")["ranks"][0]["peak"]["bytes"].as_u64().unwrap();
    assert!((1 << 20..(1 << 20) + 50_000).contains(&peak), "{peak}");
    run.says("in last");
}

#[test]
fn operations_that_overlap_each_count_their_message() {
    let job = case("overlapping_operations").env("PROFILED_OUTPUT", "run.json,run.trace.json");
    let (run, sent) = (
        job.run(),
        |(peer, messages)| serde_json::json!({"peer": peer, "messages": messages, "bytes": 100 * peer * messages}),
    );
    let expected: serde_json::Value =
        [(1, 2), (2, 2), (3, 2), (4, 1)].into_iter().map(sent).collect();
    assert_eq!(run.json("run.json")["ranks"][0]["sent"], expected);
    assert_eq!(run.read("run.trace.json").matches(r#""peer":1"#).count(), 2);
}

#[test]
fn filters_leave_sites_out_and_keep_their_children() {
    let filtered = |filter| case("levels").env("PROFILED_FILTER", filter).run();
    filtered("library::*").rows().are(&[("library_solve", 1), ("library_solve/residual", 5)]);
    let rows = filtered(" -ADVANCE, -*solve").rows();
    rows.are(&[("evolve", 1), ("evolve/leaf", 1), ("evolve/residual", 5)]);
    assert_eq!(rows["evolve"].text("items"), "", "a filtered site's work is not its parent's");
    assert!(
        matches!(filtered("evolve,evlove").complaints()[..], [line] if line.contains("\"evlove\"") && line.contains("advance"))
    );
}

#[test]
fn settings_that_turn_things_off_or_are_wrong() {
    let off = case("levels").env("PROFILED_TIMING", "off").run();
    assert_eq!((off.stderr.as_str(), off.files().len()), ("", 0));
    assert_eq!(case("levels").env("PROFILED_REPORT", "None").run().stderr, "");
    let wrong = case("levels").env("PROFILED_REPORT", "three").env("PROFILED_COLOUR", "1").run();
    assert_eq!(wrong.says("advance[level=0]").complaints().len(), 2);
}

#[test]
fn operations_of_any_transport_count_once() {
    let run = case("operations").env("PROFILED_REPORT", "comm").run();
    let rows = run.rows();
    rows.are(&[
        ("exchange", 1),
        ("exchange/send", 3),
        ("exchange/send/wire", 3),
        ("exchange/Recv", 1),
    ]);
    assert_eq!(
        ["kind", "message_bytes"].map(|column| rows["exchange/send"].text(column)),
        ["comm", "300"]
    );
    let totals: Vec<f64> = run.stdout.lines().map(|line| line.parse().unwrap()).collect();
    let outermost =
        rows["exchange/send"].number("total_s") + rows["exchange/Recv"].number("total_s");
    assert!(
        (totals[0] / outermost - 1.0).abs() < 0.01 && totals[1] == 0.0,
        "{totals:?} {outermost}"
    );
    assert_eq!(
        run.json("run.json")["ranks"][0]["sent"],
        serde_json::json!([{"peer": 1, "messages": 3, "bytes": 300}])
    );
}
