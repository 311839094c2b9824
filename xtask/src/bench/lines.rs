//! Samples: their cost and their accuracy, beside `perf`.

use super::{build, heading, median, row, seconds};
use crate::timing::processor_seconds;
use crate::{command, real_code};
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::path::Path;
use xshell::{Cmd, Shell, cmd};

type Record = HashMap<String, String>;
/// By the file's name and the line, as parts of all that has a line of aeon-tk's.
type Shares = HashMap<String, f64>;

pub fn lines(shell: &Shell) -> Result<()> {
    let (amr, wave) =
        (build(shell, "amr", "amr", "profile,lines")?, real_code::sampled_wave(&command()?)?);
    let sampled = build(shell, "sampled", "sampled", "profile")?;
    shell.set_var("PROFILED_REPORT", "auto");
    heading();
    let (with_samples, target) = ("processor time with samples and their naming", Some(1.02));
    let auto = |program| cmd!(shell, "{program}").env("PROFILED_SAMPLES", "auto");
    row(
        &format!("the AMR example: {with_samples}"),
        cost(shell, &amr, 5, || auto(&amr))?,
        "×",
        target,
    );
    row(&format!("aeon-tk: {with_samples}"), cost(shell, &wave, 9, || auto(&wave))?, "×", target);
    for options in [&[][..], &["--call-graph", "dwarf,64000"]] {
        let perf = || {
            cmd!(shell, "perf record -F 997 {options...} -o stacks.data {wave}")
                .env("PROFILED_SAMPLES", "off")
        };
        row(
            &format!("… under `perf record` {}", options.join(" ")),
            cost(shell, &wave, 1, perf)?,
            "×",
            None,
        );
    }
    known_shares(shell, &sampled)?;
    beside_perf(shell, &wave)
}

/// Against the same program with samples off.
fn cost<'a>(
    shell: &Shell,
    program: &Path,
    rounds: usize,
    sampled: impl Fn() -> Cmd<'a>,
) -> Result<f64> {
    let off = || cmd!(shell, "{program}").env("PROFILED_SAMPLES", "off");
    let ratios = (0..rounds).map(|_| Ok(processor_seconds(sampled())? / processor_seconds(off())?));
    Ok(median(ratios.collect::<Result<_>>()?))
}

fn records(shell: &Shell, file: &str) -> Result<Vec<Record>> {
    let reader = csv::Reader::from_path(shell.current_dir().join(file))?;
    Ok(reader.into_deserialize().collect::<Result<_, _>>()?)
}

fn cpu_s<'a>(spots: impl Iterator<Item = &'a Record>) -> f64 {
    spots.filter_map(|spot| spot["cpu_s"].parse::<f64>().ok()).sum()
}

fn known_shares(shell: &Shell, program: &Path) -> Result<()> {
    let loops = [
        ("a loop of 50 ms", "50000 free"),
        ("a loop of 0.7 ms", "700 free"),
        ("a loop paced at 1 ms", "1000 paced"),
        ("a loop paced at 4 ms", "4000 paced"),
    ];
    for (what, arguments) in loops {
        let worst_error = |_| {
            let arguments = arguments.split(' ');
            seconds(
                cmd!(shell, "{program} shares 4000 {arguments...}")
                    .env("PROFILED_OUTPUT", "shares.csv,shares.lines.csv"),
            )?;
            let (rows, spots) =
                (records(shell, "shares.csv")?, records(shell, "shares.lines.csv")?);
            let error = |(level, share): (u32, f64)| {
                let row = rows.iter().find(|row| row["name"] == format!("advance[level={level}]"));
                let [inlined, called] = ["inlined", "Grid::called"].map(|function| {
                    cpu_s(spots.iter().filter(|spot| {
                        row.is_some_and(|row| row["id"] == spot["id"])
                            && spot["function"] == function
                    }))
                });
                100.0 * (inlined / (inlined + called) - share).abs()
            };
            Ok((0..).zip([0.2, 0.5, 0.8]).map(error).fold(0.0, f64::max))
        };
        let errors = (0..3).map(worst_error).collect::<Result<Vec<f64>>>()?;
        let worst = errors.iter().copied().fold(0.0, f64::max);
        row(
            &format!(
                "known shares in 4 s of {what}: the worst of 3 levels (in 3 runs, {worst:.1} at most)"
            ),
            median(errors),
            " points",
            Some(3.0),
        );
    }
    Ok(())
}

fn as_shares(times: impl Iterator<Item = (String, f64)>) -> Shares {
    let mut sums = Shares::new();
    times.for_each(|(place, time)| *sums.entry(place).or_default() += time);
    let whole: f64 = sums.values().sum();
    sums.into_iter().map(|(place, sum)| (place, sum / whole)).collect()
}

