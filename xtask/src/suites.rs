//! `cargo xtask test`.

use crate::needs::{self, Need};
use crate::{layers, lint, packaging, platforms, sanitizers, scratch, shell};
use anyhow::{Result, bail, ensure};
use std::sync::LazyLock;
use std::time::Instant;
use xshell::cmd;

type Suite = (&'static str, &'static [Need], fn() -> Result<()>);

const SUITES: [Suite; 14] = [
    ("lint", &[], lint::without_mpi),
    ("layers", &[], layers::check),
    // The runtime's own tests turn `profile` on for every package that is built with them.
    ("core", &[], || test("--workspace --exclude profiled --exclude loom-checks")),
    ("recorder", &[], || {
        test("--package profiled --package errors --features profile,cli,profiled/lines")
    }),
    ("loom", &[], loom),
    ("lint-mpi", &[Need::Mpi], lint::with_mpi),
    ("mpi", &[Need::Mpi], || {
        test("--package profiled --profile dev --features profile,cli,mpi --lib root")?;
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
    ("platforms", &[Need::CrossTools], platforms::check),
    ("sanitizers", &[Need::RustSource], sanitizers::check),
    ("packages", &[], packaging::check),
];

/// These have target directories of their own, so they run beside the rest, on the cores that those
/// leave idle.
const ASIDE: [&str; 4] = ["loom", "platforms", "sanitizers", "packages"];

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
    // Each build is made once, so these would only take time.
    for (name, value) in [
        ("CARGO_INCREMENTAL", "0"),
        ("CARGO_PROFILE_DEV_DEBUG", "0"),
        ("CARGO_PROFILE_DEV_LTO", "off"),
    ] {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(name, value) };
    }
    // It mostly waits for downloads, so the suites that need nothing begin meanwhile.
    let installed = LazyLock::new(|| match install {
        true => {
            needs::install(&chosen().flat_map(|(_, needs, _)| *needs).copied().collect::<Vec<_>>())
        }
        false => Ok(()),
    });
    let run_all = |is_aside: bool| -> Vec<(&str, String)> {
        let suites = chosen().filter(|(name, ..)| ASIDE.contains(name) == is_aside);
        let run = |suite: &Suite| {
            if !suite.1.is_empty() {
                LazyLock::force(&installed);
            }
            (suite.0, outcome(suite))
        };
        suites.map(run).collect()
    };
    let outcomes = std::thread::scope(|scope| {
        scope.spawn(|| LazyLock::force(&installed));
        let aside = scope.spawn(|| {
            // SAFETY: it only lowers the priority of this thread, and of what that starts.
            #[cfg(target_os = "linux")]
            unsafe {
                libc::nice(10)
            };
            run_all(true)
        });
        [run_all(false), aside.join().expect("a suite has panicked")].concat()
    });
    println!();
    outcomes.iter().for_each(|(name, outcome)| println!("{name:10} {outcome}"));
    if let Err(error) = &*installed {
        bail!("the installation has failed: {error:#}");
    }
    let is_fine =
        |outcome: &str| outcome.starts_with("ok") || (!install && outcome.starts_with("SKIPPED"));
    ensure!(outcomes.iter().all(|(_, outcome)| is_fine(outcome)), "a suite did not pass");
    Ok(())
}

fn outcome((_, needs, suite): &Suite) -> String {
    let (missing, start): (Vec<String>, _) =
        (needs.iter().flat_map(|need| need.missing()).collect(), Instant::now());
    match missing.is_empty().then(suite) {
        None => format!("SKIPPED: it needs {}", missing.join(", ")),
        Some(Ok(())) => format!("ok, in {} s", start.elapsed().as_secs()),
        Some(Err(error)) => format!("FAILED: {error:#}"),
    }
}
