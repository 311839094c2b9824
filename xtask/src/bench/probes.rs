//! Costs of single calls, and accuracy.

use super::{build, figures, heading, median, row, stated};
use crate::needs::Need;
use crate::{root, scratch};
use anyhow::Result;
use std::collections::HashMap;
use xshell::{Cmd, Shell, cmd};

const PATTERNS: [&str; 6] = ["flat", "deep", "parents", "labels", "threads", "siblings"];
/// Runs a program where the system lists no cycle counter.
const HIDE_COUNTER: &str =
    r#"mount -t tmpfs none /sys/devices/system/clocksource && exec "$0" "$@""#;
const FLOOR: &str = " × floor";

fn amrex(shell: &Shell) -> Result<HashMap<String, f64>> {
    let (prefix, source) = (scratch("bench/amrex"), root().join("xtask/bench/peers/amrex.cpp"));
    if !prefix.join("include/AMReX.H").exists() {
        cmd!(
            shell,
            "micromamba create --yes --quiet --prefix {prefix} --channel conda-forge amrex=26.10=nompi*"
        )
        .quiet()
        .run()?;
    }
    let flags =
        ["-O3", "-std=c++20", "-fopenmp", "-DAMREX_SPACEDIM=3", "-lamrex_3d", "-o", "amrex"];
    cmd!(
        shell,
        "g++ {source} -I{prefix}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib {flags...}"
    )
    .quiet()
    .run()?;
    figures(cmd!(shell, "./amrex").env("OMP_NUM_THREADS", "1"))
}

/// Each pattern's nanoseconds, and the peak memory of the flat one.
fn each_pattern<'a>(probe: impl Fn() -> Cmd<'a>) -> Result<HashMap<String, f64>> {
    let mut all = HashMap::new();
    for pattern in PATTERNS {
        let figures = figures(probe().arg(pattern))?;
        all.insert(pattern.to_owned(), figures["region"]);
        all.extend(figures.get("region, stated").map(|&ns| (format!("{pattern}, stated"), ns)));
        all.entry("peak".into()).or_insert(figures["peak"]);
    }
    Ok(all)
}

pub fn regions(shell: &Shell) -> Result<()> {
    let ours = build(shell, "probes", "patterns", "")?;
    let with_cuda = build(shell, "probes", "patterns", "cuda")?;
    let mut results = vec![
        (
            "**profiled**",
            each_pattern(|| cmd!(shell, "{ours}")),
            Some([0.45, 0.45, 0.45, 0.45, 0.45, 0.6]),
        ),
        (
            "profiled, `exact`",
            each_pattern(|| cmd!(shell, "{ours}").env("PROFILED_TIMING", "exact")),
            Some([1.1; 6]),
        ),
        ("profiled, `cuda` and no driver", each_pattern(|| cmd!(shell, "{with_cuda}")), None),
        (
            "profiled, filtered out",
            each_pattern(|| cmd!(shell, "{ours}").env("PROFILED_FILTER", "-*")),
            None,
        ),
        (
            "profiled, in a time namespace",
            each_pattern(|| {
                cmd!(shell, "unshare --map-root-user --time --monotonic 1000 --fork {ours}")
            }),
            Some([0.45, 0.45, 0.45, 0.45, 0.45, 0.6]),
        ),
        (
            "profiled, `exact` on the system's clock",
            each_pattern(|| {
                cmd!(shell, "unshare --map-root-user --mount sh -c {HIDE_COUNTER} {ours}")
                    .env("PROFILED_TIMING", "exact")
            }),
            None,
        ),
    ];
    for peer in ["tracy", "hotpath", "coarse-prof", "puffin"] {
        let program = build(shell, "peers", peer, "")?;
        results.push((
            peer,
            each_pattern(|| cmd!(shell, "{program}").env("HOTPATH_METRICS_SERVER_OFF", "1")),
            None,
        ));
    }
    results.push(("AMReX TinyProfiler", amrex(shell), None));

    let floors = (0..5).map(|_| Ok(figures(cmd!(shell, "{ours}"))?["floor"]));
    let floor = median(floors.collect::<Result<_>>()?);
    println!("One region, in floors. The floor, two bare counter reads, is {floor:.1} ns.\n");
    println!(
        "| profiler | flat | 8 deep | 8 parents | 4 labels | 2 threads | 64 siblings | peak MiB |\n|---|{}",
        "--:|".repeat(7)
    );
    for (name, result, targets) in results {
        let Ok(figures) = result.inspect_err(|error| println!("| {name} | cannot run: {error} |"))
        else {
            continue;
        };
        let cell = |(at, pattern): (usize, &&str)| {
            let ratio = figures.get(*pattern)? / floor;
            Some(format!(
                "{ratio:.2}{}{}",
                if targets.is_some_and(|targets| ratio > targets[at]) { " **missed**" } else { "" },
                if name.contains("filtered") { String::new() } else { stated(&figures, pattern) }
            ))
        };
        let cells: Vec<String> =
            PATTERNS.iter().enumerate().map(|each| cell(each).unwrap_or_default()).collect();
        println!(
            "| {name} | {} | {} |",
            cells.join(" | "),
            figures.get("peak").map_or_default(|peak| format!("{peak:.0}"))
        );
    }
    Ok(())
}

/// Rows for a probe's figures, in floors.
fn in_floors(probe: Cmd, prefix: &str, target: impl Fn(&str) -> Option<f64>) -> Result<()> {
    let mut figures = figures(probe)?;
    let floor = figures.remove("floor").unwrap_or(f64::NAN);
    let mut measured: Vec<(&String, &f64)> =
        figures.iter().filter(|(name, _)| !name.ends_with(", stated")).collect();
    measured.sort_by(|a, b| a.1.total_cmp(b.1));
    for (name, ns) in measured {
        row(&format!("{prefix}{name}{}", stated(&figures, name)), ns / floor, FLOOR, target(name));
    }
    Ok(())
}

