//! The profile survives the end of the run, and the program ends as it would have.
#![cfg(unix)]

use end_to_end::{Job, Run, artifact, cargo_in_haste, case, profiled, program};
use libc::{SIGINT, SIGKILL, SIGTERM};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::thread::sleep;
use std::time::Duration;

fn kill(child: i32, signal: i32) {
    // SAFETY: it signals a child that we started and have not yet waited for.
    assert_eq!(unsafe { libc::kill(child, signal) }, 0);
}

fn signalled(job: Job, signal: i32) -> Run {
    job.interrupt(|child, _| kill(child, signal))
}

const INSIDE: [(&str, u64); 3] = [("inside", 1), ("inside/leaf", 1), ("inside/deepest", 1)];

#[test]
fn exit_and_panic_keep_their_status_and_name_the_open_regions() {
    for (name, status, what) in
        [("exits", 7, "main: still open, for "), ("panics", 101, "main: panicked")]
    {
        let run = case(name).finish();
        assert_eq!((run.status.code(), run.stdout.as_str()), (Some(status), ""));
        run.says(what).says(": inside > deepest").rows().are(&INSIDE);
    }
}

#[test]
fn a_panic_that_aborts_leaves_a_report() {
    let mut build =
        cargo_in_haste("build --release --package cases --bin cases --features profile");
    build.env("CARGO_PROFILE_RELEASE_PANIC", "abort");
    let run = Job::new(artifact(build, "cases")).arg("panics").finish();
    assert_eq!(run.status.signal(), Some(libc::SIGABRT));
    run.says("inside > deepest").rows().are(&INSIDE);
}

