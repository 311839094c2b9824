//! Checks the `cuda` feature on whatever driver it finds, and prints a table.
//!
//! `gpu-check` runs the cases and the targets; `gpu-check cases` leaves out the targets, which
//! mean something on a real GPU only; `gpu-check NAME` runs one case in this process.

mod captures;
mod cases;
mod tools;

use captures::*;
use cases::*;
use std::process::{Command, ExitCode};

enum Expect {
    Silence,
    /// One line from the profiler, with this in it.
    Line(&'static str),
    /// It prints a percentage, which should be under this.
    Under(f64),
}

macro_rules! table {
    ($($case:ident $modes:literal $expect:expr;)*) => { [$((stringify!($case), $case as fn(), $modes, $expect)),*] };
}

fn main() -> ExitCode {
    use Expect::{Line, Silence, Under};
    let table = table! {
        launch_and_wait "sync events" Silence;
        opted_out "sync off" Silence;
        several_streams_and_devices "sync events" Silence;
        contexts_are_left_alone "sync events" Silence;
        watched_capture "sync events" Silence;
        unwatched_capture "sync" Line("cuda::watch");
        unwatched_capture "events" Silence;
        capture_in_an_annotated_function "sync" Silence;
        launch_beside_a_capture "sync events" Silence;
        captures_on_another_thread "sync events" Silence;
        driver_is_found_by_the_program "sync" Line("no CUDA device was in use");
        two_devices_on_one_thread "sync" Silence;
        overlapping_streams "events" Silence;
        chained_streams "events" Silence;
        default_stream_beside_a_watched_one "sync" Silence;
        raw_stream "sync events" Silence;
        watches_end_with_their_thread "sync events" Silence;
        host_function "sync events" Silence;
        nothing_watched "events" Line("no stream or queue is watched");
        kernel_error "sync events" Line("LAUNCH_FAILED");
        host_only "sync" Line("no CUDA device was in use");
        no_device "" Silence;
        hot_host_regions "sync" Silence;
        events_never_block "events" Silence;
        accuracy "sync events" Under(2.0);
        slow_down "events" Under(2.0);
    };
    let argument = std::env::args().nth(1);
    if let Some((_, case, ..)) = table.iter().find(|(name, ..)| Some(*name) == argument.as_deref())
    {
        case();
        return ExitCode::SUCCESS;
    }
    let mut failures = 0;
    for (name, _, modes, expect) in
        table.iter().filter(|row| argument.is_none() || !matches!(row.3, Under(_)))
    {
        for mode in modes.split_whitespace() {
            let (passed, remark) = check(name, mode, expect);
            println!("{name:28} {mode:7} {:7} {remark}", if passed { "ok" } else { "FAILED" });
            failures += u32::from(!passed);
        }
    }
    ExitCode::from(u8::from(failures > 0))
}

fn check(name: &str, mode: &str, expect: &Expect) -> (bool, String) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command
        .arg(name)
        .env("PROFILED_DEVICE", mode)
        .env("PROFILED_REPORT", "none")
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr]
        .map(|bytes| String::from_utf8_lossy(bytes).trim().to_owned());
    // Falling behind is the point of that case.
    let lines: Vec<&str> =
        stderr.lines().filter(|line| !line.contains("fell so far behind")).collect();
    match expect {
        _ if !output.status.success() => (false, stderr),
        Expect::Silence => (lines.is_empty(), stdout + &lines.concat()),
        Expect::Line(text) => (matches!(lines[..], [line] if line.contains(text)), lines.concat()),
        Expect::Under(limit) => (
            stdout.parse().is_ok_and(|figure: f64| figure < *limit),
            format!("{stdout}%, for a target of {limit}%"),
        ),
    }
}
