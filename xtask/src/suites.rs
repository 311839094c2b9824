//! `cargo xtask test`.

use crate::needs::{self, Need};
use crate::{layers, lint, packaging, platforms, real_code, sanitizers, scratch, shell};
use anyhow::{Result, bail, ensure};
use std::time::Instant;
use xshell::cmd;

type Suite = (&'static str, &'static [Need], fn() -> Result<()>);

const SUITES: [Suite; 15] = [
    ("lint", &[], lint::without_mpi),
    ("layers", &[], layers::check),
    ("lint-mpi", &[Need::Mpi], lint::with_mpi),
    // The runtime's own tests turn `profile` on for every package that is built with them.
    ("core", &[], || test("--workspace --exclude profiled --exclude loom-checks")),
    ("recorder", &[], || test("--package profiled --package errors --features profile,cli")),
    ("loom", &[], loom),
    ("mpi", &[Need::Mpi], || {
        test("--package profiled --features profile,cli,mpi --lib root")?;
        test("--package end-to-end --features mpi --test mpi")
    }),
    ("opencl", &[Need::OpenCl], || {
        test("--package end-to-end --features opencl --test devices opencl::")
    }),
    ("nvrtc", &[Need::Python], || {
        test("--package end-to-end --features nvrtc --test devices kernel_compiles")
    }),
    ("python", &[Need::Python], || {
        test("--package end-to-end --features python --test formats pandas")?;
        test("--package end-to-end --features python --test linking python::")
    }),
    ("browser", &[Need::Python, Need::Browser], || {
        test("--package end-to-end --features browser --test formats chromium")
    }),
    ("real-code", &[], || real_code::run(&["particular".into()])),
    ("packages", &[], packaging::check),
    ("platforms", &[Need::CrossTools], platforms::check),
    ("sanitizers", &[Need::RustSource], sanitizers::check),
];

fn test(arguments: &str) -> Result<()> {
    let (shell, arguments) = (shell()?, arguments.split(' '));
    shell.set_var("PYTHON", needs::python());
    shell.set_var("SPEEDSCOPE_DIR", needs::speedscope());
    shell.set_var("NVRTC_DIR", needs::nvrtc().unwrap_or_default());
    Ok(cmd!(shell, "cargo test --quiet --locked --no-fail-fast {arguments...}").run()?)
}

fn loom() -> Result<()> {
    let (shell, target) = (shell()?, scratch("loom"));
    Ok(cmd!(shell, "cargo test --quiet --package loom-checks --lib --target-dir {target}")
        .env("RUSTFLAGS", "--cfg loom")
        .run()?)
}

pub fn run(install: bool, only: &[String]) -> Result<()> {
    let names = SUITES.map(|(name, ..)| name);
    if let Some(unknown) = only.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("there is no suite {unknown:?}; they are {}", names.join(", "));
    }
    let chosen = || {
        SUITES
            .iter()
            .filter(|(name, ..)| only.is_empty() || only.iter().any(|wanted| wanted == name))
    };
    if install {
        needs::install(&chosen().flat_map(|(_, needs, _)| *needs).copied().collect::<Vec<_>>())?;
    }
    let (mut summary, mut all_passed) = (Vec::new(), true);
    for (name, needs, suite) in chosen() {
        let (missing, start): (Vec<String>, _) =
            (needs.iter().flat_map(|need| need.missing()).collect(), Instant::now());
        let outcome = match missing.is_empty().then(suite) {
            None => format!("SKIPPED: it needs {}", missing.join(", ")),
            Some(Ok(())) => format!("ok, in {} s", start.elapsed().as_secs()),
            Some(Err(error)) => format!("FAILED: {error:#}"),
        };
        all_passed &= outcome.starts_with("ok") || (!install && !missing.is_empty());
        summary.push(format!("{name:10} {outcome}"));
    }
    println!("\n{}", summary.join("\n"));
    ensure!(all_passed, "a suite did not pass");
    Ok(())
}
