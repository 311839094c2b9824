//! A comparison, as text or Markdown.

use super::names::{Names, printable};
use super::table::Column::{self, Left, Right};
use super::table::{Style, Table};
use super::units::{count, duration, plural};
use crate::profile::diff::{Change, Diff, FunctionChange, Pair};

pub struct Options {
    /// How many paths to list.
    pub top: usize,
    /// The slow-down, as a fraction, above which the comparison fails.
    pub limit: Option<f64>,
    pub markdown: bool,
    pub colour: bool,
}

/// The headings of a table, and its rows. The last cell of each is a remark.
type Section = ([Column<'static>; 7], Vec<[String; 7]>);

const PATHS: [Column; 7] = [
    Left("path"),
    Right("old self"),
    Right("new self"),
    Right("change"),
    Right(""),
    Right("calls"),
    Left(""),
];
const FUNCTIONS: [Column; 7] = [
    Left("function"),
    Right("old cpu"),
    Right("new cpu"),
    Right("change"),
    Right(""),
    Left("file"),
    Left(""),
];

pub fn render(diff: &Diff, options: &Options) -> String {
    let fails = |change: &Change| options.limit.is_some_and(|limit| diff.path_fails(change, limit));
    let differs = |change: &&Change| change.own.change() != 0.0 || change.calls.change() != 0.0;
    let changed: Vec<&Change> = diff.changes.iter().filter(differs).collect();
    // Beyond the largest changes, those that a reader would not want to miss.
    let is_notable = |change: &Change| change.ran != [true; 2] || change.calls.is_real();
    let (largest, rest) = changed.split_at(options.top.min(changed.len()));
    let notable =
        rest.iter().filter(|change| is_notable(change) && !fails(change)).take(options.top);
    let shown = largest.iter().chain(rest.iter().filter(|change| fails(change))).chain(notable);

    let names = Names::new(&diff.union);
    let rows: Vec<[String; 7]> =
        shown.map(|change| cells(diff, &names, change, fails(change))).collect();
    let [old, new] = diff.wall.0.map(|side| duration(side.mean()));
    let runs =
        format!("{} against {}", plural(diff.runs[1], "new run"), plural(diff.runs[0], "old run"));
    let chance =
        if diff.wall.is_real() || diff.wall.change() == 0.0 { "" } else { ", within noise" };
    let heading = format!("elapsed {old} → {new} ({}{chance}) · {runs}", relative(&diff.wall));

    let mut notes = Vec::new();
    if rows.len() < changed.len() {
        notes.push(format!(
            "and {} with smaller changes",
            plural(changed.len() - rows.len(), "path")
        ));
    }
    if diff.is_partly_sampled {
        notes.push("only some of the runs have samples, so functions are not compared".to_owned());
    }
    if diff.runs == [1, 1] && !rows.is_empty() {
        notes
            .push("with one run a side, noise cannot be told from change; give several".to_owned());
    }
    if let Some(limit) = options.limit {
        let (paths, percent) = (
            diff.changes.iter().filter(|change| fails(change)).count(),
            (1e6 * limit).round() / 1e4,
        );
        notes.push(match (diff.run_fails(limit), paths) {
            (false, 0) => format!("passed: nothing of note is over {percent}% slower"),
            (true, 0) => format!("FAILED: the run is over {percent}% slower"),
            (_, paths) => format!("FAILED: over {percent}% slower in {}", plural(paths, "path")),
        });
    }
    let functions = diff.functions.iter().filter(|change| change.cpu.change() != 0.0);
    let functions: Vec<[String; 7]> = functions.take(options.top).map(function_cells).collect();
    let mut sections = vec![(PATHS, rows)];
    sections.extend((!functions.is_empty()).then_some((FUNCTIONS, functions)));
    if options.markdown {
        markdown(&heading, &sections, &notes)
    } else {
        text(&heading, &sections, &notes, options.colour)
    }
}

fn relative(pair: &Pair) -> String {
    let old = pair.0[0].mean();
    if old > 0.0 { format!("{:+.1}%", 100.0 * pair.change() / old) } else { String::new() }
}

fn cells(diff: &Diff, names: &Names, change: &Change, fails: bool) -> [String; 7] {
    let path = names.path(&diff.union.paths, change.path);
    let name = match path.len() {
        ..=2 => path.join(" > "),
        length => format!("… > {}", path[length - 2..].join(" > ")),
    };
    let [calls_before, calls_after] = change.calls.0.map(|side| count(side.mean()));
    let calls = if change.calls.change() == 0.0 {
        String::new()
    } else {
        format!("{calls_before} → {calls_after}")
    };
    let [old, new, by, percent] = figures(&change.own, change.ran);
    let remark = match change.ran {
        [false, _] => "new",
        [_, false] => "vanished",
        _ if fails => "FAILS",
        _ if change.own.is_real() => "",
        _ => "noise",
    };
    [name, old, new, by, percent, calls, remark.to_owned()]
}

fn function_cells(change: &FunctionChange) -> [String; 7] {
    let [old, new, by, percent] = figures(&change.cpu, change.ran);
    let remark = match change.ran {
        // A function that has no sample may have run all the same.
        _ if !change.cpu.is_real() => "noise",
        [false, _] => "new",
        [_, false] => "vanished",
        _ => "",
    };
    [change.name.clone(), old, new, by, percent, change.file.clone(), remark.to_owned()]
}

/// Old, new, and the change as a time and as a percentage.
fn figures(times: &Pair, ran: [bool; 2]) -> [String; 4] {
    let [old, new] =
        [0, 1].map(|side| if ran[side] { duration(times.0[side].mean()) } else { String::new() });
    let sign = if times.change() < 0.0 { '-' } else { '+' };
    let percent = if ran == [true; 2] { relative(times) } else { String::new() };
    [old, new, format!("{sign}{}", duration(times.change().abs())), percent]
}

fn text(heading: &str, sections: &[Section], notes: &[String], colour: bool) -> String {
    let mut text = Style::Heading.paint(heading, colour) + "\n";
    for (columns, rows) in sections {
        let mut table = Table::new(columns);
        for row in rows {
            let style = match row[6].as_str() {
                "FAILS" => Style::Warning,
                "noise" => Style::Faint,
                _ => Style::Plain,
            };
            table.styled_row(style, "", row);
        }
        text += "\n";
        text += &if rows.is_empty() {
            "no path has changed\n".to_owned()
        } else {
            table.render(colour)
        };
    }
    let notes: String = notes.iter().map(|note| format!("\n{note}")).collect();
    format!("{text}{notes}{}", if notes.is_empty() { "" } else { "\n" })
}

/// Entities stay text in every renderer, and in a table.
fn as_markdown(name: &str) -> String {
    let escape = |letter: char| match letter.is_ascii_punctuation()
        && !matches!(letter, ':' | '=' | ',' | '-')
    {
        true => format!("&#{};", u32::from(letter)),
        false => letter.to_string(),
    };
    printable(name).chars().map(escape).collect()
}

fn markdown(heading: &str, sections: &[Section], notes: &[String]) -> String {
    let mut text = format!("**{heading}**\n");
    for (columns, rows) in sections {
        let [name, old, new, _, _, detail, _] = columns.map(Column::heading);
        text += &format!(
            "\n| {name} | {old} | {new} | change | % | {detail} | |\n|---|--:|--:|--:|--:|--:|---|\n"
        );
        for [name, figures @ .., detail, remark] in rows {
            let detail = if *columns == FUNCTIONS { as_markdown(detail) } else { detail.clone() };
            text += &format!(
                "| {} | {} | {detail} | {remark} |\n",
                as_markdown(name),
                figures.join(" | ")
            );
        }
    }
    notes.iter().fold(text, |text, note| format!("{text}\n{note}\n"))
}
