//! Adds the figures of every lane's nodes to the rows of a profile.

use super::elapsed::Basis;
use super::fit::{Fit, fit};
use super::ledger::{Ledger, Reading};
use super::row_times::RowTimes;
use super::rows::Rows;
use crate::profile::{Join, Kind, Measure, RowId, Stats, Sum, Work};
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
    let (mut times, mut collected) = (RowTimes::default(), Collected::default());
    for (index, lane) in rows.recorder.lanes().enumerate() {
        times.begin_lane(index, lane.position.has_been_in_a_pool());
        let (by_row, own) = collect_lane(rows, lane, ledger.lane(index), &mut times);
        collected.comm_ns = collected.comm_ns.max(own.comm_ns);
        collected.threads += own.threads;
        for (row, stats) in by_row {
            rows.tree.rows[row].stats.merge(&stats, Join::Threads);
        }
    }
    times.finish(&mut rows.tree.rows, rows.rank);
    collected
}

/// Where a node stands in the profile.
#[derive(Clone, Copy)]
struct Standing {
    row: Option<RowId>,
    basis: Basis,
    is_guessed: bool,
}

impl Standing {
    const TOP: Standing = Standing { row: None, basis: Basis::Thread, is_guessed: false };

    fn of(rows: &mut Rows, node: &'static Node, parent: Standing) -> Standing {
        match node.role {
            Role::Anchor { origin, .. } | Role::Job { origin } => Standing {
                row: rows.row_of(origin),
                basis: Basis::of(node),
                is_guessed: node.rests_on_a_guess(),
            },
            _ if rows.is_shown(node) => {
                Standing { row: Some(rows.row(parent.row, node)), ..parent }
            }
            _ => parent,
        }
    }
}

/// A call that moved to a node with no row is counted where it began.
fn with_forgotten_calls(
    rows: &Rows,
    lane: &Lane,
    nodes: &[&Node],
    readings: &[Reading],
) -> Vec<Reading> {
    let mut readings: Vec<Reading> =
        readings.iter().map(|reading| reading.at_least_zero()).collect();
    for node in
        nodes.iter().filter(|node| matches!(node.role, Role::Continued) && !rows.is_shown(node))
    {
        let calls = std::mem::take(&mut readings[node.index as usize].calls);
        let began_in =
            lane.moves.began_in(node).and_then(|node| readings.get_mut(node.index as usize));
        began_in.into_iter().for_each(|reading| reading.calls += calls);
    }
    readings
}

fn collect_lane(
    rows: &mut Rows,
    lane: &Lane,
    readings: &[Reading],
    times: &mut RowTimes,
) -> (HashMap<RowId, Stats>, Collected) {
    let nodes: Vec<&Node> = lane.tree.nodes().take(readings.len()).collect();
    let readings = with_forgotten_calls(rows, lane, &nodes, readings);
    let (fits, mut standings) =
        (fit(rows, &nodes, &readings, rows.elapsed()), vec![Standing::TOP; nodes.len()]);
    let (mut by_row, mut collected) = (HashMap::<RowId, Stats>::new(), Collected::default());
    for (index, &node) in nodes.iter().enumerate().filter(|&(index, _)| fits[index].is_needed) {
        standings[index] = Standing::of(
            rows,
            node,
            standings[node.parent.map_or(0, |parent| parent.index as usize)],
        );
        let (Standing { row, basis, is_guessed }, reading, fit) =
            (standings[index], &readings[index], &fits[index]);
        let (length_ns, own_ns) =
            (rows.ns(fit.total as Cycles), rows.ns((fit.total - fit.children).max(0.0) as Cycles));
        collected.threads |= u32::from(rows.is_timed(node));
        match node.role {
            Role::Wait | Role::Spawn => {
                times.add_fork(node, row, basis, reading.calls, rows.ns(reading.cycles))
            }
            Role::Job { origin } => times.add_jobs(origin, reading.calls, length_ns),
            Role::Anchor { origin, arrival: Arrival::GuessedAmongJobs }
                if fit.total > 0.0 || fit.has_calls =>
            {
                times.doubt(origin, row)
            }
            _ => {}
        }
        let Some(row) = row else { continue };
        let mut stats = measures(rows, lane, node, reading);
        if let Some((later, work)) = moved_work(rows, lane, node, &mut stats) {
            by_row.entry(later).or_default().merge(&work, Join::InTurn);
        }
        stats.inferred = is_guessed && (rows.is_shown(node) || stats.work.is_declared());
        match node.role {
            Role::Anchor { origin, .. } if origin.site.kind == Kind::Thread && length_ns > 0 => {
                // A thread's row counts the threads that had its name, once for each lane.
                let is_own =
                    nodes.get(origin.index as usize).is_some_and(|&own| ptr::eq(own, origin));
                let is_first = is_own && !by_row.contains_key(&row);
                (stats.calls, stats.threads) =
                    (if is_first { readings[origin.index as usize].calls.into() } else { 0 }, 1);
                times.add_calls(row, basis, length_ns);
            }
            Role::Wait => times.add_cost(row, basis, cost_ns(rows, reading)),
            Role::Job { .. } => {
                times.add_own(row, basis, own_ns);
                times.add_cost(row, basis, cost_ns(rows, reading));
            }
            _ if rows.is_shown(node) => {
                add_calls(&mut stats, rows, lane, node, reading, fit);
                times.add_calls(row, basis, length_ns);
                times.add_own(row, basis, own_ns);
                collected.comm_ns += if is_outermost_comm(node) { length_ns } else { 0 };
            }
            _ => {}
        }
        by_row.entry(row).or_default().merge(&stats, Join::InTurn);
    }
    (by_row, collected)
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

fn cost_ns(rows: &Rows, reading: &Reading) -> u64 {
    let (on_tick, on_counter) =
        (reading.ticked.calls as f64, reading.calls.saturating_sub(reading.ticked.calls) as f64);
    ((on_counter * COUNTER_COST + on_tick * TICK_COST)
        * rows.recorder.clock.reading_ns(Sampling::Plain)) as u64
}

fn add_calls(
    stats: &mut Stats,
    rows: &Rows,
    lane: &Lane,
    node: &Node,
    reading: &Reading,
    fit: &Fit,
) {
    let clock = &rows.recorder.clock;
    let open = if node.is_running() {
        rows.now.saturating_sub(node.began()).min(rows.elapsed())
    } else {
        0
    };
    (stats.calls, stats.threads, stats.cost_ns) =
        (reading.calls.into(), 1, cost_ns(rows, reading).into());
    stats.max_ns = rows.ns(node.longest().max(open).min(fit.total as Cycles));
    stats.error_ns =
        lane.timer.estimates.get(node).filter(|_| reading.ticked.calls > 0).map(|estimate| {
            let tick = clock.machine.tick_ns().unwrap_or(0) as f64 / rows.ns_per_cycle;
            let error = estimate.read(node).error_of_part(reading.ticked, tick as Cycles);
            let on_counter = reading.calls.saturating_sub(reading.ticked.calls) as f64;
            Sum::from(rows.ns(error))
                + (on_counter * BLUR * clock.reading_ns(Sampling::Plain)) as Sum
        });
}
