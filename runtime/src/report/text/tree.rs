//! The call tree, in elapsed time.

use super::page::{Page, time};
use crate::profile::flat::self_is_estimated;
use crate::profile::{Kind, Measure, RowId, Stats};
use crate::report::table::{Column, Style, Table};
use crate::report::units::{amount, bar, count, cpu, duration, fraction, percent, rates};
use crate::sorting::Sorting;

/// The default report shows at most this many rows, the longest.
const SCREEN: usize = 48;
/// Deeper rows show their depth as a number.
const GUIDE_LEVELS: usize = 8;

/// Those that have a column in the tree, with its heading.
fn measures() -> impl Iterator<Item = (Measure, &'static str)> {
    Measure::ALL.into_iter().filter_map(|measure| Some((measure, measure.heading()?)))
}

fn columns() -> Vec<Column<'static>> {
    let mut columns = vec![Column::Left("region")];
    columns.extend(["calls", "total", "self", "cpu"].map(Column::Right));
    columns.extend(measures().map(|(_, heading)| Column::Right(heading)));
    columns.extend([
        Column::Right("share"),
        Column::Bar,
        Column::Right("max/avg"),
        Column::Left("rate"),
    ]);
    columns
}

enum Item {
    Row(RowId),
    /// The children of a row that are not shown.
    Rest(Vec<RowId>),
}

pub fn write(page: &mut Page) {
    let (rows, run_ns) = (page.outline.rows, page.profile.wall_ns());
    let (shown, working_ns) = (shown_rows(page), page.outline.working_ns());
    let mut table = Table::new(&columns());
    // Each item comes with, for each level down to its own, whether that level has more to come.
    let mut to_write: Vec<(Item, Vec<bool>)> = Vec::new();
    let push_children = |to_write: &mut Vec<_>, parent: Option<RowId>, levels: &[bool]| {
        let (seen, rest): (Vec<RowId>, Vec<RowId>) =
            page.outline.children(parent).iter().partition(|&&id| shown[id]);
        let items =
            seen.into_iter().map(Item::Row).chain((!rest.is_empty()).then_some(Item::Rest(rest)));
        for (from_end, item) in items.rev().enumerate() {
            to_write.push((item, [levels, parent.map(|_| from_end > 0).as_slice()].concat()));
        }
    };
    push_children(&mut to_write, None, &[]);
    while let Some((item, levels)) = to_write.pop() {
        match item {
            Item::Row(id) => {
                table.styled_row(Style::Plain, &guide(&levels), &cells(page, id, working_ns[id]));
                push_children(&mut to_write, Some(id), &levels);
            }
            Item::Rest(rest) => {
                let ns: f64 = rest.iter().map(|&id| run_part_ns(page, &rows[id].stats)).sum();
                let threshold = page.threshold(rows.len());
                let are_small =
                    rest.iter().all(|&id| rows[id].stats.wall.mean_ns() < threshold * run_ns);
                let why = if are_small {
                    format!(" under {}%", (threshold * 1e5).round() / 1e3)
                } else {
                    String::new()
                };
                let name = format!("{} more{why}", count(rest.len() as f64));
                table.styled_row(Style::Faint, &guide(&levels), &summary(name, ns, run_ns));
            }
        }
    }
    // Threads run beside each other, so the one that was in regions the longest counts.
    let top = page.outline.children(None).iter().map(|&id| &rows[id]);
    let (threads, own): (Vec<_>, Vec<_>) =
        top.partition(|row| page.profile.kind(row) == Kind::Thread);
    let own: f64 = own.iter().map(|row| run_part_ns(page, &row.stats)).sum();
    let profiled = threads.iter().map(|row| run_part_ns(page, &row.stats)).fold(own, f64::max);
    let rest = if page.options.is_focused { "(outside the focus)" } else { "(not profiled)" };
    table.styled_row(Style::Faint, "", &summary(rest.into(), (run_ns - profiled).max(0.0), run_ns));
    page.gap();
    page.table(&table);
    write_notes(page, &shown);
}

/// A row's elapsed time averaged over all ranks, also those that did not run it.
fn run_part_ns(page: &Page, stats: &Stats) -> f64 {
    stats.wall.sum_ns as f64 / page.profile.rank_count()
}

