//! The hottest functions and source lines.

use super::page::{BRIEF, Page, SHORT};
use crate::profile::hot_code::Hot;
use crate::profile::{Lines, Spot, Tree};
use crate::report::hot_code::{error, leaves, notes, place, regions};
use crate::report::sources::Sources;
use crate::report::table::Column::{self, Left, Right};
use crate::report::table::{Style, Table, WIDTH, shorten};
use crate::report::units::{count, duration, fraction, percent};
use crate::sorting::{Sorting, combine_by_key};
use unicode_width::UnicodeWidthStr;

/// With fewer samples than this, the default report has nothing to say.
const FEWEST_SAMPLES: f64 = 20.0;
const FIRST_FEW: usize = 5;
/// The default report names each function with this part of the samples.
const LARGE: f64 = 0.1;
/// A table by label has so many functions.
const BY_LABEL: usize = 10;
const FIGURES: [Column; 3] = [Right("cpu"), Right("share"), Right("error")];

pub fn write(page: &mut Page) {
    let profile = page.profile;
    let Some(lines) = &profile.lines else {
        return page
            .empty("no samples: build with the feature `lines`, and leave PROFILED_SAMPLES on");
    };
    if lines.samples() < if page.brief { FEWEST_SAMPLES } else { 1.0 } {
        return page.empty("no samples: this part of the run took too little processor time");
    }
    let (mut sources, has_lines) =
        (Sources::new(lines), lines.spots.iter().any(|spot| spot.line > 0));
    write_heading(page, "lines", lines);
    if !page.brief || !has_lines {
        write_functions(page, lines, &profile.paths, shown(page, lines, &lines.by_function()));
    }
    if has_lines {
        (!page.brief).then(|| page.gap());
        write_lines(page, lines, &mut sources);
    }
    if !page.brief {
        write_labels(page, lines);
        for phase in profile.phases.iter().take(page.limit()) {
            if let Some(lines) = phase.lines.as_ref().filter(|lines| !lines.spots.is_empty()) {
                write_heading(page, &format!("phase {}", phase.name), lines);
                write_functions(page, lines, &phase.paths, BRIEF);
            }
        }
    }
    let mut notes = notes(lines);
    notes.extend(sources.note());
    if !page.brief && lines.spots.iter().any(|spot| spot.inferred) {
        notes.push(
            "? is the time of a pool's threads that had no region open, under the likely caller"
                .into(),
        );
    }
    notes.iter().for_each(|note| page.line(Style::Faint, note));
}

fn write_heading(page: &mut Page, title: &str, lines: &Lines) {
    let (time, samples) = (duration(lines.cpu_ns()), count(lines.samples()));
    let over = if page.profile.ranks.len() > 1 { ", over all ranks" } else { "" };
    page.gap();
    page.line(
        Style::Heading,
        &format!("{title}: {time} of processor time in {samples} samples{over}"),
    );
}

/// How many of them to list.
fn shown(page: &Page, lines: &Lines, all: &[Hot]) -> usize {
    let least_ns = page.options.threshold.unwrap_or(0.005) * lines.cpu_ns();
    let most = match page.options.threshold {
        _ if page.brief => FIRST_FEW,
        None => SHORT,
        Some(_) => page.limit(),
    };
    all.iter().take(most).take_while(|hot| hot.cpu_ns >= least_ns).count().max(FIRST_FEW)
}

fn figures(hot: &Hot, whole_ns: f64) -> [String; 3] {
    [duration(hot.cpu_ns), percent(fraction(hot.cpu_ns, whole_ns)), error(hot, whole_ns)]
}

fn add_the_rest(table: &mut Table, rest: &[Hot], whole_ns: f64) {
    let ns: f64 = rest.iter().map(|hot| hot.cpu_ns).sum();
    if !rest.is_empty() {
        let name = format!("{} more", count(rest.len() as f64));
        table.styled_row(Style::Faint, "", &[name, duration(ns), percent(fraction(ns, whole_ns))]);
    }
}

fn write_functions(page: &mut Page, lines: &Lines, tree: &Tree, most: usize) {
    let (all, whole_ns) = (lines.by_function(), lines.cpu_ns());
    let (shown, rest) = all.split_at(most.min(all.len()));
    let mut table =
        Table::new(&[&[Left("function")], &FIGURES[..], &[Left("file"), Left("region")]].concat());
    for hot in shown {
        let (function, [cpu, share, error]) =
            (&lines.functions[hot.function], figures(hot, whole_ns));
        // Without lines, this is the one place to say what it called.
        let name = match leaves(hot, lines) {
            leaves if function.file.is_empty() && !leaves.is_empty() => {
                format!("{} → {}", function.shown(), first_that_fit(&leaves, 22))
            }
            _ => function.shown().to_owned(),
        };
        let (file, regions) = (
            shorten(&place(function, 0), 14),
            first_that_fit(&regions(hot, &page.names, tree), 30),
        );
        table.row(&[name, cpu, share, error, file, regions]);
    }
    add_the_rest(&mut table, rest, whole_ns);
    page.table(&table);
}

