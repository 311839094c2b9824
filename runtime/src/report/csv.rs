//! `.csv`, `.steps.csv` and `.lines.csv`.

use super::names::Names;
use crate::profile::outline::{Order, Outline};
use crate::profile::{Kind, Measure, Profile, Quantity, Sum, TextOut};
use crate::sorting::combine_by_key;

const FIRST_COLUMNS: [&str; 16] = [
    "id",
    "parent",
    "kind",
    "name",
    "file",
    "line",
    "calls",
    "total_s",
    "self_s",
    "wall_s",
    "ranks",
    "rank_min_s",
    "rank_max_s",
    "max_rank",
    "max_s",
    "error_s",
];
/// The measures follow, with these columns after the first few of them.
const LATER_COLUMNS: [&str; 3] = ["unit", "threads", "inferred"];
const LATER_COLUMNS_AT: usize = FIRST_COLUMNS.len() + 5;
const STEP_COLUMNS: [&str; 11] = [
    "step", "steps", "step_s", "id", "name", "path", "calls", "total_s", "items", "bytes", "flops",
];
const LINE_COLUMNS: [&str; 8] =
    ["id", "function", "file", "line", "leaf", "samples", "cpu_s", "inferred"];

/// A spreadsheet would run a cell that begins like a formula; the apostrophe keeps it text.
fn as_text(text: &str) -> String {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}

fn seconds(ns: Sum) -> String {
    format!("{}.{:09}", ns / 1_000_000_000, ns % 1_000_000_000)
}

fn number(value: Option<Sum>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// With `csv-core`, since the `csv` crate would add a tenth to every user's build.
fn write_record(out: &mut TextOut, cells: &[String]) {
    let (mut writer, mut end) = (csv_core::Writer::new(), 0);
    let mut line = vec![0; cells.iter().map(|cell| 2 * cell.len() + 4).sum()];
    for (at, cell) in cells.iter().enumerate() {
        end += if at > 0 { writer.delimiter(&mut line[end..]).1 } else { 0 };
        end += writer.field(cell.as_bytes(), &mut line[end..]).2;
    }
    end += writer.terminator(&mut line[end..]).1;
    out.push_str(&String::from_utf8_lossy(&line[..end]));
    out.spill();
}

fn in_order<T>(
    first: [T; FIRST_COLUMNS.len()],
    measures: [T; Measure::COUNT],
    later: [T; LATER_COLUMNS.len()],
) -> Vec<T> {
    let mut cells: Vec<T> = first.into_iter().chain(measures).chain(later).collect();
    cells[LATER_COLUMNS_AT..].rotate_right(LATER_COLUMNS.len());
    cells
}

pub fn paths(profile: &Profile, out: &mut TextOut) {
    let (outline, names) = (Outline::new(&profile.paths, Order::Total), Names::new(profile));
    let ids = outline.places();
    let may_have = Measure::ALL.map(|measure| profile.may_have(measure));
    let columns = in_order(FIRST_COLUMNS, Measure::ALL.map(Measure::csv_column), LATER_COLUMNS);
    out.push_str(&(columns.join(",") + ",cpu_s\n"));
    for &row in &outline.preorder {
        let (key, stats) = (&profile.paths[row].key, &profile.paths[row].stats);
        let (site, wall) = (&profile.sites[key.site], stats.wall);
        let first = [
            ids[row].to_string(),
            number(key.parent.map(|parent| ids[parent] as Sum)),
            site.kind.word().to_owned(),
            as_text(&names.row(key)),
            as_text(&site.file),
            number((site.line > 0).then_some(site.line.into())),
            stats.calls.to_string(),
            seconds(stats.total_ns),
            seconds(stats.self_ns),
            seconds(wall.sum_ns / Sum::from(wall.ranks.max(1))),
            wall.ranks.to_string(),
            seconds(wall.min_ns.into()),
            seconds(wall.max_ns.into()),
            wall.max_rank.to_string(),
            if site.kind == Kind::Thread { String::new() } else { seconds(stats.max_ns.into()) },
            stats.error_ns.map(seconds).unwrap_or_default(),
        ];
        let later = [
            as_text(stats.unit.as_deref().unwrap_or_default()),
            stats.threads.to_string(),
            stats.inferred.to_string(),
        ];
        let cell =
            |measure: Measure| match stats.get(measure).filter(|_| may_have[measure as usize]) {
                Some(ns) if measure.quantity() == Quantity::Nanoseconds => seconds(ns),
                count => number(count),
            };
        let mut record = in_order(first, Measure::ALL.map(cell), later);
        record.push(stats.cpu_ns.map(seconds).unwrap_or_default());
        write_record(out, &record);
    }
}

/// One line for each bucket and path. `id` is the path's in the `.csv`.
pub fn steps(profile: &Profile, out: &mut TextOut) {
    let (outline, names) = (Outline::new(&profile.paths, Order::Total), Names::new(profile));
    let ids = outline.places();
    let mut paths: Vec<Option<String>> = vec![None; profile.paths.len()];
    out.push_str(&(STEP_COLUMNS.join(",") + "\n"));
    let mut first: u64 = 0;
    for bucket in &profile.steps.buckets {
        for entry in &bucket.entries {
            let path = paths[entry.path]
                .get_or_insert_with(|| names.path(&profile.paths, entry.path).join(" > "));
            let record: [String; STEP_COLUMNS.len()] = [
                first.to_string(),
                bucket.steps.to_string(),
                seconds(bucket.wall_ns.into()),
                ids[entry.path].to_string(),
                as_text(&names.row(&profile.paths[entry.path].key)),
                as_text(path),
                entry.calls.to_string(),
                seconds(entry.total_ns),
                number(entry.work.items),
                number(entry.work.bytes),
                number(entry.work.flops),
            ];
            write_record(out, &record);
        }
        first = first.saturating_add(bucket.steps);
    }
}

/// One line for each path, source line and running function. `id` is the path's in the `.csv`.
pub fn lines(profile: &Profile, out: &mut TextOut) {
    out.push_str(&(LINE_COLUMNS.join(",") + "\n"));
    let Some(lines) = &profile.lines else { return };
    let ids = Outline::new(&profile.paths, Order::Total).places();
    let mut records = Vec::with_capacity(lines.spots.len());
    for spot in &lines.spots {
        let (function, leaf) =
            (&lines.functions[spot.function], &lines.functions[spot.leaf.unwrap_or(spot.function)]);
        let key = (
            spot.path.map(|row| ids[row] as Sum),
            &function.file,
            spot.line,
            function.shown(),
            leaf.shown(),
            spot.inferred,
        );
        records.push((key, [spot.samples, spot.cpu_ns]));
    }
    combine_by_key(
        &mut records,
        |&(key, _)| key,
        |first, later| first.1 = [0, 1].map(|at| first.1[at].saturating_add(later.1[at])),
    );
    for ((id, file, line, function, leaf, inferred), [samples, cpu_ns]) in records {
        let record: [String; LINE_COLUMNS.len()] = [
            number(id),
            as_text(function),
            as_text(file),
            number((line > 0).then_some(line.into())),
            as_text(leaf),
            samples.to_string(),
            seconds(cpu_ns),
            inferred.to_string(),
        ];
        write_record(out, &record);
    }
}
