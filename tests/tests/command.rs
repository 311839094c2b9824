//! `profiled report` and `profiled diff`.

use end_to_end::{Rows, Run, case, profiled, program, root, write_files};
use serde_json::Value;
use std::process::{Command, Stdio};

const FORMATS: [&str; 8] =
    ["json", "txt", "csv", "steps.csv", "html", "folded", "hatchet.json", "trace.json"];

fn run(saved: &Run, arguments: &str) -> Run {
    profiled(saved.path(), arguments.split_whitespace())
}

#[test]
fn a_saved_profile_gives_every_format_as_the_program_does() {
    let saved = case("levels")
        .env("PROFILED_OUTPUT", FORMATS.map(|ending| format!("run.{ending}")).join(","))
        .run();
    for ending in FORMATS {
        run(&saved, &format!("report run.json --output again.{ending}")).succeeded();
        assert_eq!(
            saved.read(&format!("again.{ending}")),
            saved.read(&format!("run.{ending}")),
            "{ending}"
        );
    }
    assert_eq!(run(&saved, "report run.json").stdout.trim(), saved.stderr.trim());
}

#[test]
fn sorting_depth_threshold_and_focus() {
    let saved = case("levels").run();
    let tree = |options: &str| {
        run(&saved, &format!("report run.json --view TREE {options}")).succeeded().stdout
    };
    let second_row =
        |text: String| text.lines().nth(5).unwrap().split_whitespace().nth(1).unwrap().to_owned();
    assert_eq!([tree(""), tree("--sort first")].map(second_row), ["advance[level=0]", "solve"]);
    assert!(tree("--depth 2").contains("level=0") && !tree("--depth 2").contains("level=1"));
    assert!(tree("--threshold 20%").contains("2 more under 20%"));
    run(&saved, "report run.json --focus advance[level=1] -o part.csv").succeeded();
    Rows::parse(&saved.read("part.csv"))
        .are(&[("advance[level=1]", 6), ("advance[level=1]/advance[level=2]", 12)]);
    for bad in [
        "--focus nowhere",
        "--focus solve -o run.json",
        "--view trees",
        "-o run.xml",
        "-o run.trace.json",
        "--threshold much",
    ] {
        assert_eq!(run(&saved, &format!("report run.json {bad}")).status.code(), Some(2), "{bad}");
    }
}

#[test]
fn a_bad_file_gets_one_line_with_its_name_and_the_cause() {
    let saved = case("levels").run();
    let json = saved.read("run.json");
    for (text, cause) in [
        (None, "No such file"),
        (Some(""), "is empty"),
        (Some(&json[..json.len() / 2]), "cut short"),
        (Some(&saved.read("run.csv")), "not a profile"),
        (Some("{\"traceEvents\": []}"), "not a profile"),
        (Some(&"[".repeat(100_000)), "bad.json"),
        (Some(&json.replace("\"version\":1", "\"version\":2")), "version 2"),
        (Some(&json.replacen("\"parent\":0", "\"parent\":1", 1)), "cycle"),
        (Some(&json.replacen("\"calls\":1", "\"calls\":-1", 1)), "damaged"),
    ] {
        text.inspect(|text| write_files(saved.path(), &[("bad.json", text)]));
        for command in
            ["report bad.json", "diff run.json bad.json", "merge bad.json", "prune bad.json"]
        {
            let outcome = run(&saved, command);
            assert_eq!(
                (
                    outcome.says("bad.json").says(cause).stderr.lines().count(),
                    outcome.status.code()
                ),
                (1, Some(2))
            );
        }
    }
}

#[test]
fn a_profile_that_was_saved_again_reads_the_same() {
    let saved = case("levels").run();
    let sorted_and_indented = serde_json::to_string_pretty(&saved.json("run.json")).unwrap();
    write_files(
        saved.path(),
        &[("edited.json", &format!("\u{feff}{}\r\n", sorted_and_indented.replace('\n', "\r\n")))],
    );
    assert_eq!(
        run(&saved, "report edited.json").succeeded().stdout,
        run(&saved, "report run.json").stdout
    );
}

