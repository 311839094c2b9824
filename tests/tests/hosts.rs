//! The profiler does no harm to a program that does something unusual, and still reports on it.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use end_to_end::{Job, Rows, case, program};
use std::process::Command;

#[test]
fn opening_a_region_calls_no_malloc_and_takes_little_stack() {
    let harmless = program("cases", "harmless", "profile");
    for outputs in ["", "run.trace.json"] {
        let job = Job::new(&harmless);
        let run = job.env("PROFILED_OUTPUT", outputs).env("PROFILED_REPORT", "none").run();
        assert_eq!(run.stdout.lines().count(), 10);
        for (form, figures) in run.stdout.lines().map(|line| line.split_once(": ").unwrap()) {
            let (allocations, stack) = figures.split_once(' ').unwrap();
            assert_eq!(
                allocations,
                if form == "the measure itself" { "1" } else { "0" },
                "{}",
                run.stdout
            );
            assert!(stack.parse::<usize>().unwrap() <= 2048, "{}", run.stdout);
        }
    }
}

#[test]
fn a_signal_handler_may_open_regions_at_any_moment() {
    let rows =
        case("regions_in_a_handler").env("PROFILED_OUTPUT", "run.csv,run.trace.json").run().rows();
    assert_eq!(
        [rows.sum("update", "calls"), rows.sum("update", "items"), rows.sum("leaf", "calls")],
        [1e5, 1e5, 1e5 + 1.0]
    );
    assert!(rows.sum("on_alarm", "calls") > 0.0);
}

#[test]
fn a_threads_first_region_may_come_in_its_last_destructor() {
    let run = case("first_region_in_a_late_destructor").run();
    run.rows().are(&[
        ("unnamed thread", 1),
        ("unnamed thread/leaf", 1),
        ("named", 1),
        ("named/leaf", 1),
    ]);
    assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
}

#[test]
fn the_process_ends_with_its_last_thread() {
    assert_eq!(case("main_thread_leaves").run().rows().sum("deepest", "calls"), 1.0);
}

#[test]
fn the_report_goes_to_a_redirected_stderr_and_never_into_the_programs_data() {
    for (how, has_report) in [("rust", false), ("c", false), ("log", true)] {
        assert_eq!(
            case("reuses_stderr").arg(how).run().read("file").contains("leaf"),
            has_report,
            "{how}"
        );
    }
}

#[test]
fn an_output_that_leads_to_stdout_follows_what_the_program_has_written() {
    let mut job = case("prints").env("PROFILED_OUTPUT", "link.csv");
    std::os::unix::fs::symlink("/dev/stdout", job.directory.path().join("link.csv")).unwrap();
    job.command.stdout(std::fs::File::create(job.directory.path().join("out")).unwrap());
    assert!(job.run().read("out").starts_with("the program's own\nid,parent,"));
}

#[test]
fn a_relative_output_counts_from_where_the_program_was_started() {
    assert_eq!(case("moves_first").run().files(), ["case", "run.csv", "run.json"]);
}

#[test]
fn save_serves_a_program_that_leaves_with_no_exit_handlers() {
    let run = case("saves_and_leaves").run();
    assert_eq!((run.rows().sum("deepest", "calls"), run.stderr.as_str()), (1.0, ""));
}

#[test]
fn each_forked_child_has_its_own_file_or_is_missed_aloud() {
    let run = case("children_work").env("PROFILED_OUTPUT", "run.csv").run();
    let children: Vec<(&str, &str)> =
        run.stdout.lines().map(|line| line.split_once(' ').unwrap()).collect();
    assert_eq!(children.iter().map(|child| child.1).collect::<Vec<_>>(), ["0", "0", "0", "11"]);
    for (child, _) in [children[0], children[1], children[3]] {
        Rows::parse(&run.read(&format!("run.pid{child}.csv"))).are(&[
            ("parent", 1),
            ("parent/inside", 1),
            ("parent/inside/leaf", 1),
            ("parent/inside/deepest", 1),
        ]);
    }
    assert_eq!((run.files().len(), run.rows()["parent/leaf"].number("calls")), (4, 5.0));
    run.says("1 of the forked children opened regions and left no profile").says("save()");
}

#[test]
fn a_child_does_not_wait_for_its_parents_other_threads() {
    assert_eq!(
        case("forks_while_others_step").env("PROFILED_OUTPUT", "run.csv").run().files().len(),
        101
    );
}

#[test]
fn a_daemon_leaves_the_regions_that_it_has_inherited() {
    let run = case("becomes_a_daemon").env("PROFILED_OUTPUT", "run.csv").run();
    let [file] = &run.files()[..] else { panic!("{:?}", run.files()) };
    Rows::parse(&run.read(file)).are(&[("inside", 1), ("inside/leaf", 1), ("inside/deepest", 1)]);
}

#[test]
fn a_region_turns_hot_in_a_time_namespace() {
    let unshare = "--map-root-user --time --monotonic 1000 --boottime 77 --fork";
    if !Command::new("unshare")
        .args(unshare.split(' '))
        .arg("true")
        .output()
        .is_ok_and(|tried| tried.status.success())
    {
        return eprintln!("skipped: this system allows no time namespace");
    }
    let run = Job::new("unshare")
        .args(unshare)
        .arg(program("cases", "cases", "profile"))
        .arg("hot")
        .run();
    assert_ne!(run.rows()["all/leaf"].text("error_s"), "");
}
