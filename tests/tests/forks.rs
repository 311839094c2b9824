//! The attribute carries the path into the forks that it sees, and their jobs are timed.

use end_to_end::{Job, Run, program};
use std::collections::HashMap;

fn forks(arguments: &str, threads: u32) -> Run {
    let job = Job::new(program("forks", "forks", "profile")).args(arguments);
    job.env("RAYON_NUM_THREADS", threads.to_string()).run()
}

fn printed(run: &Run) -> [f64; 3] {
    let numbers: Vec<f64> =
        run.stdout.split_whitespace().map(|number| number.parse().unwrap()).collect();
    numbers.try_into().unwrap()
}

#[track_caller]
fn assert_near(found: f64, truth: f64) {
    assert!((found / truth - 1.0).abs() < 0.05, "{found} for {truth}");
}

#[test]
fn each_way_to_fork_is_exact_in_both_editions() {
    for package in ["forks", "forks-2018"] {
        Job::new(program(package, package, "")).arg("carried").run();
        let rows = Job::new(program(package, package, "profile")).arg("carried").run().rows();
        assert_eq!(rows.0.len(), 2 * 16, "{:#?}", rows.0.keys());
        for (path, row) in &rows.0 {
            let calls = if path.ends_with("/item") { 12.0 } else { 1.0 };
            assert_eq!((row.number("calls"), row.text("inferred")), (calls, "false"), "{path}");
        }
    }
}

#[test]
fn code_that_only_has_their_names_is_unchanged() {
    for package in ["forks", "forks-2018"] {
        Job::new(program(package, package, "")).arg("lookalikes").run();
        let run = Job::new(program(package, package, "profile")).arg("lookalikes").run();
        run.rows().are(
            &["iterators", "functions", "methods", "odd_places", "drops", "fragments"]
                .map(|name| (name, 1)),
        );
    }
}

/// Returns how many rows are marked.
fn check_random_forks(seed: u64, hidden: u64, threads: u32) -> usize {
    let run = forks(&format!("random {seed} {hidden}"), threads);
    let (rows, mut lines) = (run.rows(), run.stdout.lines());
    assert_eq!(
        rows.0
            .values()
            .filter(|row| row.text("kind") == "region")
            .map(|row| row.number("calls"))
            .sum::<f64>(),
        lines.next().unwrap().parse::<f64>().unwrap()
    );
    let children: HashMap<&str, &str> = lines.map(|line| line.split_once(' ').unwrap()).collect();
    for (path, row) in rows.0.iter().filter(|(_, row)| row.text("kind") == "region") {
        let names: Vec<&str> = path.split('/').collect();
        let is_child =
            |pair: &[&str]| children.get(pair[0]).is_some_and(|both| both.contains(pair[1]));
        let is_right = names[0] == format!("node[path={seed}]") && names.windows(2).all(is_child);
        assert!(
            is_right || row.text("inferred") == "true",
            "seed {seed}, {threads} threads: {path}"
        );
    }
    rows.0.values().filter(|row| row.text("inferred") == "true").count()
}

#[test]
fn random_nested_forks_misplace_no_call() {
    for (seed, threads) in (0..36).zip([1, 2, 3, 4, 8, 32].into_iter().cycle()) {
        assert_eq!(check_random_forks(seed, 0, threads), 0);
    }
}

#[test]
fn where_forks_are_hidden_each_misplaced_call_is_marked() {
    let each = (0..36).zip([1, 2, 3, 4, 8, 32].into_iter().cycle());
    assert!(each.map(|(seed, threads)| check_random_forks(seed, 30, threads)).sum::<usize>() > 0);
}

