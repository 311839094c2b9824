//! Adds the figures of every lane's nodes to the rows of a profile.

use super::fit::{Fit, fit};
use super::ledger::{Ledger, Reading};
use super::rows::Rows;
use super::waiting::{Visit, Waiting};
use crate::profile::{Join, Kind, Measure, RowId, Spread, Stats, Sum, Work};
use crate::region::Lane;
use crate::timing::{BLUR, Sampling};
use crate::tree::{Arrival, Cycles, Node, Role};
use std::collections::HashMap;
use std::ptr;

/// What a region costs, in readings of the counter, as `cargo xtask bench` measures it.
const COUNTER_COST: f64 = 2.0;
const TICK_COST: f64 = 0.25;

#[derive(Default)]
pub struct Collected {
    /// How many lanes had anything to show.
    pub threads: u32,
    /// The most time that one spent in communication.
    pub comm_ns: u64,
}

pub fn is_outermost_comm(node: &'static Node) -> bool {
    let is_comm = |node: &Node| node.site.kind == Kind::Comm;
    is_comm(node) && !node.frames().skip(1).any(is_comm)
}

/// The ledger is closed.
pub fn collect(rows: &mut Rows, ledger: &Ledger) -> Collected {
    let (mut waiting, mut collected) = (Waiting::default(), Collected::default());
    for (index, lane) in rows.recorder.lanes().enumerate() {
        let mut by_row: HashMap<RowId, Stats> = HashMap::new();
        let comm_ns = collect_lane(rows, lane, ledger.lane(index), &mut by_row, &mut waiting);
        collected.comm_ns = collected.comm_ns.max(comm_ns);
        collected.threads += u32::from(by_row.values().any(|stats| stats.threads > 0));
        for (row, stats) in by_row {
            rows.tree.rows[row].stats.merge(&stats, Join::Threads);
        }
        waiting.next_thread();
    }
    waiting.subtract_from(&mut rows.tree.rows);
    collected
}

/// Returns the lane's time in communication.
fn collect_lane(
    rows: &mut Rows,
    lane: &Lane,
    readings: &[Reading],
    by_row: &mut HashMap<RowId, Stats>,
    waiting: &mut Waiting,
) -> u64 {
    let nodes: Vec<&Node> = lane.tree.nodes().take(readings.len()).collect();
    let mut readings: Vec<Reading> =
        readings.iter().map(|reading| reading.at_least_zero()).collect();
    // A call that moved to a node with no row is counted where it began.
    for node in
        nodes.iter().filter(|node| matches!(node.role, Role::Continued) && !rows.is_shown(node))
    {
        let calls = std::mem::take(&mut readings[node.index as usize].calls);
        let began_in =
            lane.moves.began_in(node).and_then(|node| readings.get_mut(node.index as usize));
        began_in.into_iter().for_each(|reading| reading.calls += calls);
    }
    let (fits, is_worker) =
        (fit(rows, &nodes, &readings, rows.elapsed()), lane.position.has_been_worker());
    let (mut node_rows, mut comm_ns) = (vec![None; nodes.len()], 0);
    for (index, &node) in nodes.iter().enumerate().filter(|&(index, _)| fits[index].is_needed) {
        let parent = node.parent.unwrap_or(node);
        let parent_row = node_rows[parent.index as usize];
        node_rows[index] = match node.role {
            Role::Anchor { origin, .. } => rows.row_of(origin),
            _ if rows.is_shown(node) => Some(rows.row(parent_row, node)),
            _ => parent_row,
        };
        let Some(row) = node_rows[index] else { continue };
        let (reading, total_ns) = (&readings[index], rows.ns(fits[index].total as Cycles));
        let mut stats = measures(rows, lane, node, reading);
        if let Some((later, work)) = moved_work(rows, lane, node, &mut stats) {
            by_row.entry(later).or_default().merge(&work, Join::InTurn);
        }
        if let Role::Anchor { origin, .. } = node.role {
            if origin.site.kind == Kind::Thread && total_ns > 0 {
                // A thread's row counts the threads that had its name, once for each lane.
                let is_own =
                    nodes.get(origin.index as usize).is_some_and(|&own| ptr::eq(own, origin));
                let is_first = is_own && !by_row.contains_key(&row);
                stats.calls =
                    if is_first { readings[origin.index as usize].calls.into() } else { 0 };
                set_times(&mut stats, rows.rank, total_ns, 0);
            }
            waiting.visit(Visit { row, below: parent_row, busy_ns: total_ns, is_worker });
        } else if rows.is_shown(node) {
            add_calls_and_times(&mut stats, rows, lane, node, reading, &fits[index]);
            waiting.ran(row, total_ns, is_guest(node), is_worker);
            comm_ns += if is_outermost_comm(node) { total_ns } else { 0 };
        }
        by_row.entry(row).or_default().merge(&stats, Join::InTurn);
    }
    comm_ns
}