fn shown_rows(page: &Page) -> Vec<bool> {
    let (rows, outline) = (page.outline.rows, &page.outline);
    // A row weighs as much as its longest descendant, so a path to any shown row is shown.
    let mut weights: Vec<f64> = rows
        .iter()
        .map(|row| {
            (row.stats.wall.max_ns as f64).max(row.stats.mean(Measure::DeviceTime).unwrap_or(0.0))
        })
        .collect();
    for (id, row) in rows.iter().enumerate().rev() {
        row.key.parent.inspect(|&parent| weights[parent] = weights[parent].max(weights[id]));
    }
    let smallest = page.threshold(rows.len()) * page.profile.wall_ns();
    let in_reach = |id: RowId| outline.depth[id] < page.options.depth;
    let mut wanted: Vec<RowId> =
        (0..rows.len()).filter(|&id| weights[id] >= smallest && in_reach(id)).collect();
    let most = if page.brief && page.options.threshold.is_none() { SCREEN } else { usize::MAX };
    wanted.largest_first(|&id| weights[id]);
    let mut shown = vec![false; rows.len()];
    wanted.iter().take(most).for_each(|&id| shown[id] = true);
    // One small row takes no more room than the line that would stand for it.
    for parent in wanted.iter().take(most).map(|&id| Some(id)).chain([None]) {
        let mut hidden = outline.children(parent).iter().filter(|&&id| !shown[id]);
        if let (Some(&only), None) = (hidden.next(), hidden.next()) {
            shown[only] = in_reach(only)
                && outline.children(Some(only)).is_empty()
                && page.options.threshold.is_none();
        }
    }
    shown
}

fn guide(levels: &[bool]) -> String {
    let Some((&has_more, above)) = levels.split_last() else { return String::new() };
    let mut guide: String = match levels.len() {
        ..=GUIDE_LEVELS => {
            above.iter().map(|&has_more| if has_more { "│  " } else { "   " }).collect()
        }
        depth => format!("{:>width$} ", format!("⋯{}", depth + 1), width = 3 * GUIDE_LEVELS - 1),
    };
    guide.push_str(if has_more { "├─ " } else { "└─ " });
    guide
}

fn cells(page: &Page, id: RowId, working_ns: f64) -> Vec<String> {
    let row = &page.outline.rows[id];
    let (stats, wall) = (&row.stats, row.stats.wall);
    let share = fraction(wall.mean_ns(), page.profile.wall_ns());
    let name = page.names.marked_row(page.profile, row);
    let imbalance = match stats.imbalance() {
        Some((ratio, Some(rank))) => format!("{ratio:.2} @{rank}"),
        Some((ratio, None)) => format!("{ratio:.2}"),
        None => String::new(),
    };
    let some_ranks = if (wall.ranks as usize) < page.profile.ranks.len() {
        format!(" on {}", wall.ranks)
    } else {
        String::new()
    };
    let mut cells = vec![
        name,
        count(stats.calls_per_rank()) + &some_ranks,
        time(wall.mean_ns(), stats.error_ns.is_some()),
        time(stats.self_wall_ns(), self_is_estimated(&page.outline, id)),
        stats.cpu_ns_per_rank().map(cpu).unwrap_or_default(),
    ];
    let cell = |measure| stats.mean(measure).map(|mean| amount(measure, mean)).unwrap_or_default();
    cells.extend(measures().map(|(measure, _)| cell(measure)));
    cells.extend([
        percent(share),
        bar(share),
        imbalance,
        rates(stats.work, stats.unit.as_deref(), working_ns).join(", "),
    ]);
    cells
}

fn summary(name: String, ns: f64, run_ns: f64) -> Vec<String> {
    let (share, mut cells) = (
        fraction(ns, run_ns),
        vec![name, String::new(), duration(ns), String::new(), String::new()],
    );
    cells.extend(measures().map(|_| String::new()).chain([percent(share), bar(share)]));
    cells
}

fn write_notes(page: &mut Page, shown: &[bool]) {
    let rows = page.outline.rows;
    let seen = || rows.iter().zip(shown).filter(|(_, shown)| **shown).map(|(row, _)| &row.stats);
    let mut notes = Vec::new();
    if rows.iter().any(|row| row.stats.error_ns.is_some()) {
        let errors = || {
            seen().filter_map(|stats| {
                Some((stats.error_ns? as f64 / stats.total_ns.max(1) as f64, stats))
            })
        };
        let within = errors().map(|(part, _)| part).reduce(f64::max).map(|part| match part {
            ..0.3 => format!(", within {:.0}%", (100.0 * part).ceil()),
            // For calls of a few nanoseconds, the error in time says more.
            _ => format!(
                ", within {}",
                duration(
                    errors().map(|(part, stats)| part * stats.wall.mean_ns()).fold(0.0, f64::max)
                )
            ),
        });
        notes.push(format!(
            "~ estimated from clock ticks{}; call counts are exact",
            within.unwrap_or_default()
        ));
    }
    if seen().any(|stats| stats.cpu_ns.is_some()) {
        notes.push(
            "cpu is processor time from samples, with the children's and summed over threads"
                .into(),
        );
    }
    if seen().any(|stats| stats.inferred) {
        notes.push(
            "? may be misplaced: annotate the function that forks it, or use carry! or context()"
                .into(),
        );
    }
    if seen().any(|stats| stats.threads > stats.wall.ranks) {
        notes.push(
            "threaded rows show their share of the elapsed time; max/avg compares their threads"
                .into(),
        );
    }
    if rows.iter().any(|row| row.key.fold.is_some()) {
        notes.push("[other labels], [deeper calls] and [other paths] hold what was past a limit on the tree".into());
    }
    if !notes.is_empty() {
        page.gap();
    }
    notes.iter().for_each(|note| page.line(Style::Faint, note));
}