#[test]
fn a_signal_gives_a_report_of_where_each_thread_was_and_still_kills() {
    for (signal, name) in [(SIGTERM, "SIGTERM"), (SIGINT, "SIGINT")] {
        let mut job = case("hangs");
        // A shell that runs the tests in the background has SIGINT ignored, which children inherit.
        // SAFETY: `signal` may be called between `fork` and `exec`.
        unsafe {
            job.command.pre_exec(|| {
                libc::signal(SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        let run = job.interrupt(|child, _| {
            sleep(Duration::from_millis(100));
            kill(child, signal);
            kill(child, signal);
        });
        assert_eq!(run.status.signal(), Some(signal));
        run.says(name)
            .says("main: still open, for ")
            .says("io: still open, for ")
            .says(": io > writing");
        assert!(run.rows()["inside/deepest"].number("total_s") >= 0.099);
    }
    assert_eq!(
        signalled(case("hangs_with_stderr_locked"), SIGTERM)
            .says("inside > deepest")
            .status
            .signal(),
        Some(SIGTERM)
    );
    let run = case("raises").finish();
    assert_eq!(
        (run.status.signal(), run.stdout.as_str(), run.files().len()),
        (Some(SIGTERM), "", 2)
    );
}

#[test]
fn signals_can_be_left_alone() {
    let run = signalled(case("hangs").env("PROFILED_SIGNALS", "off"), SIGTERM);
    assert_eq!((run.status.signal(), run.stderr.as_str()), (Some(SIGTERM), ""));
}

#[test]
fn the_programs_own_handler_comes_first() {
    for name in ["handler_before", "handler_after", "handler_chains"] {
        let run = signalled(case(name), SIGTERM);
        assert_eq!(run.status.code(), Some(5), "{name}");
        assert!(run.rows()["inside/deepest/checkpoint"].number("total_s") >= 0.099);
        assert_eq!(run.stderr.matches("cases · ").count(), 1);
    }
}

#[test]
fn an_ignored_or_blocked_signal_stays_so() {
    case("ignores").run().rows().are(&[("leaf", 1)]);
    assert_eq!(case("blocks").run().stdout, format!("{SIGTERM}\n"));
}

#[test]
fn a_forked_child_dies_of_its_signal_and_leaves_its_parents_report_alone() {
    let run = case("forks").run();
    assert_eq!((run.stdout.as_str(), run.stderr.matches("cases · ").count()), ("15 0\n", 1));
    run.rows().are(&[("leaf", 1)]);
}

#[test]
fn an_interval_leaves_a_whole_file_after_sigkill() {
    let job = case("hangs")
        .env("PROFILED_INTERVAL", "0.01")
        .env("PROFILED_OUTPUT", "new/dir/run.%p.json");
    let mut name = String::new();
    let run = job.interrupt(|child, directory| {
        name = format!("new/dir/run.{child}.json");
        while !std::fs::read_to_string(directory.join(&name))
            .is_ok_and(|text| text.matches("open_ns").count() == 2)
        {
            sleep(Duration::from_millis(5));
        }
        kill(child, SIGKILL);
    });
    profiled(run.path(), ["report", &name]).succeeded().says("still running").says("io > writing");
}

#[test]
fn the_example_killed_at_random_moments_leaves_only_whole_files() {
    let (mut random, mut opened) = (fastrand::Rng::with_seed(1), [0, 0]);
    for round in 0..400 {
        let signal = [SIGTERM, SIGKILL][round % 2];
        let mut job = Job::new(program("amr", "amr", "profile"))
            .args("--size 32 --steps 1000000")
            .env("PROFILED_OUTPUT", "run.json");
        let child = job
            .command
            .envs((signal == SIGKILL).then_some(("PROFILED_INTERVAL", "0.002")))
            .spawn()
            .unwrap();
        sleep(Duration::from_micros(random.u64(..60_000)));
        kill(child.id() as i32, signal);
        let run = Run::of(child.wait_with_output().unwrap(), Some(job.directory));
        assert_eq!(run.status.signal(), Some(signal));
        for name in
            run.files().into_iter().filter(|name| !run.read(name).is_empty() || name == "run.json")
        {
            profiled(run.path(), ["report", &name]).succeeded();
            opened[round % 2] += 1;
        }
    }
    assert!(opened.iter().all(|&files| files > 20), "{opened:?}");
}

#[test]
fn an_output_that_cannot_be_written_is_named_first_and_the_report_goes_to_stderr() {
    let run = case("changes_directory")
        .env("PROFILED_REPORT", "none")
        .env("PROFILED_OUTPUT", "/dev/null/run.json, good.csv")
        .run();
    let lines: Vec<&str> = run.stderr.lines().collect();
    assert!(lines[0].contains("/dev/null/run.json") && lines[1] == "under way", "{lines:?}");
    assert_eq!(
        (run.says("\nleaf ").complaints().len(), run.files()),
        (1, vec!["good.csv".to_owned()])
    );

    case("exits")
        .env("PROFILED_REPORT", "none")
        .env("PROFILED_OUTPUT", "run.xml")
        .finish()
        .says(".json")
        .says("└─ ");
    let run = case("full_disk").env("PROFILED_REPORT", "none").run();
    assert_eq!(run.says("cannot write").says("\nleaf ").files().len(), 0);
}

#[test]
fn a_closed_stderr_does_not_change_the_status() {
    case("closed_stderr").run().rows().are(&[("leaf", 1)]);
}

#[test]
fn no_region_no_noise() {
    let run = case("nothing").run();
    assert_eq!((run.stderr.as_str(), run.files().len()), ("", 0));
}

#[test]
fn ranks_under_a_launcher_write_their_own_files_which_merge() {
    let directory = tempfile::tempdir().unwrap();
    for (rank, name) in [("0", "levels"), ("1", "exits"), ("2", "levels")] {
        case(name)
            .env("PMI_RANK", rank)
            .env("PMI_SIZE", "4")
            .env("PROFILED_OUTPUT", directory.path().join("run.json"))
            .finish();
    }
    let merge = |more: &[&str]| {
        profiled(
            directory.path(),
            [&["merge", "run.rank2.json", "run.rank0.json", "run.rank1.json"], more].concat(),
        )
    };
    merge(&[]).succeeded().says("3 of 4 ranks").says("rank 1, main: still open");
    merge(&["--output", "all.csv"]).succeeded();
    let rows = end_to_end::Rows::parse(
        &std::fs::read_to_string(directory.path().join("all.csv")).unwrap(),
    );
    assert_eq!(
        [&rows["evolve/advance[level=0]"], &rows["inside"]]
            .map(|row| [row.text("calls"), row.text("ranks")]),
        [["6", "2"], ["1", "1"]]
    );
    assert_eq!(merge(&["run.rank1.json"]).says("the same run of rank 1").status.code(), Some(2));
}
