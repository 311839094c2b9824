//! What `cargo profiled` costs on a crate as it comes, and what it finds there.

use super::{AEON, Code, copy_source, fresh_folder, shorten_wave};
use crate::timing::{median, processor_seconds, seconds};
use crate::{root, scratch};
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

const ROUNDS: usize = 5;

/// A shell in a workspace, the options that choose its program, and that program's place in a build.
fn lay_out(code: &Code) -> Result<Option<(Shell, &'static [&'static str], &'static str)>> {
    let (shell, name) = (fresh_folder(&format!("{}-as-it-comes", code.name))?, code.name);
    if name == AEON.name {
        copy_source(code, name, &shell.current_dir())?;
        shorten_wave(&shell)?;
        shell.write_file("Cargo.toml", shell.read_file("Cargo.toml")? + "\n[workspace]\n")?;
        return Ok(Some((shell, &["--example", "wave"], "examples/wave")));
    }
    let drivers = root().join("xtask/drivers");
    let Ok(driver) = shell.read_file(drivers.join(format!("{name}.rs"))) else { return Ok(None) };
    let members = [&[name], code.siblings].concat();
    let mut manifest = format!(
        "[package]\nname = \"driver\"\nedition = \"2024\"\n[workspace]\nmembers = {members:?}\n\
         [dependencies]\n{name}.path = \"{name}\"\n[patch.crates-io]\n"
    );
    for member in members {
        copy_source(code, member, &shell.current_dir().join(member))?;
    }
    manifest
        .extend(code.siblings.iter().map(|sibling| format!("{sibling}.path = \"{sibling}\"\n")));
    shell.write_file("Cargo.toml", manifest)?;
    shell.write_file("src/main.rs", driver)?;
    shell.copy_file(drivers.join("random.rs"), "src")?;
    Ok(Some((shell, &[], "driver")))
}

pub fn measure(code: &Code, profiled: &Path) -> Result<()> {
    let Some((shell, choice, program)) = lay_out(code)? else { return Ok(()) };
    let keep = |from: PathBuf, name: &str| -> Result<PathBuf> {
        let copy = scratch("real/programs").join(name);
        shell.create_dir(scratch("real/programs"))?;
        shell.copy_file(from, &copy)?;
        Ok(copy)
    };
    let plain_build =
        || cmd!(shell, "cargo build --quiet --release {choice...}").quiet().ignore_stderr();
    let build = || cmd!(shell, "{profiled} build --quiet {choice...}").quiet().ignore_stderr();
    plain_build().run()?;
    let plain = keep(scratch("real/target/release").join(program), "plain")?;
    // What earlier measurements have learnt.
    for home in shell.read_dir(shell.create_dir(scratch("real/target/profiled"))?)? {
        if home.join("runs").exists() {
            shell.remove_path(home)?;
        }
    }
    let (first, first_added_s) = first_build(&shell, profiled, choice)?;
    let first = keep(first, "first")?;
    let outputs = shell.create_temp_dir()?;
    let outputs = ["run.csv", "run.lines.csv"].map(|name| outputs.path().join(name));
    let list = format!("{},{}", outputs[0].display(), outputs[1].display());
    let report = cmd!(shell, "{first}")
        .quiet()
        .env("PROFILED_OUTPUT", list)
        .ignore_stdout()
        .read_stderr()?;
    let found = large_functions(&outputs, &report)?;
    let second = keep(build().read()?.into(), "second")?;

    let added = |_| Ok(seconds(build())? - seconds(plain_build())?);
    let added_s = median((0..5).map(added).collect::<Result<_>>()?);
    // Other work on the machine only ever adds time, so each figure is the least of its rounds.
    let (runs, mut least) =
        ([(&plain, "auto"), (&first, "auto"), (&second, "auto"), (&second, "off")], [f64::MAX; 4]);
    for _ in 0..ROUNDS {
        for ((program, samples), least) in runs.iter().zip(&mut least) {
            *least = least
                .min(processor_seconds(cmd!(shell, "{program}").env("PROFILED_SAMPLES", samples))?);
        }
    }
    let [plain_s, first_s, second_s, unsampled_s] = least;
    let [first_x, second_x, unsampled_x] =
        [first_s, second_s, unsampled_s].map(|time| time / plain_s);
    println!(
        "{}: plain {plain_s:.2} s; first run {first_x:.3}× (target 1.10×); second {second_x:.3}× (target 1.03×), \
         and {unsampled_x:.3}× without samples\n  the command adds {first_added_s:.2} s the first time (target 2 s), \
         and {added_s:.2} s with nothing changed (target 0.5 s)\n  over 10%: {found}",
        code.name
    );
    Ok(())
}

/// Gives the program, and the time that the command takes before cargo can compile anything.
fn first_build(shell: &Shell, profiled: &Path, choice: &[&str]) -> Result<(PathBuf, f64)> {
    // With a target that does not exist, cargo ends as soon as it has its turn.
    let stopped = cmd!(shell, "{profiled} build --quiet {choice...} --bin=none").ignore_status();
    let added_s = seconds(stopped)?;
    Ok((
        cmd!(shell, "{profiled} build --quiet {choice...}").quiet().ignore_stderr().read()?.into(),
        added_s,
    ))
}

/// Checks that the default report names each function with over a tenth of the samples.
fn large_functions([rows, lines]: &[PathBuf; 2], report: &str) -> Result<String> {
    let read = |path| -> Result<Vec<HashMap<String, String>>> {
        Ok(csv::Reader::from_path(path)?.deserialize().collect::<Result<_, _>>()?)
    };
    let (rows, mut functions) = (read(rows)?, BTreeMap::<String, f64>::new());
    for line in read(lines)? {
        *functions.entry(line["function"].clone()).or_default() += line["cpu_s"].parse::<f64>()?;
    }
    let (all_s, mut found) = (functions.values().sum::<f64>(), Vec::new());
    for (name, cpu_s) in functions.iter().filter(|(_, cpu_s)| **cpu_s > 0.1 * all_s) {
        let last = name.rsplit("::").next().context("no name")?;
        // A long name loses its middle.
        let end = &last[last.ceil_char_boundary(last.len().saturating_sub(8))..];
        ensure!(report.contains(end), "{name} is not in\n{report}");
        let place = if rows.iter().any(|row| row["name"].ends_with(name.as_str())) {
            "a row"
        } else {
            "in lines"
        };
        found.push(format!("{name} {:.0}% ({place})", 100.0 * cpu_s / all_s));
    }
    Ok(format!("{}; {} rows", found.join(", "), rows.len()))
}