/// The sample is from a real run on two ranks, and is never changed.
#[test]
fn format_version_1_opens_whole() {
    let (sample, directory) =
        (root().join("tests/samples/version-1.json"), tempfile::tempdir().unwrap());
    let outputs = FORMATS.map(|ending| format!("--output=run.{ending}"));
    profiled(
        directory.path(),
        ["report", sample.to_str().unwrap()].into_iter().chain(outputs.iter().map(String::as_str)),
    )
    .succeeded();
    let read = |path: &std::path::Path| std::fs::read_to_string(path).unwrap();
    let json = |path| serde_json::from_str::<Value>(&read(path)).unwrap();
    assert_eq!(json(&directory.path().join("run.json")), json(&sample));
    let rows = Rows::parse(&read(&directory.path().join("run.csv")));
    assert_eq!(
        ["calls", "ranks", "items"]
            .map(|column| rows["evolve/Mesh::step/advance[level=0]"].text(column)),
        ["2", "2", "1024"]
    );
}

#[test]
fn diff_ranks_changes_and_gates_on_them() {
    let saved = case("levels").run();
    let (mut json, finest) = (saved.json("run.json"), "advance[level=2]");
    // Lines move and sites are renumbered from build to build.
    json["sites"].as_array_mut().unwrap().iter_mut().for_each(|site| site["line"] = 1.into());
    write_files(
        saved.path(),
        &[("same/a.json", &json.to_string()), ("same/b.json", &json.to_string())],
    );
    run(&saved, "diff run.json same --fail-above 0")
        .succeeded()
        .says("no path has changed")
        .says("2 new runs");

    for path in json["paths"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .filter(|path| path["key"]["labels"][0]["value"] == "2")
    {
        for field in ["self_ns", "total_ns", "calls"] {
            path["stats"][field] = (2 * path["stats"][field].as_u64().unwrap()).into();
        }
    }
    write_files(
        saved.path(),
        &[("slow.json", &json.to_string().replace("\"leaf\"", "\"<renamed>|\""))],
    );
    let slower = run(&saved, "diff run.json slow.json --fail-above 50");
    assert_eq!(
        slower.says("+100.0%").says("12 → 24").says("vanished").says("new\n").status.code(),
        Some(1)
    );
    assert!(slower.stdout.lines().nth(3).unwrap().contains(finest), "{}", slower.stdout);
    run(&saved, "diff run.json slow.json --fail-above 150").succeeded();
    run(&saved, "diff slow.json run.json,same/a.json --fail-above 1").succeeded();
    let markdown = run(&saved, "diff run.json slow.json --markdown").succeeded().stdout;
    assert!(
        markdown
            .lines()
            .filter(|line| line.starts_with('|'))
            .all(|line| line.matches('|').count() == 8 && !line.contains('<'))
    );
}

#[test]
fn help_completions_and_a_closed_pipe() {
    let saved = case("many_labels").run();
    run(&saved, "report --help").succeeded().says("--threshold").says("memory");
    run(&saved, "completions bash").succeeded().says("--fail-above");
    let mut report = Command::new(end_to_end::the_command());
    report.args(["report", "run.json", "--threshold", "0"]).current_dir(saved.path());
    let mut child = report.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(Run::of(child.wait_with_output().unwrap(), None).succeeded().stderr, "");
}

/// `script` gives the command a terminal.
#[cfg(target_os = "linux")]
#[test]
fn colour_is_for_terminals_and_honours_no_color() {
    let on_a_terminal = |no_color: &str| {
        let job = end_to_end::Job::new("script")
            .arg("-qec")
            .arg(format!("{} levels", program("cases", "cases", "profile").display()));
        job.arg("/dev/null")
            .env("TERM", "xterm")
            .env("NO_COLOR", no_color)
            .run()
            .says("advance")
            .stdout
            .contains("\x1b[")
    };
    assert!(on_a_terminal("") && !on_a_terminal("1"));
}
