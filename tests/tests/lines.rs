//! Samples find the functions and lines inside regions, and the program does not notice them.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use end_to_end::{Job, Run, Spots, case, plugin, profiled, root, sampled, succeed};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

/// The number of the line that ends in this comment.
fn line_of(file: &str, comment: &str) -> String {
    let text = std::fs::read_to_string(root().join("tests/programs/sampled").join(file)).unwrap();
    (1 + text.lines().position(|line| line.contains(comment)).unwrap()).to_string()
}

fn report(run: &Run, arguments: &str) -> String {
    profiled(run.path(), ["report", "run.json"].into_iter().chain(arguments.split_whitespace()))
        .succeeded()
        .stdout
}

/// The benchmark has the target for accuracy. On a busy machine with no perf events, samples are few.
#[track_caller]
fn is_about(found: f64, expected: f64) {
    assert!((0.6 * expected..1.4 * expected).contains(&found), "{found}, and not {expected}");
}

#[test]
fn each_level_has_its_own_shares_of_inlined_and_called_functions() {
    for forbidden in ["", "perf_event_open on pain of death", "close_range"] {
        let run = sampled("shares 1500 100000 free").env("FORBIDDEN", forbidden).run();
        let spots = Spots::of(&run);
        for (level, share) in [(0, 0.2), (1, 0.5), (2, 0.8)] {
            let path = format!("advance[level={level}]");
            let [inlined, called] = ["inlined", "Grid::called"]
                .map(|name| spots.cpu_s(&[("path", &path), ("function", name)]));
            assert!(
                (inlined / (inlined + called) - share).abs() < 0.15,
                "{forbidden}: {}",
                run.stderr
            );
        }
        is_about(run.rows().sum("advance", "cpu_s"), 1.5);
        let focused = report(&run, "--view lines --focus advance[level=2]");
        assert!(
            focused
                .lines()
                .any(|line| line.starts_with("inlined ") && line.ends_with("advance[level=2]")),
            "{focused}"
        );
        assert!(
            report(&run, "--view lines")
                .lines()
                .any(|line| line.ends_with("level=0  level=1  level=2"))
        );
    }
}

#[test]
fn time_in_the_c_library_and_in_iterators_goes_to_the_line_that_called_them() {
    let run = sampled("callees").run();
    let spots = Spots::of(&run);
    for (comment, leaf) in [
        ("// raises", "pow"),
        ("// copies", "memcpy"),
        ("// allocates", "malloc"),
        ("// sums", "Iterator::sum"),
    ] {
        let line = line_of("src/places.rs", comment);
        let place = [
            ("function", "callees"),
            ("file", "tests/programs/sampled/src/places.rs"),
            ("line", &line),
        ];
        assert!(spots.cpu_s(&place) > 0.1, "{comment}: {}", run.stderr);
        assert!(
            spots.cpu_s(&[&place[..], &[("leaf", leaf)]].concat()) > 0.02,
            "{leaf}: {}",
            run.stderr
        );
    }
    run.says("// raises  → pow");
    assert!(!run.read("run.json").contains("// raises"));

    // The other outputs have the same data.
    report(&run, "--output run.folded");
    let (folded, stack) = (
        run.read("run.folded"),
        format!("callees;for_ms;callees;places.rs:{};pow ", line_of("src/places.rs", "// raises")),
    );
    let ns: f64 =
        folded.lines().filter_map(|line| line.strip_prefix(&stack)?.parse::<f64>().ok()).sum();
    assert!((ns / 1e9 - spots.cpu_s(&[("leaf", "pow")])).abs() < 1e-6, "{folded}");
    assert!(
        (run.rows()["callees"].number("cpu_s") - spots.cpu_s(&[("path", "callees")])).abs() < 1e-6
    );
}

#[test]
fn a_library_keeps_its_lines_after_another_has_taken_its_place() {
    let directory = tempfile::tempdir().unwrap();
    let [first, second] = ["first", "second"].map(|name| plugin(directory.path(), name, "-g"));
    let spots = Spots::of(&sampled("plugins").arg(first).arg(second).run());
    for name in ["first", "second"] {
        let (path, line) = (format!("plugin[file={name}.so]"), line_of("c/plugin.c", "hot in C"));
        is_about(spots.cpu_s(&[("path", &path), ("function", name), ("line", &line)]), 0.3);
    }
}

#[test]
fn openmps_threads_count_for_the_caller_and_a_library_with_no_lines_for_the_callers_line() {
    let directory = tempfile::tempdir().unwrap();
    let threaded = plugin(directory.path(), "threaded", "-g -fopenmp -Wl,-z,nodelete");
    let job = sampled("plugins").arg(plugin(directory.path(), "plain", "")).arg(threaded);
    let run = job.env("OMP_WAIT_POLICY", "passive").run();
    let spots = Spots::of(&run);
    is_about(spots.cpu_s(&[("function", "plugins"), ("leaf", "plain")]), 0.3);
    run.says("plain.so has no line tables: compile it with -g");
    assert!(
        spots.cpu_s(&[
            ("path", "plugin[file=threaded.so]"),
            ("function", "threaded"),
            ("inferred", "true")
        ]) > 0.05
    );
}

