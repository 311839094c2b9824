//! `.hatchet.json`: Caliper's json-split form, which Hatchet and Thicket load with `from_caliper`.

use super::names::Names;
use crate::profile::outline::{Order, Outline};
use crate::profile::{Profile, RankStats, Stats, TextOut};
use json_writer::JSONObjectWriter;

const COLUMNS: [&str; 6] =
    ["path", "mpi.rank", "sum#time.duration", "inclusive#sum#time.duration", "count", "Node order"];
/// Other top-level keys are read as metadata, so the user's must not take these.
const RESERVED: [&str; 9] = [
    "columns",
    "column_metadata",
    "nodes",
    "data",
    "mpi.world.size",
    "program",
    "command",
    "date",
    "host",
];

pub fn write(profile: &Profile, out: &mut TextOut) {
    let (outline, names) = (Outline::new(&profile.paths, Order::Total), Names::new(profile));
    let (mut file, run) = (JSONObjectWriter::new(out), &profile.run);
    file.value("mpi.world.size", profile.ranks.len() as u64);
    file.value("program", &run.program);
    file.value("command", &run.command.join(" "));
    file.value("date", &run.date);
    file.value("host", profile.ranks.first().map(|rank| &rank.host));
    for (key, value) in &run.meta {
        let prefix = if RESERVED.contains(&key.as_str()) { "meta." } else { "" };
        file.value(&format!("{prefix}{key}"), value);
    }

    file.value("columns", &COLUMNS[..]);
    let mut columns = file.array("column_metadata");
    COLUMNS.iter().for_each(|&column| columns.object().value("is_value", column != "path"));
    columns.end();

    let (mut nodes, places) = (file.array("nodes"), outline.places());
    for row in outline.preorder.iter().map(|&id| &profile.paths[id]) {
        let mut node = nodes.object();
        node.value("label", &names.row(&row.key));
        node.value("column", "path");
        row.key.parent.inspect(|&parent| node.value("parent", places[parent] as u64));
    }
    nodes.end();

    let mut data = file.array("data");
    for (node, &id) in (0_u64..).zip(&outline.preorder) {
        for figures in with_the_rest(&profile.paths[id].stats) {
            let mut cells = data.array();
            cells.value(node);
            cells.value(figures.rank);
            cells.value(figures.self_ns as f64 / 1e9);
            cells.value(figures.total_ns as f64 / 1e9);
            cells.value(figures.calls);
            cells.value(node);
        }
    }
}

/// The ranks that keep no figures of their own share an entry, so that the totals are true.
fn with_the_rest(stats: &Stats) -> Vec<RankStats> {
    let mut each = stats.by_rank();
    if each.len() < stats.wall.ranks as usize {
        let rank = each.last().map_or(0, |last| last.rank.saturating_add(1));
        let Stats { calls, total_ns, self_ns, .. } = *stats;
        let mut rest = RankStats { rank, calls, total_ns, self_ns, wall_ns: 0 };
        for known in &each {
            rest.calls = rest.calls.saturating_sub(known.calls);
            rest.total_ns = rest.total_ns.saturating_sub(known.total_ns);
            rest.self_ns = rest.self_ns.saturating_sub(known.self_ns);
        }
        each.push(rest);
    }
    each
}