/// Whether the thread runs it under a path that the thread does not have open itself.
fn is_guest(node: &Node) -> bool {
    let Some(anchor) = node.parent else { return false };
    matches!(anchor.role, Role::Anchor { origin, .. } if origin.path != anchor.parent.map_or(0, |above| above.path))
}

/// Work is declared where a call begins, and belongs where the call is counted. So a node gives up
/// the share of it that it has given up of its calls.
fn moved_work(
    rows: &mut Rows,
    lane: &Lane,
    node: &Node,
    stats: &mut Stats,
) -> Option<(RowId, Stats)> {
    let (later, share) = lane.moves.went_to(node).filter(|&(later, _)| rows.is_shown(later))?;
    let take = |sum: &mut Option<Sum>| {
        let (all, part) = ((*sum)?, ((*sum)? as f64 * share).round() as Sum);
        *sum = (share < 1.0).then(|| all - part.min(all));
        Some(all - sum.unwrap_or(0))
    };
    let Stats { work: Work { items, bytes, flops }, message_bytes, unit, .. } = stats;
    let [items, bytes, flops, message_bytes] = [items, bytes, flops, message_bytes].map(take);
    let moved = Stats {
        work: Work { items, bytes, flops },
        message_bytes,
        unit: unit.clone(),
        ..Stats::default()
    };
    Some((rows.row_of(later)?, moved))
}

fn measures(rows: &Rows, lane: &Lane, node: &Node, reading: &Reading) -> Stats {
    let (mut stats, sums) = (Stats::default(), lane.measures.sums.get(node));
    for (measure, sum) in Measure::ALL.into_iter().zip(reading.measures) {
        let is_measured = sum != 0 || sums.is_some_and(|sums| sums.is_measured(measure));
        stats.add(measure, is_measured.then_some(sum.into()));
    }
    if rows.is_recorded(node) {
        stats.unit = sums.and_then(|sums| sums.unit()).or(node.site.source.unit).map(str::to_owned);
    } else {
        // The parent takes on what a filtered site does, but not what it declares.
        (stats.work, stats.device_ns) = Default::default();
    }
    stats
}

fn set_times(stats: &mut Stats, rank: u32, total_ns: u64, self_ns: u64) {
    (stats.total_ns, stats.self_ns) = (total_ns.into(), self_ns.into());
    (stats.wall, stats.threads) = (Spread::of(rank, total_ns), 1);
}

fn add_calls_and_times(
    stats: &mut Stats,
    rows: &Rows,
    lane: &Lane,
    node: &Node,
    reading: &Reading,
    fit: &Fit,
) {
    let (clock, total_ns) = (&rows.recorder.clock, rows.ns(fit.total as Cycles));
    set_times(stats, rows.rank, total_ns, rows.ns((fit.total - fit.children).max(0.0) as Cycles));
    let open = if node.is_running() {
        rows.now.saturating_sub(node.began()).min(rows.elapsed())
    } else {
        0
    };
    stats.calls = reading.calls.into();
    stats.max_ns = rows.ns(node.longest().max(open)).min(total_ns);
    stats.inferred = matches!(
        node.parent.map(|parent| parent.role),
        Some(Role::Anchor { arrival: Arrival::Guessed, .. })
    );

    let (on_tick, reading_ns) = (reading.ticked.calls as f64, clock.reading_ns(Sampling::Plain));
    let on_counter = reading.calls.saturating_sub(reading.ticked.calls) as f64;
    stats.cost_ns = ((on_counter * COUNTER_COST + on_tick * TICK_COST) * reading_ns) as Sum;
    stats.error_ns = lane.timer.estimates.get(node).filter(|_| on_tick > 0.0).map(|estimate| {
        let tick = clock.machine.tick_ns().unwrap_or(0) as f64 / rows.ns_per_cycle;
        let error = estimate.read(node).error_of_part(reading.ticked, tick as Cycles);
        Sum::from(rows.ns(error)) + (on_counter * BLUR * reading_ns) as Sum
    });
}