#[test]
fn every_kind_of_thread_is_sampled_under_its_own_path() {
    let run = sampled("threads").run();
    let (spots, rows) = (Spots::of(&run), run.rows());
    is_about(spots.cpu_s(&[("path", "forks"), ("function", "forks"), ("inferred", "false")]), 0.4);
    is_about(spots.cpu_s(&[("path", ""), ("function", "on_its_own")]), 0.4);
    is_about(spots.cpu_s(&[("path", "calls a helper"), ("function", "forks_unseen")]), 0.3);
    assert!(
        spots.cpu_s(&[("path", "starts_short_threads"), ("function", "spin")]) > 0.1,
        "{}",
        run.stderr
    );
    assert!(rows["joins"].number("cpu_s") < 0.05);
    rows.are(&[("forks", 1), ("starts_short_threads", 1), ("joins", 1), ("calls a helper", 1)]);
}

#[test]
fn functions_of_one_name_are_told_apart_by_their_modules() {
    let spots = Spots::of(&sampled("namesakes").run());
    is_about(spots.cpu_s(&[("function", "fluid::flux")]), 0.2);
    is_about(spots.cpu_s(&[("function", "solid::flux")]), 0.4);
}

#[test]
fn work_that_is_all_rayons_counts_for_the_line_or_the_region_that_asked_for_it() {
    let run = sampled("rayons-work").run();
    let (spots, line) = (Spots::of(&run), line_of("src/places.rs", "// asks for a sum"));
    let on_the_line = spots.cpu_s(&[("function", "sums"), ("line", &line)]);
    assert!(
        on_the_line > 0.1 && on_the_line > 0.8 * spots.cpu_s(&[("path", "sums")]),
        "{}",
        run.stderr
    );
    assert!(spots.cpu_s(&[("path", "sorts"), ("inferred", "true")]) > 0.05, "{}", run.stderr);
}

#[test]
fn processor_time_tells_computing_and_system_calls_from_sleeping() {
    for forbidden in ["", "perf_event_open"] {
        let run = sampled("waits").env("FORBIDDEN", forbidden).run();
        let rows = run.rows();
        is_about(rows["computes"].number("cpu_s"), 0.4);
        is_about(run.stdout.trim().parse().unwrap(), 0.4);
        is_about(Spots::of(&run).cpu_s(&[("path", "reads"), ("leaf", "read")]), 0.4);
        assert!(rows["sleeps"].number("cpu_s") < 0.05);
    }
}

#[test]
fn samples_follow_pause_reset_and_phases() {
    let run = sampled("spans").run();
    let (spots, json) = (Spots::of(&run), run.json("run.json"));
    assert_eq!(spots.cpu_s(&[("function", "forgotten")]), 0.0);
    is_about(run.rows()["spans"].number("cpu_s"), 0.6);
    assert!(json["lines"]["unsampled_ns"].as_f64().unwrap() < 1.5e8);
    for phase in json["phases"].as_array().unwrap() {
        is_about(phase["paths"][0]["stats"]["cpu_ns"].as_f64().unwrap(), 4e8);
    }
    let text = report(&run, "--view lines");
    assert!(text.split_once("phase part: ").unwrap().1.contains("Grid::called"), "{text}");
}

#[test]
fn samples_survive_each_ending() {
    for (how, signal) in
        [("segfault", Some(libc::SIGSEGV)), ("term", Some(libc::SIGTERM)), ("panic", None)]
    {
        let run = sampled("ends").arg(how).finish();
        assert_eq!((run.status.signal(), run.status.success()), (signal, false));
        is_about(Spots::of(&run).cpu_s(&[("path", "ends"), ("function", "spin")]), 0.2);
    }
    assert_eq!(sampled("ends main-thread").run().stdout, "buffered");

    let run = sampled("ends fork").run();
    let childs =
        run.files().into_iter().find(|name| name.contains(".pid") && name.ends_with(".lines.csv"));
    let [childs, parents] = [&childs.unwrap(), "run.lines.csv"].map(|name| run.read(name));
    assert!(childs.contains(",on_its_own,") && !childs.contains(",spin,"), "{childs}");
    assert!(parents.contains(",spin,") && !parents.contains(",on_its_own,"), "{parents}");
}

#[test]
fn no_call_signal_or_descriptor_of_the_program_is_touched() {
    for name in ["calls", "signals", "descriptors"] {
        for forbidden in ["", "perf_event_open"] {
            let run =
                sampled(name).env("PROFILED_SAMPLES", "10000").env("FORBIDDEN", forbidden).run();
            assert!(Spots::of(&run).cpu_s(&[]) > 0.02, "{name}: {}", run.stderr);
        }
    }
}

