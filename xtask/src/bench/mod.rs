//! `cargo xtask bench`. The programs that it runs are in `xtask/bench`.

pub mod against;
mod builds;
mod limits;
mod lines;
mod probes;
mod whole_runs;

use crate::timing::{compare_runs, median, seconds};
use crate::{root, scratch, shell};
use anyhow::Result;
use std::collections::HashMap;
use std::path::PathBuf;
use xshell::{Cmd, Shell, cmd};

type Part = fn(&Shell) -> Result<()>;

pub const PARTS: [(&str, Part); 12] = [
    ("regions", probes::regions),
    ("forms", probes::forms),
    ("jobs", probes::jobs),
    ("accuracy", probes::accuracy),
    ("ranks", probes::ranks),
    ("program", whole_runs::program),
    ("lines", lines::lines),
    ("reports", whole_runs::reports),
    ("limits", limits::limits),
    ("devices", whole_runs::devices),
    ("builds", builds::builds),
    ("annotate", builds::annotate),
];

pub fn run(parts: &[&str]) -> Result<()> {
    for (name, part) in PARTS.iter().filter(|(name, _)| parts.contains(name)) {
        let shell = shell()?;
        shell.change_dir(shell.create_dir(scratch("bench/work"))?);
        shell.set_var("CARGO_TARGET_DIR", scratch("bench"));
        shell.set_var("PROFILED_REPORT", "none");
        println!("\n## {name}\n");
        part(&shell)?;
    }
    Ok(())
}

/// Builds a file of a package in `xtask/bench`, or else in the project.
fn build(shell: &Shell, package: &str, file: &str, features: &str) -> Result<PathBuf> {
    let is_bench = root().join("xtask/bench").join(package).is_dir();
    let manifest = root().join(if is_bench { "xtask/bench/Cargo.toml" } else { "Cargo.toml" });
    let only = if file.contains('.') { vec!["--lib"] } else { vec!["--bin", file] };
    let options = ["--quiet", "--release", "--package", package, "--features", features];
    cmd!(shell, "cargo build {options...} {only...} --manifest-path {manifest}").quiet().run()?;
    let copy = scratch("bench/work").join(format!("{features}-{file}"));
    shell.copy_file(scratch("bench/release").join(file), &copy)?;
    Ok(copy)
}

/// The lines of `name<TAB>number` that a probe prints.
fn figures(probe: Cmd) -> Result<HashMap<String, f64>> {
    Ok(parse_figures(&probe.ignore_stderr().read()?))
}

fn parse_figures(output: &str) -> HashMap<String, f64> {
    let parse = |line: &str| {
        line.split_once('\t')
            .and_then(|(name, number)| Some((name.to_owned(), number.parse().ok()?)))
    };
    output.lines().filter_map(parse).collect()
}

/// How the cost that the report states compares with the measured one.
fn stated(figures: &HashMap<String, f64>, name: &str) -> String {
    let ratio = figures.get(&format!("{name}, stated")).map(|stated| stated / figures[name]);
    let verdict = |ratio| if (0.5..=2.0).contains(&ratio) { "" } else { " **missed**" };
    ratio.map_or_default(|ratio| format!(" (stated: {ratio:.2}×{})", verdict(ratio)))
}

fn heading() {
    println!("| what | measured | target |\n|---|--:|---|");
}

/// A line of the table that [`heading`] begins. The target is the most that is allowed.
fn row(what: &str, measured: f64, unit: &str, target: Option<f64>) {
    let verdict = target.map(|target| {
        format!("{target}{unit}{}", if measured <= target { "" } else { " **missed**" })
    });
    let decimals = if unit == "×" {
        3
    } else {
        2 - usize::from(measured >= 10.0) - usize::from(measured >= 100.0)
    };
    println!("| {what} | {measured:.decimals$}{unit} | {} |", verdict.unwrap_or_default());
}
