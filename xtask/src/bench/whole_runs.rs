//! Times of whole programs and commands.

use super::{build, compare_runs, figures, heading, median, row, seconds};
use crate::needs::{self, Need};
use crate::{command, root};
use anyhow::{Context, Result};
use std::time::UNIX_EPOCH;
use xshell::{Shell, cmd};

pub fn program(shell: &Shell) -> Result<()> {
    let builds = [build(shell, "amr", "amr", "")?, build(shell, "amr", "amr", "profile")?];
    heading();
    for (what, threads) in [("one thread", "1"), ("all cores", "0")] {
        let run = |program| {
            move || {
                cmd!(shell, "{program} --steps 60")
                    .env("RAYON_NUM_THREADS", threads)
                    .env("PROFILED_REPORT", "auto")
            }
        };
        let [off, on] = compare_runs(31, builds.each_ref().map(run))?;
        row(&format!("the AMR example, on against off, {what}"), on / off, "×", Some(1.02));
    }
    let builds = [build(shell, "cases", "cases", "")?, build(shell, "cases", "cases", "profile")?];
    let [off, on] = compare_runs(
        301,
        builds
            .each_ref()
            .map(|program| move || cmd!(shell, "{program} labels").env("PROFILED_REPORT", "auto")),
    )?;
    row("added to a short program: start-up and report", 1e3 * (on - off), " ms", Some(2.0));
    Ok(())
}

pub fn reports(shell: &Shell) -> Result<()> {
    let (forms, profiled) = (build(shell, "probes", "forms", "")?, command()?);
    let endings = ["txt", "json", "csv", "html", "folded", "hatchet.json", "trace.json"];
    heading();
    for ending in endings {
        let run =
            cmd!(shell, "{forms} paths 100000").env("PROFILED_OUTPUT", format!("exit.{ending}"));
        let ended = figures(run)?["ended"];
        row(
            &format!("100,000 paths, at exit: `.{ending}`"),
            UNIX_EPOCH.elapsed()?.as_secs_f64() - ended,
            " s",
            Some(1.0),
        );
    }
    // A thread has a limit on its paths, so the larger profile is made from the smaller.
    let mut profile: serde_json::Value = serde_json::from_str(&shell.read_file("exit.json")?)?;
    let paths = profile["paths"].as_array_mut().context("no paths")?;
    for at in paths.len()..10 * paths.len() {
        let (mut copy, first) = (paths[at % 100_000].clone(), at - at % 100_000);
        match copy["key"]["parent"].as_u64() {
            Some(parent) => copy["key"]["parent"] = (parent + first as u64).into(),
            None => copy["key"]["labels"][0]["name"] = format!("block{first}").into(),
        }
        paths.push(copy);
    }
    shell.write_file("large.json", profile.to_string())?;
    drop(profile);
    let reports =
        endings[..6].iter().map(|ending| format!("report RUN.json --output out.{ending}"));
    let views = [
        "report RUN.json --view flat,labels,sites",
        "diff RUN.json RUN.json",
        "prune RUN.json --dry-run",
    ]
    .map(String::from);
    for arguments in reports.chain(views) {
        let time = |run| {
            let arguments: Vec<String> =
                arguments.split(' ').map(|word| word.replace("RUN", run)).collect();
            seconds(cmd!(shell, "{profiled} {arguments...}").ignore_status())
        };
        let typical = |run| (0..3).map(|_| time(run)).collect::<Result<_>>().map(median);
        let small = typical("exit")?;
        row(
            &format!(
                "100,000 paths: `{arguments}`; ten times the paths take {:.1}×",
                typical("large")? / small
            ),
            small,
            " s",
            Some(1.0),
        );
    }
    page(shell)
}

fn page(shell: &Shell) -> Result<()> {
    let (forms, profiled, python) =
        (build(shell, "probes", "forms", "")?, command()?, needs::python());
    let files: Vec<String> = (0..64).map(|rank| format!("job.rank{rank}.json")).collect();
    for rank in 0..64 {
        let place =
            [("PMI_RANK", &*rank.to_string()), ("PMI_SIZE", "64"), ("PROFILED_OUTPUT", "job.json")];
        seconds(cmd!(shell, "{forms} paths 10000").envs(place))?;
    }
    row(
        "`merge` of 64 ranks × 10,000 paths",
        seconds(cmd!(shell, "{profiled} merge {files...} --output job.html"))?,
        " s",
        None,
    );
    if [Need::Python, Need::Browser].iter().all(|need| need.missing().is_empty()) {
        let script = root().join("xtask/bench/page.py");
        let times = figures(cmd!(shell, "{python} {script} job.html"))?;
        row("its page: opening", times["open"], " s", Some(1.0));
        row(
            "its page: the slowest of expand, sort, search and zoom",
            times["action"],
            " s",
            Some(1.0),
        );
    }
    Ok(())
}

pub fn devices(shell: &Shell) -> Result<()> {
    heading();
    if Need::OpenCl.missing().is_empty() {
        let cases = build(shell, "opencl-cases", "opencl-cases", "profile")?;
        for (mode, column) in [("sync", "total_s"), ("events", "device_s")] {
            let by_events: f64 = cmd!(shell, "{cases}")
                .env("PROFILED_DEVICE", mode)
                .env("PROFILED_OUTPUT", "cl.csv")
                .read()?
                .parse()?;
            let mut csv = csv::Reader::from_path(shell.current_dir().join("cl.csv"))?;
            let mut rows = csv.deserialize::<std::collections::HashMap<String, String>>().flatten();
            let ours: f64 =
                rows.find(|row| row["name"] == "launch").context("no row")?[column].parse()?;
            row(
                &format!("OpenCL, `{mode}`: off from the kernels' own events"),
                100.0 * (ours / by_events - 1.0).abs(),
                "%",
                Some(5.0),
            );
        }
    }
    Ok(())
}