#[test]
fn times_are_those_of_an_independent_clock_on_any_number_of_threads() {
    for (jobs, threads) in [(2, 1), (2, 2), (2, 32), (10_000, 32)] {
        let run = forks(&format!("loop {jobs}"), threads);
        let (rows, [in_kernel, in_closure, elapsed]) = (run.rows(), printed(&run));
        assert_near(rows["sweep/kernel"].number("self_s"), in_kernel);
        assert_near(rows["sweep"].number("self_s"), in_closure);
        assert_near(rows["sweep"].number("total_s"), in_kernel + in_closure);
        assert_near(rows["sweep"].number("wall_s"), elapsed);
        let (json, seconds) =
            (run.json("run.json"), |ns: &serde_json::Value| ns.as_f64().unwrap() / 1e9);
        let fork = &json["paths"][0]["stats"]["forks"][0];
        assert_near(seconds(&fork["elapsed_ns"]), elapsed);
        assert_near(seconds(&fork["busy_ns"]), in_kernel + in_closure);
        // On a loaded machine, a job may start late, and then the jobs do not fill the wait.
        let filled = elapsed.min(in_kernel + in_closure);
        assert_near(
            rows["sweep/kernel"].number("wall_s"),
            filled * in_kernel / (in_kernel + in_closure),
        );
        let entries = json["steps"]["buckets"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|bucket| bucket["entries"].as_array().unwrap());
        assert_near(
            entries
                .filter(|entry| entry["path"] == 0)
                .map(|entry| seconds(&entry["total_ns"]))
                .sum(),
            in_kernel + in_closure,
        );
        assert!(json["ranks"][0]["threads"].as_u64().unwrap() > 1);
    }
}

#[test]
fn a_chain_with_several_carriers_is_one_fork() {
    let run = forks("flat_map", 4);
    let (rows, [in_kernels, _, elapsed]) = (run.rows(), printed(&run));
    assert_near(rows["flattened/kernel"].number("total_s"), in_kernels);
    assert!(rows["flattened/kernel"].number("wall_s") <= elapsed);
}

#[test]
fn a_background_job_takes_no_time_from_what_runs_beside_it() {
    let run = forks("background", 2);
    let (rows, [in_job, in_solve, _]) = (run.rows(), printed(&run));
    rows.are(&[("solve", 5), ("start_checkpoint", 5), ("start_checkpoint/kernel", 5)]);
    assert_near(rows["solve"].number("self_s"), in_solve);
    assert_near(rows["start_checkpoint/kernel"].number("total_s"), in_job);
}

#[test]
fn waiting_for_threads_is_not_self_time() {
    let run = forks("threads", 1);
    let (rows, [in_kernels, in_thread, elapsed]) = (run.rows(), printed(&run));
    rows.are(&[("assemble", 1), ("assemble/kernel", 3)]);
    let own = rows["assemble"].number("self_s");
    // The rest is for starting threads, which takes long on a loaded machine.
    assert!(own >= 0.99 * in_thread && own < in_thread + elapsed - 0.2 + 0.01, "{own}");
    assert_near(rows["assemble/kernel"].number("total_s"), in_kernels);
    assert!((0.099..elapsed - 0.099).contains(&rows["assemble/kernel"].number("wall_s")));
}

#[test]
fn a_fork_inside_a_dependency_is_marked_and_nothing_is_subtracted() {
    let run = forks("arrays", 4);
    let rows = run.says("kernel ?").says("annotate the function that forks").rows();
    rows.are(&[("arrays", 1), ("arrays/kernel", 64)]);
    assert!(rows["arrays"].number("self_s") >= rows["arrays/kernel"].number("wall_s"));
}

#[test]
fn a_librarys_threads_stand_under_the_open_extern_function() {
    let run = forks("library", 1);
    let rows = run.rows();
    let call = rows.0.keys().next().unwrap();
    rows.are(&[(call, 1), (&format!("{call}/kernel"), 4)]);
    let kernel = &rows[&format!("{call}/kernel")];
    assert!(kernel.text("inferred") == "true" && kernel.number("wall_s") <= printed(&run)[2]);
}

#[test]
fn jobs_that_spawn_each_other_keep_to_the_limit_on_depth() {
    let rows = forks("endless", 2).rows();
    assert!(rows.0.len() < 520);
    assert_eq!(rows.0.values().map(|row| row.number("calls")).sum::<f64>(), 20_000.0);
}