pub fn forms(shell: &Shell) -> Result<()> {
    let (forms, allocator) =
        (build(shell, "probes", "forms", "")?, build(shell, "probes", "allocator", "")?);
    let shared = build(shell, "shared", "libshared.so", "")?;
    heading();
    let targets = HashMap::from([("rayon worker", 0.45), ("comm::op", 2.0)]);
    in_floors(cmd!(shell, "{forms} regions"), "", |name| targets.get(name).copied())?;
    in_floors(cmd!(shell, "{forms} shared {shared}"), "", |_| None)?;
    let traced = cmd!(shell, "{forms} leaf")
        .env("PROFILED_OUTPUT", "leaf.trace.json")
        .env("PROFILED_TIMING", "exact");
    in_floors(traced, "timeline: a logged ", |_| Some(1.5))?;
    in_floors(cmd!(shell, "{allocator}"), "counting an ", |_| Some(0.3))?;
    row(
        "AMReX's self-test pattern",
        1e3 / figures(cmd!(shell, "{forms} self-test"))?["self-test"],
        " M calls/s",
        None,
    );
    for (paths, shown) in [("10", "10"), ("1000", "1,000"), ("100000", "100,000")] {
        let figures = figures(cmd!(shell, "{forms} control {paths}"))?;
        for (name, what) in [
            ("step", "`step()`"),
            ("phase", "a phase boundary"),
            ("idle step", "`step()` after ten of them have run"),
            ("idle phase", "a phase boundary after ten of them have run"),
            ("reset", "`reset()`"),
            ("snapshot", "`snapshot()`"),
        ] {
            let target = match (paths, name) {
                ("1000", "step" | "phase") => Some(10.0),
                ("100000", "idle step" | "idle phase") => Some(50.0),
                _ => None,
            };
            row(
                &format!("{shown} paths: {what}{}", stated(&figures, name)),
                figures[name] / 1e3,
                " µs",
                target,
            );
        }
    }
    let memory = figures(cmd!(shell, "{forms} memory"))?;
    row("memory after 10⁹ calls, less that after 10⁶", memory["growth"], " MiB", Some(0.0));
    row("memory for 1,000 hot paths on a thread", memory["1,000 paths"], " MiB", Some(1.0));
    Ok(())
}

pub fn jobs(shell: &Shell) -> Result<()> {
    let probe = build(shell, "probes", "jobs", "")?;
    heading();
    in_floors(cmd!(shell, "{probe}"), "", |name| (name == "a job").then_some(2.0))?;
    let ratios = figures(cmd!(shell, "{probe} loop"))?;
    for threads in ["one thread", "all cores"] {
        row(
            &format!("a vectorised loop over 65,536 floats, {threads}"),
            ratios[threads],
            "×",
            Some(1.02),
        );
    }
    Ok(())
}

pub fn accuracy(shell: &Shell) -> Result<()> {
    let probe = build(shell, "probes", "accuracy", "")?;
    let cases = [
        ("regions of 100 µs", &["long"][..], "%", Some(2.0)),
        ("shares of hot functions of 80 and 160 ns", &["shares"], " points", Some(5.0)),
        ("rare 30 ms calls in a hot function", &["rare"], "%", None),
        (
            "140 ns calls in a loop paced at 1, 2 or 4 ms",
            &["sleep 1", "sleep 2", "sleep 4", "spin 1", "spin 2", "spin 4"],
            "%",
            Some(20.0),
        ),
    ];
    heading();
    for (what, variants, unit, target) in cases {
        for (pinned, launcher) in [("", &[][..]), (", pinned", &["taskset", "--cpu-list", "0"])] {
            let (mut worst, mut worst_of_stated) = (0.0_f64, 0.0_f64);
            for variant in variants.iter().map(|variant| variant.split(' ')) {
                let figures = figures(cmd!(shell, "env {launcher...} {probe} {variant...}"))?;
                worst = worst.max(figures["error"]);
                worst_of_stated = worst_of_stated.max(
                    figures
                        .get("stated")
                        .filter(|&&stated| stated > 0.0)
                        .map_or(0.0, |stated| figures["error"] / stated),
                );
            }
            row(&format!("{what}{pinned}"), worst, unit, target);
            if worst_of_stated > 0.0 {
                row(
                    "the same, over the error that the report states",
                    worst_of_stated,
                    "×",
                    Some(1.0),
                );
            }
        }
    }
    Ok(())
}

pub fn ranks(shell: &Shell) -> Result<()> {
    if !Need::Mpi.missing().is_empty() {
        println!("skipped: it needs {}", Need::Mpi.missing().join(", "));
        return Ok(());
    }
    heading();
    shell.set_var("MPICC", "mpicc.openmpi");
    let probe = build(shell, "probes", "mpi_calls", "mpi")?;
    let local =
        "--allow-run-as-root --mca btl self,vader --mca oob_tcp_if_include lo -n 1".split(' ');
    in_floors(cmd!(shell, "mpirun.openmpi {local...} {probe}"), "added to an MPI call: ", |_| {
        Some(3.0)
    })?;
    let probe = build(shell, "probes", "big_merge", "mpi")?;
    let merge = figures(cmd!(shell, "{probe}"))?;
    row("merging 100,000 ranks of 1,000 paths: critical path", merge["seconds"], " s", Some(1.0));
    row("the same: memory at the root", merge["peak"], " MiB", Some(1024.0));
    Ok(())
}
