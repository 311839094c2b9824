//! A crash or a fatal signal leaves a profile, and the program dies as it would have.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use end_to_end::{Job, Run, artifact, cargo_in_haste, case, program};
use libc::{
    SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGSEGV, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU,
};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::time::Duration;

const CRASHES: [(&str, &str); 6] = [
    ("segfault", "crashed with SIGSEGV"),
    ("abort", "aborted"),
    ("overflow", "overflowed its stack"),
    ("allocation", "aborted"),
    ("panic", "aborted by a panic"),
    ("double-free", "aborted"),
];
const SIGNALS: [i32; 8] = [SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];

/// Of each kind. The manual's figures come from 200, which take minutes.
fn kills() -> usize {
    std::env::var("KILLS").map_or(20, |kills| kills.parse().unwrap())
}

fn storm(features: &str, arguments: &str) -> Job {
    let mut job = Job::new(program("cases", "storm", features)).args(arguments);
    // SAFETY: these calls may be made between `fork` and `exec`.
    unsafe {
        job.command.pre_exec(|| {
            // A shell that runs the tests in the background has some signals ignored.
            SIGNALS.into_iter().for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            Ok(())
        })
    };
    job
}

fn killed(job: Job, signal: i32, after_us: u64) -> Run {
    job.interrupt(|child, _| {
        std::thread::sleep(Duration::from_micros(after_us));
        // SAFETY: it signals a child that we started and have not yet waited for.
        assert_eq!(unsafe { libc::kill(child, signal) }, 0);
    })
}

/// Both files are whole, and they and stderr have the place of each of the five threads.
#[track_caller]
fn has_every_threads_place(run: &Run) {
    let stops = run.json("run.json")["ranks"][0]["stops"].as_array().unwrap().clone();
    assert_eq!(stops.iter().filter(|stop| stop["panicked"] == false).count(), 5, "{}", run.stderr);
    assert_eq!(run.rows().sum("work", "calls") - run.rows().sum("worker", "calls"), 5.0);
    assert_eq!(
        run.complaints().iter().filter(|line| line.contains(" in work")).count(),
        5,
        "{}",
        run.stderr
    );
}

/// What the program itself has said, without the numbers that differ from run to run.
fn own_words(run: &Run) -> Vec<String> {
    let is_of_a_backtrace = |line: &&str| line.starts_with(' ');
    run.stderr
        .lines()
        .filter(|line| !is_of_a_backtrace(line))
        .map(|line| line.replace(|letter: char| letter.is_ascii_digit(), ""))
        .collect()
}

#[test]
fn each_crash_at_random_moments_leaves_a_profile_and_the_same_death() {
    let mut random = fastrand::Rng::with_seed(2);
    for (how, words) in CRASHES {
        let plain = storm("", &format!("{how} 0")).finish();
        assert!(plain.status.signal().is_some());
        for _ in 0..kills() {
            let run = storm("profile", &format!("{how} {}", random.u64(..3_000))).finish();
            assert_eq!(run.status.signal(), plain.status.signal(), "{how}: {}", run.stderr);
            assert!(
                own_words(&plain).iter().all(|line| own_words(&run).contains(line)),
                "{}",
                run.stderr
            );
            assert!(
                run.complaints()[0]
                    .starts_with(&format!("profiled: worker 3 {words} in work > crash")),
                "{}",
                run.stderr
            );
            has_every_threads_place(run.says("worker 3: crashed, after "));
        }
    }
}

#[test]
fn each_fatal_signal_at_random_moments_leaves_a_profile_and_still_kills() {
    let mut random = fastrand::Rng::with_seed(3);
    for signal in SIGNALS.into_iter().flat_map(|signal| vec![signal; kills()]) {
        let run = killed(storm("profile", "wait 0"), signal, random.u64(..3_000));
        assert_eq!(run.status.signal(), Some(signal), "{}", run.stderr);
        has_every_threads_place(run.says("stopped by SIG"));
    }
}

#[test]
fn so_they_do_when_the_stopped_threads_share_one_allocators_lock() {
    let mut random = fastrand::Rng::with_seed(4);
    let shared = [
        |how: &str| storm("profile", &format!("{how} locked")),
        |how: &str| storm("profile", how).env("MALLOC_ARENA_MAX", "1"),
    ];
    for job in shared.into_iter().flat_map(|job| vec![job; kills() / 2]) {
        let run = killed(job("wait 0"), SIGTERM, random.u64(..3_000));
        assert_eq!(run.status.signal(), Some(SIGTERM));
        has_every_threads_place(&run);
        let run = job(&format!("segfault {}", random.u64(..3_000))).finish();
        assert_eq!(run.status.signal(), Some(SIGSEGV));
        has_every_threads_place(&run);
    }
}

#[test]
fn a_crash_that_keeps_the_only_heap_locked_still_says_where_and_dies() {
    let run = storm("profile", "double-free 0").env("MALLOC_ARENA_MAX", "1").finish();
    assert_eq!(run.says("worker 3 aborted in work > crash").status.signal(), Some(SIGABRT));
}