/// The manual's figure comes from a longer run.
#[test]
fn a_soak_under_panics_libraries_forks_and_threads_ends_well() {
    let (directory, seconds) =
        (tempfile::tempdir().unwrap(), std::env::var("SOAK_SECONDS").unwrap_or("5".into()));
    let job = sampled("soak").arg(seconds).arg(plugin(directory.path(), "soaked", "-g"));
    let spots = Spots::of(&job.env("PROFILED_SAMPLES", "20000").run());
    println!("{} samples", spots.sum("samples", &[]));
    assert!(spots.cpu_s(&[("function", "soaked")]) > 0.0 && spots.cpu_s(&[]) > 1.0);
}

fn copy_of_the_program(directory: &Path, objcopy: &str) -> Job {
    let original = sampled("").command.get_program().to_owned();
    succeed(
        Command::new("objcopy")
            .args(objcopy.split_whitespace())
            .arg(original)
            .arg("copy")
            .current_dir(directory),
    );
    Job::new(directory.join("copy")).env("PROFILED_OUTPUT", "run.csv,run.json,run.lines.csv")
}

#[test]
fn a_program_with_less_to_read_gives_what_can_be_known_and_the_cause() {
    let directory = tempfile::tempdir().unwrap();
    let run = copy_of_the_program(directory.path(), "--strip-debug").arg("callees").run();
    assert!(
        Spots::of(run.says("copy has no line tables"))
            .cpu_s(&[("path", "callees"), ("leaf", "pow")])
            > 0.05
    );
    let run = copy_of_the_program(directory.path(), "--strip-all").arg("callees").run();
    assert!(Spots::of(run.says("copy is stripped")).cpu_s(&[("leaf", "pow")]) > 0.05);
    is_about(run.rows()["callees"].number("cpu_s"), 1.0);

    // A new build may take its place while it runs, and the line tables may be in a file beside it.
    let run = copy_of_the_program(directory.path(), "").args("ends replaced").run();
    is_about(Spots::of(&run).cpu_s(&[("function", "spin")]), 0.2);
    copy_of_the_program(directory.path(), "--only-keep-debug");
    std::fs::rename(directory.path().join("copy"), directory.path().join("tables")).unwrap();
    let run = copy_of_the_program(directory.path(), "--strip-all --add-gnu-debuglink=tables")
        .args("ends panic")
        .finish();
    run.says("main.rs:");

    let run = sampled("ends panic").env("FORBIDDEN", "process_vm_readv").finish();
    is_about(
        Spots::of(run.says("process_vm_readv is not allowed")).cpu_s(&[("function", "spin")]),
        0.2,
    );
}

#[test]
fn a_report_reads_the_source_from_disk_and_never_shows_another_text() {
    let run = sampled("callees").run();
    let mut moved = run.json("run.json");
    moved["lines"]["root"] = "/moved/".into();
    std::fs::write(run.path().join("run.json"), moved.to_string()).unwrap();
    let text = report(&run, "--view lines");
    assert!(
        text.contains("cannot be read")
            && text.contains("places.rs:")
            && !text.contains("// raises"),
        "{text}"
    );

    let file = "tests/programs/sampled/src/places.rs";
    let source = std::fs::read_to_string(root().join(file)).unwrap();
    end_to_end::write_files(run.path(), &[(file, &source.replace('\n', "\r\n"))]);
    assert!(report(&run, "").contains("// raises"));
    end_to_end::write_files(run.path(), &[(file, &format!("\n{source}"))]);
    let text = report(&run, "");
    assert!(
        text.contains("places.rs has changed since the run") && !text.contains("// raises"),
        "{text}"
    );
}

#[test]
fn diff_compares_functions() {
    let [old, new] = ["ends panic", "spans"].map(|arguments| sampled(arguments).finish());
    let diff = profiled(
        old.path(),
        [Path::new("diff"), Path::new("run.json"), &new.path().join("run.json")],
    )
    .succeeded();
    assert!(
        diff.stdout
            .lines()
            .any(|line| line.starts_with("Grid::called ") && line.ends_with("main.rs  new")),
        "{}",
        diff.stdout
    );
}

#[test]
fn with_samples_off_or_not_built_in_there_is_no_processor_time() {
    let run = sampled("ends panic")
        .env("PROFILED_SAMPLES", "off")
        .env("PROFILED_REPORT", "lines")
        .finish();
    assert_eq!(run.says("no samples: ").rows()["ends"].text("cpu_s"), "");
    assert_eq!(run.read("run.lines.csv"), "id,function,file,line,leaf,samples,cpu_s,inferred\n");
    case("levels").env("PROFILED_SAMPLES", "100").run().says("PROFILED_SAMPLES has no effect");
}

#[test]
fn the_header_says_when_threads_have_waited_for_a_processor() {
    let run = case("shares_one_processor").run();
    let rank = &run.says("short of processors: threads ran for").json("run.json")["ranks"][0];
    is_about(rank["ran_ns"].as_f64().unwrap(), 4e8);
    assert!(rank["waited_ns"].as_f64().unwrap() > 6e8);

    let run = case("shares_one_processor").arg("and then resets, and pauses").run();
    assert!(
        run.json("run.json")["ranks"][0]["waited_ns"].as_f64().unwrap() < 2e8,
        "{}",
        run.stderr
    );
}