/// `perf` gives the addresses, and binutils their lines, so nothing of ours has a part in it.
fn shares_by_perf(shell: &Shell, program: &Path) -> Result<Shares> {
    let samples =
        cmd!(shell, "perf script -i flat.data -F ip,dso --show-mmap-events").quiet().read()?;
    let (name, hex) = (program.to_string_lossy(), |text: &str| {
        u64::from_str_radix(text.trim_start_matches("0x"), 16).ok()
    });
    let own = || samples.lines().filter(|line| line.contains(&*name));
    let start = own().find_map(|line| line.split_once("[0x")).context("perf saw no mapping")?.1;
    let (start, offset) =
        (start.split('(').next().and_then(hex), start.split(' ').nth(2).and_then(hex));
    let headers = cmd!(shell, "readelf --program-headers --wide {program}").quiet().read()?;
    let code: Vec<&str> = headers
        .lines()
        .find(|line| line.contains(" R E "))
        .context("no code")?
        .split_whitespace()
        .collect();
    let bias = (|| Some(start? - offset? + hex(code[1])? - hex(code[2])?))()
        .context("perf's mapping is unclear")?;
    let addresses = own()
        .filter_map(|line| Some(format!("{:#x}\n", hex(line.split_whitespace().next()?)? - bias)));
    let frames = cmd!(shell, "addr2line --addresses --inlines --exe {program}")
        .stdin(addresses.collect::<String>())
        .quiet()
        .read()?;
    let innermost_own = |frames: &str| {
        let frame = frames.lines().find(|frame| {
            frame.contains("/real/aeon-tk/") && !frame.contains(":?") && !frame.ends_with(":0")
        })?;
        Some((frame.rsplit('/').next()?.split(' ').next()?.to_owned(), 1.0))
    };
    Ok(as_shares(frames.split("\n0x").filter_map(innermost_own)))
}

fn beside_perf(shell: &Shell, wave: &Path) -> Result<()> {
    // Both sample the same run.
    seconds(
        cmd!(shell, "perf record -F 997 -e cpu-clock:u -o flat.data {wave}")
            .env("PROFILED_OUTPUT", "wave.json,wave.lines.csv"),
    )?;
    let spots = records(shell, "wave.lines.csv")?;
    let is_own = |spot: &&Record| !spot["file"].is_empty();
    let has_line = |spot: &&Record| !spot["line"].is_empty();
    let without_line = 1.0
        - cpu_s(spots.iter().filter(is_own).filter(has_line)) / cpu_s(spots.iter().filter(is_own));
    row("aeon-tk: time in its own code with no line", 100.0 * without_line, "%", Some(10.0));
    row(
        "… in code that none of its own has called",
        100.0 - 100.0 * cpu_s(spots.iter().filter(is_own)) / cpu_s(spots.iter()),
        "%",
        None,
    );

    let place = |spot: &Record| {
        format!("{}:{}", spot["file"].rsplit('/').next().unwrap_or_default(), spot["line"])
    };
    let ours = as_shares(
        spots.iter().filter(has_line).map(|spot| (place(spot), cpu_s([spot].into_iter()))),
    );
    let theirs = shares_by_perf(shell, wave)?;
    let mut top: Vec<(&String, &f64)> = theirs.iter().collect();
    top.sort_by(|a, b| b.1.total_cmp(a.1));
    ensure!(top.len() >= 10, "perf found only {} lines", top.len());
    let differences =
        top[..10].iter().map(|&(place, share)| (ours.get(place).unwrap_or(&0.0) - share).abs());
    row(
        "… the most that one of `perf`'s top ten lines differs by",
        100.0 * differences.fold(0.0, f64::max),
        " points",
        Some(3.0),
    );

    let naming_s = median((0..3).map(|_| time_after_main(shell, wave)).collect::<Result<_>>()?);
    row("… naming the lines and writing the report", naming_s, " s", Some(0.5));
    let by_perf_s = seconds(cmd!(shell, "perf report -i flat.data --stdio --sort srcline"))?;
    row(
        &format!("… as a part of `perf report --sort srcline` ({by_perf_s:.1} s)"),
        naming_s / by_perf_s,
        "×",
        Some(0.1),
    );
    // `perf`'s file with stacks is left from the runs for the cost.
    let size = |file| {
        Ok::<_, std::io::Error>(shell.current_dir().join(file).metadata()?.len() as f64 / 1e6)
    };
    let (ours, theirs) = (size("wave.json")?, size("stacks.data")?);
    row(
        &format!(
            "… the profile ({ours:.2} MB), as a part of `perf`'s with stacks ({theirs:.0} MB)"
        ),
        100.0 * ours / theirs,
        "%",
        Some(1.0),
    );
    Ok(shell.remove_path("stacks.data")?)
}

/// The profile's own length ends before the samples are named.
fn time_after_main(shell: &Shell, program: &Path) -> Result<f64> {
    let whole_s = seconds(cmd!(shell, "{program}").env("PROFILED_OUTPUT", "timed.json"))?;
    let profile: serde_json::Value = serde_json::from_str(&shell.read_file("timed.json")?)?;
    Ok(whole_s - profile["ranks"][0]["wall_ns"].as_f64().context("no length")? / 1e9)
}