#[test]
fn a_panic_that_aborts_leaves_a_profile_with_signals_off_too() {
    let mut build =
        cargo_in_haste("build --release --package cases --bin cases --features profile");
    build.env("CARGO_PROFILE_RELEASE_PANIC", "abort");
    let run =
        Job::new(artifact(build, "cases")).arg("panics").env("PROFILED_SIGNALS", "off").finish();
    assert_eq!(
        (run.says("aborted by a panic").status.signal(), run.files().len()),
        (Some(SIGABRT), 2)
    );
}

#[test]
fn no_thread_goes_on_after_a_fatal_signal() {
    let run = case("is_stopped_while_threads_write").finish();
    let at_the_signal: usize = run.stderr.lines().next().unwrap().parse().unwrap();
    // The report takes hundreds of the writer's rounds. It may fit in a few before the signal is sent.
    assert!(
        !run.stdout.contains("ran on") && run.stdout.lines().count() < at_the_signal + 50,
        "{}",
        run.stdout
    );
    assert_eq!((run.status.signal(), run.rows().sum("inner", "calls")), (Some(SIGTERM), 50_000.0));
}

#[test]
fn nothing_that_the_report_does_lets_a_crashed_program_go_on() {
    for name in ["reads_freed_pages", "crashes_while_a_thread_awaits_signals"] {
        let run = case(name).finish();
        assert_eq!((run.status.signal(), run.files().len()), (Some(SIGSEGV), 2), "{name}");
    }
}

#[test]
fn a_caught_panic_is_not_blamed_for_a_later_failure() {
    for status in ["1", "101"] {
        let run = case("catches_a_panic_and_exits").arg(status).finish();
        assert!(!run.says("main: still open").stderr.contains("main: panicked"), "{}", run.stderr);
    }
}

#[test]
fn a_child_forked_under_the_allocators_lock_does_not_hang() {
    storm("profile", "fork 0 locked").run();
}

#[test]
fn steps_take_no_more_memory_than_there_is() {
    let steps = &case("has_little_memory_for_steps").run().json("run.json")["steps"]["buckets"];
    let buckets = steps.as_array().unwrap().iter();
    let entries = buckets.clone().flat_map(|bucket| bucket["entries"].as_array().unwrap());
    assert_eq!(buckets.map(|bucket| bucket["steps"].as_u64().unwrap()).sum::<u64>(), 4_000);
    assert_eq!(entries.map(|entry| entry["calls"].as_u64().unwrap()).sum::<u64>(), 4_000_001);
}

#[test]
fn a_host_that_handles_its_faults_is_not_disturbed() {
    let run = case("handles_its_faults").run();
    assert_eq!((run.stdout.as_str(), run.complaints().len()), ("1000\n", 0));
    assert!(run.json("run.json")["ranks"][0]["ending"].is_null());
}

#[test]
fn a_hosts_handler_that_lets_the_program_die_speaks_first() {
    let run = case("handler_gives_up").finish();
    assert!(
        run.stderr.starts_with(
            "the host's own words\nprofiled: main crashed with SIGSEGV in inside > deepest\n"
        ),
        "{}",
        run.stderr
    );
    assert_eq!((run.status.signal(), run.files().len()), (Some(SIGSEGV), 2));

    assert!(case("handles_a_raised_abort").run().complaints().is_empty());
    let run = case("handler_of_abort_returns").finish();
    run.says("main aborted in inside > deepest");
    assert_eq!(
        (run.status.signal(), run.rows()["inside/deepest"].number("calls")),
        (Some(SIGABRT), 1.0)
    );
}

#[test]
fn a_thread_of_c_can_report_its_stack_overflow() {
    let run = case("overflows_on_a_thread_of_c").finish();
    assert_eq!(run.says("unnamed thread overflowed its stack in ").status.signal(), Some(SIGSEGV));
    assert!(run.rows().sum("overflows_on_a_thread_of_c::descend", "calls") > 1_000.0);
}

#[test]
fn a_program_that_has_used_up_its_memory_still_gets_a_profile() {
    let run = case("uses_up_its_memory").finish();
    assert_eq!(run.says("main aborted in inside > deepest").status.signal(), Some(SIGABRT));
    assert_eq!(run.rows()["inside/deepest"].number("calls"), 1.0);
}

#[test]
fn a_report_that_cannot_be_made_leaves_the_status_and_the_output_alone() {
    for signals in ["on", "off"] {
        let run = case("has_no_memory_for_the_report").env("PROFILED_SIGNALS", signals).finish();
        assert_eq!(
            (run.says("lack of memory").status.code(), run.stdout.as_str()),
            (Some(9), "done")
        );
    }
    let run = case("has_little_memory_for_paths").run();
    assert_eq!(run.says("memory ran short").rows().sum("inner", "calls"), 140_000.0);
}