/// Cuts a list short between its items.
fn first_that_fit(list: &str, width: usize) -> String {
    let ends = list.match_indices("%, ").map(|(at, _)| at + 1).chain([list.len()]);
    let fitting =
        ends.enumerate().take_while(|&(item, end)| item == 0 || list[..end].width() <= width);
    shorten(&list[..fitting.last().map_or(0, |(_, end)| end)], width)
}

fn write_lines<'a>(page: &mut Page, lines: &'a Lines, sources: &mut Sources<'a>) {
    let (all, whole_ns) = (lines.by_line(), lines.cpu_ns());
    let (shown, rest) = all.split_at(shown(page, lines, &all).min(all.len()));
    let mut table =
        Table::new(&[&[Left("line")], &FIGURES[..], &[Left("function"), Left("region")]].concat());
    for hot in shown {
        let (function, [cpu, share, error]) =
            (&lines.functions[hot.function], figures(hot, whole_ns));
        let regions = first_that_fit(&regions(hot, &page.names, &page.profile.paths), 26);
        let place =
            if function.file.is_empty() { "(no line)".into() } else { place(function, hot.line) };
        table.row(&[place, cpu, share, error, shorten(function.shown(), 26), regions]);
        let leaves = first_that_fit(&leaves(hot, lines), 40);
        let leaves = if leaves.is_empty() { leaves } else { format!("  → {leaves}") };
        let text = sources.line(function, hot.line).unwrap_or_default().trim();
        table.note(&(shorten(text, WIDTH - 4 - leaves.width()) + &leaves));
    }
    add_the_rest(&mut table, rest, whole_ns);
    page.table(&table);
    let is_brief = page.brief;
    let is_missed = |hot: &Hot| {
        hot.cpu_ns > LARGE * whole_ns && shown.iter().all(|line| line.function != hot.function)
    };
    for hot in lines.by_function().into_iter().filter(|hot| is_brief && is_missed(hot)) {
        let (name, share) = (lines.functions[hot.function].shown(), percent(hot.cpu_ns / whole_ns));
        page.line(
            Style::Plain,
            &format!("{} takes {share}, spread over many lines", shorten(name, 60)),
        );
    }
}

/// For each label, the share of each of its values' time that the hottest functions take.
fn write_labels(page: &mut Page, lines: &Lines) {
    let tree = &page.profile.paths;
    let mut labels: Vec<&str> =
        tree.iter().flat_map(|row| &row.key.labels).map(|label| label.name.as_str()).collect();
    combine_by_key(&mut labels, |&label| label, |_, _| {});
    let functions = lines.by_function();
    for label in labels.into_iter().take(BRIEF) {
        let mut of_rows: Vec<Option<&str>> = Vec::with_capacity(tree.len());
        for key in tree.iter().map(|row| &row.key) {
            let own = key.labels.iter().find(|own| own.name == label).map(|own| own.value.as_str());
            of_rows.push(own.or_else(|| of_rows[key.parent?]));
        }
        let value = |spot: &Spot| of_rows[spot.path?];
        let whole = Hot {
            function: 0,
            line: 0,
            cpu_ns: 0.0,
            error_ns: 0.0,
            spots: lines.spots.iter().collect(),
        };
        let mut values = whole.parts(value);
        values.truncate(BRIEF);
        values.order_by_key(|&(value, _)| (value.parse::<i128>().ok(), value));

        let headings: Vec<String> =
            values.iter().map(|(value, _)| shorten(&format!("{label}={value}"), 12)).collect();
        let columns =
            [Left("function")].into_iter().chain(headings.iter().map(|heading| Right(heading)));
        let mut table = Table::new(&columns.collect::<Vec<_>>());
        let mut rows: Vec<(&Hot, Vec<f64>)> = Vec::new();
        for hot in &functions {
            let parts = hot.parts(value);
            let ns = |wanted| {
                parts.iter().find(|&&(value, _)| value == wanted).map_or(0.0, |&(_, ns)| ns)
            };
            rows.extend(
                (!parts.is_empty())
                    .then(|| (hot, values.iter().map(|&(value, _)| ns(value)).collect())),
            );
        }
        rows.largest_first(|(_, times)| times.iter().sum());
        for (hot, times) in rows.iter().take(BY_LABEL) {
            let shares = times
                .iter()
                .zip(&values)
                .map(|(&ns, &(_, whole_ns))| percent(fraction(ns, whole_ns)));
            table.row(
                &[lines.functions[hot.function].shown().to_owned()]
                    .into_iter()
                    .chain(shares)
                    .collect::<Vec<_>>(),
            );
        }
        let times =
            ["cpu".to_owned()].into_iter().chain(values.iter().map(|&(_, ns)| duration(ns)));
        table.styled_row(Style::Faint, "", &times.collect::<Vec<_>>());
        if !values.is_empty() {
            page.gap();
            page.table(&table);
        }
    }
}
