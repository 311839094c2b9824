//! Runs another revision's benchmark and this tree's in turn, and prints their tables as one.

use super::median;
use crate::{scratch, shell};
use anyhow::Result;
use std::collections::HashMap;
use xshell::cmd;

/// The cells of each row in the tables that a part prints.
fn rows(output: &str) -> impl Iterator<Item = Vec<&str>> {
    let lines = output.lines().filter_map(|line| line.strip_circumfix('|', '|'));
    lines.map(|line| line.split('|').map(str::trim).collect())
}

/// A row's name without the measured figures in it, and which row of that name it is.
type RowName = (String, usize);

fn named(output: &str) -> impl Iterator<Item = (RowName, Vec<&str>)> {
    let mut seen = HashMap::new();
    rows(output).map(move |cells| {
        let is_figure = |word: &&str| {
            word.starts_with(|letter: char| letter.is_ascii_digit()) && word.contains('.')
        };
        let name =
            cells[0].split(' ').filter(|word| !is_figure(word)).collect::<Vec<_>>().join(" ");
        let number = *seen.entry(name.clone()).and_modify(|number| *number += 1).or_insert(0);
        ((name, number), cells)
    })
}

/// The number with which a cell begins, and the rest of it.
fn figure(cell: &str) -> Option<(f64, &str)> {
    let (number, unit) =
        cell.split_at(cell.find(|letter| !"-.0123456789".contains(letter)).unwrap_or(cell.len()));
    Some((number.parse().ok()?, unit))
}

/// A cell's median over the rounds.
fn typical(rounds: &[String], row: &RowName, column: usize) -> Option<f64> {
    let cell =
        |output| Some(figure(named(output).find(|(name, _)| name == row)?.1.get(column)?)?.0);
    let figures: Vec<f64> = rounds.iter().map(String::as_str).filter_map(cell).collect();
    (!figures.is_empty()).then(|| median(figures))
}

fn side_by_side(before: &[String], after: &[String]) -> String {
    let line = |(row, cells): (RowName, Vec<&str>)| {
        let is_heading = ["what", "profiler"].contains(&cells[0]);
        let compared = |(column, cell): (usize, &&str)| {
            // The name and the target are the same on both sides.
            let is_measured = !is_heading && column > 0 && (cells.len() != 3 || column == 1);
            match (typical(before, &row, column), typical(after, &row, column), figure(cell)) {
                (Some(before), Some(after), Some((_, unit))) if is_measured => {
                    format!("{before} → {after}{unit}")
                }
                _ => cell.to_string(),
            }
        };
        format!("| {} |\n", cells.iter().enumerate().map(compared).collect::<Vec<_>>().join(" | "))
    };
    after.last().into_iter().flat_map(|output| named(output)).map(line).collect()
}

pub fn run(revision: &str, rounds: usize, parts: &[&str]) -> Result<()> {
    let (shell, ours) = (shell()?, std::env::current_exe()?);
    let commit = cmd!(shell, "git rev-parse --verify {revision}").read()?;
    let theirs = scratch("bench/against").join(commit);
    if !theirs.exists() {
        let (archive, directory) =
            (cmd!(shell, "git archive {revision}").output()?.stdout, shell.create_dir(&theirs)?);
        cmd!(shell, "tar --extract --directory {directory}").stdin(archive).quiet().run()?;
    }
    for part in parts {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for _ in 0..rounds {
            let there = cmd!(
                shell,
                "cargo run --quiet --manifest-path {theirs}/Cargo.toml --package xtask -- bench {part}"
            );
            before.push(there.env("CARGO_TARGET_DIR", theirs.join("target")).read()?);
            after.push(cmd!(shell, "{ours} bench {part}").read()?);
        }
        println!("\n## {part}: {revision} → this tree\n\n{}", side_by_side(&before, &after));
    }
    Ok(())
}

#[test]
fn rows_are_matched_by_name_and_show_their_medians() {
    let table = |rows: [(&str, f64); 2]| {
        rows.map(|(name, cost)| format!("| {name} | {cost} µs | 10 µs |\n")).concat()
    };
    let before =
        [3.0, 9.0, 4.0].map(|cost| table([("step, 10 paths", cost), ("build in 1.5 s", 1.0)]));
    let after = [table([("build in 2.5 s", 2.0), ("step, 10 paths", 5.0)])];
    let expected = "| build in 2.5 s | 1 → 2 µs | 10 µs |\n| step, 10 paths | 4 → 5 µs | 10 µs |\n";
    assert_eq!(side_by_side(&before, &after), expected);
}
