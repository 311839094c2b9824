//! The exports, in readers that we did not write.

use end_to_end::{Run, case};
use unicode_width::UnicodeWidthStr;

fn with_outputs(name: &str, outputs: &str) -> Run {
    case(name).env("PROFILED_OUTPUT", outputs).run()
}

#[test]
fn folded_stacks_add_up_in_inferno() {
    for name in ["levels", "hostile_names"] {
        let run = with_outputs(name, "run.folded,run.csv");
        let (folded, mut svg) = (run.read("run.folded"), Vec::new());
        inferno::flamegraph::from_lines(&mut Default::default(), folded.lines(), &mut svg).unwrap();
        let whole_ns = 1e9
            * run.rows().0.values().find(|row| row.text("id") == "0").unwrap().number("total_s");
        let svg = String::from_utf8(svg).unwrap();
        let counted: f64 = svg
            .split("total_samples=\"")
            .nth(1)
            .and_then(|rest| rest.split('"').next())
            .unwrap()
            .parse()
            .unwrap();
        // Each row's time is rounded to a nanosecond.
        assert!((counted - whole_ns).abs() <= 8.0, "{counted} against {whole_ns}");
    }
}

#[test]
fn names_stay_text() {
    let run = case("hostile_names")
        .env("PROFILED_OUTPUT", "run.csv,run.steps.csv,run.html,run.folded,run.json")
        .env("PROFILED_REPORT", "tree,auto,flat")
        .run();
    assert!(!run.stderr.contains(|letter: char| letter.is_control() && letter != '\n'));
    let tree: Vec<&str> =
        run.stderr.lines().skip_while(|line| !line.starts_with("region")).take(4).collect();
    let share_ends = tree.iter().map(|line| {
        line[..line.find('%').map_or_else(|| line.find("share").unwrap() + 5, |at| at + 1)].width()
    });
    assert_eq!(share_ends.collect::<std::collections::HashSet<_>>().len(), 1, "{tree:#?}");
    assert!(tree.iter().all(|line| line.width() <= 100));

    let rows = run.rows();
    assert_eq!(rows["'=SUM(A1)"].text("unit"), "'@unit");
    assert!(rows.0.keys().any(|path| {
        path.matches("\"quoted\", <script>alert(1)</script>; 東京\nline").count() == 10
    }));
    assert!(!run.read("run.steps.csv").contains(",=SUM"));
    assert_eq!(
        (run.read("run.html").matches("</script>").count(), run.read("run.folded").lines().count()),
        (2, 3)
    );
}

#[test]
fn the_timeline_has_tracks_phases_steps_and_messages() {
    let events = |run: &Run| run.json("run.trace.json")["traceEvents"].as_array().unwrap().clone();
    let count = |events: &[serde_json::Value], key: &str, value: &str| {
        events.iter().filter(|event| event[key] == value).count()
    };
    let levels = events(&with_outputs("levels", "run.trace.json"));
    assert_eq!(
        [
            count(&levels, "name", "advance[level=2]"),
            count(&levels, "cat", "step"),
            count(&levels, "cat", "phase")
        ],
        [12, 3, 1]
    );

    let operations = events(&with_outputs("operations", "run.trace.json"));
    let send = operations.iter().find(|event| event["name"] == "send").unwrap();
    assert_eq!(
        (&send["args"], count(&operations, "name", "exchanged")),
        (&serde_json::json!({"bytes": 100, "peer": 1, "tag": 7}), 1)
    );

    let threads = events(&with_outputs("contexts", "run.trace.json"));
    assert_eq!(
        [count(&threads, "name", "thread_name"), count(&threads, "name", "own")],
        [2, 2],
        "`own` was suspended once"
    );
    assert!(with_outputs("levels", "run.json").json("run.json")["ranks"][0]["timeline"].is_null());
}

#[test]
fn a_long_timeline_is_bounded_keeps_the_long_regions_and_says_what_it_left_out() {
    let run = with_outputs("long_timeline", "run.trace.json");
    let trace = run.says("the timeline leaves out").read("run.trace.json");
    let left_out: usize = trace
        .split("\"left_out\":\"")
        .nth(1)
        .unwrap()
        .split(' ')
        .next()
        .unwrap()
        .replace(',', "")
        .parse()
        .unwrap();
    assert_eq!(
        (trace.matches("\"long\"").count(), trace.matches("\"short[").count() + left_out),
        (7, 700_000)
    );
    assert!(trace.matches("\"ts\"").count() < 300_000);
}

#[cfg(any(feature = "python", feature = "browser"))]
fn python(script: &str, directory: &std::path::Path) {
    let mut python = std::process::Command::new(std::env::var_os("PYTHON").unwrap());
    end_to_end::succeed(
        python.arg(end_to_end::root().join("tests/readers").join(script)).current_dir(directory),
    );
}

/// Two ranks, as a launcher would start them.
#[cfg(any(feature = "python", feature = "browser"))]
fn two_ranks(cases: [&str; 2], outputs: &[&str]) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (rank, name) in cases.into_iter().enumerate() {
        let path = format!("{0}/run.json,{0}/run.trace.json", directory.path().display());
        case(name)
            .env("PMI_RANK", rank.to_string())
            .env("PMI_SIZE", "2")
            .env("PROFILED_OUTPUT", path)
            .run();
    }
    let outputs = outputs.iter().flat_map(|name| ["--output", name]);
    end_to_end::profiled(
        directory.path(),
        ["merge", "run.rank0.json", "run.rank1.json"].into_iter().chain(outputs),
    )
    .succeeded();
    directory
}

#[cfg(feature = "python")]
#[test]
fn hatchet_thicket_and_pandas_open_their_files() {
    python(
        "tables.py",
        two_ranks(["levels"; 2], &["run.hatchet.json", "run.csv", "run.steps.csv"]).path(),
    );
}

#[cfg(feature = "browser")]
#[test]
fn the_page_works_in_chromium_and_speedscope_opens_the_timeline() {
    let directory = two_ranks(["levels", "hostile_names"], &["run.html", "run.trace.json"]);
    let sample = end_to_end::root().join("tests/samples/version-1.json");
    end_to_end::profiled(
        directory.path(),
        ["report", sample.to_str().unwrap(), "--output", "mpi.html"],
    )
    .succeeded();
    let lines = directory.path().join("lines.html");
    end_to_end::sampled("callees").env("PROFILED_OUTPUT", lines).run();
    python("page.py", directory.path());
}
