//! Adds the figures of every lane's nodes to the rows of a profile.

use super::cost::cost_ns;
use super::elapsed::Basis;
use super::fit::{Fit, fit};
use super::ledger::{Entry, Ledger};
use super::reading::{Calls, Reading};
use super::row_times::RowTimes;
use super::rows::Rows;
use crate::measures::Sums;
use crate::profile::{Join, Kind, Measure, RowId, Stats, Sum, Work};
use crate::region::Lane;
use crate::timing::{BLUR, Sampling};
use crate::tree::{Arrival, Cycles, Node, Role};

#[derive(Default)]
pub struct Collected {
    /// How many lanes had anything to show.
    pub threads: u32,
    /// The most time that one spent in communication.
    pub comm_ns: u64,
    /// The most that one spent on recording, beside what the rows have.
    pub cost_ns: u64,
}

pub fn is_outermost_comm(node: &'static Node) -> bool {
    let is_comm = |node: &Node| node.site.kind == Kind::Comm;
    is_comm(node) && !node.frames().skip(1).any(is_comm)
}

/// `ledger_of` is given each lane and its number.
pub fn collect(rows: &mut Rows, ledger_of: &dyn Fn(usize, &'static Lane) -> Ledger) -> Collected {
    let (mut times, mut collected) = (RowTimes::default(), Collected::default());
    for (number, lane) in rows.recorder.lanes().enumerate() {
        times.begin_lane(number, lane.position.has_been_in_a_pool());
        let own = collect_lane(rows, lane, ledger_of(number, lane), &mut times);
        collected.comm_ns = collected.comm_ns.max(own.comm_ns);
        collected.cost_ns = collected.cost_ns.max(own.cost_ns);
        collected.threads += own.threads;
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
fn count_forgotten_calls(rows: &Rows, lane: &Lane, ledger: &mut Ledger) {
    for at in 0..ledger.0.len() {
        let Entry { node, reading } = &mut ledger.0[at];
        if matches!(node.role, Role::Continued) && !rows.is_shown(node) {
            let (calls, began_in) =
                (std::mem::take(&mut reading.calls.calls), lane.moves.began_in(node));
            let began_in = began_in.and_then(|node| ledger.position(node));
            began_in.inspect(|&at| ledger.0[at].reading.calls.calls += calls);
        }
    }
}

fn collect_lane(
    rows: &mut Rows,
    lane: &Lane,
    mut ledger: Ledger,
    times: &mut RowTimes,
) -> Collected {
    ledger.0.iter_mut().for_each(|entry| entry.reading.calls = entry.reading.calls.at_least_zero());
    count_forgotten_calls(rows, lane, &mut ledger);
    let (fits, mut standings) =
        (fit(rows, &ledger, rows.elapsed()), vec![Standing::TOP; ledger.0.len()]);
    let mut collected = Collected::default();
    for (index, fit) in fits.iter().enumerate().filter(|(_, fit)| fit.is_needed) {
        let (node, reading) = (ledger.0[index].node, &ledger.0[index].reading.calls);
        let parent = ledger.parent(index).map_or(Standing::TOP, |parent| standings[parent]);
        standings[index] = Standing::of(rows, node, parent);
        let Standing { row, basis, is_guessed } = standings[index];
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
        let cost_ns = cost_ns(rows, lane, node, &ledger.0[index].reading);
        let Some(row) = row else {
            collected.cost_ns += cost_ns;
            continue;
        };
        let mut stats = measures(rows, lane, node, &ledger.0[index].reading);
        if let Some((later, work)) = moved_work(rows, lane, node, &mut stats) {
            rows.tree.rows[later].stats.merge(&work, Join::InTurn);
        }
        stats.inferred = is_guessed && (rows.is_shown(node) || stats.work.is_declared());
        match node.role {
            Role::Anchor { origin, .. } if origin.site.kind == Kind::Thread && length_ns > 0 => {
                // A thread's row counts the threads that had its name, once for each lane.
                let own = ledger.position(origin).filter(|_| !times.has_run_in_this_lane(row));
                stats.calls = own.map_or(0, |own| ledger.0[own].reading.calls.calls.into());
                times.add_calls(row, basis, length_ns);
            }
            Role::Job { .. } => {
                times.add_own(row, basis, own_ns);
                times.add_cost(row, basis, cost_ns);
            }
            _ if rows.is_shown(node) => {
                stats.cost_ns = cost_ns.into();
                add_calls(&mut stats, rows, lane, node, reading, fit);
                times.add_calls(row, basis, length_ns);
                times.add_own(row, basis, own_ns);
                collected.comm_ns += if is_outermost_comm(node) { length_ns } else { 0 };
            }
            _ => times.add_cost(row, basis, cost_ns),
        }
        rows.tree.rows[row].stats.merge(&stats, Join::InTurn);
    }
    collected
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
    let mut stats = Stats::default();
    add_measures(&mut stats, node, lane.measures.sums.get(node), reading);
    if !rows.is_recorded(node) {
        // The parent takes on what a filtered site does, but not what it declares.
        (stats.work, stats.device_ns, stats.unit) = Default::default();
    }
    stats
}

pub fn add_measures(stats: &mut Stats, node: &Node, sums: Option<&Sums>, reading: &Reading) {
    for (measure, sum) in Measure::ALL.into_iter().zip(reading.amounts()) {
        let is_measured = sum != 0 || sums.is_some_and(|sums| sums.is_measured(measure));
        stats.add(measure, is_measured.then_some(sum));
    }
    stats.unit = sums.and_then(|sums| sums.unit()).or(node.site.source.unit).map(str::to_owned);
}

fn add_calls(stats: &mut Stats, rows: &Rows, lane: &Lane, node: &Node, reading: &Calls, fit: &Fit) {
    let clock = &rows.recorder.clock;
    let open = if node.is_running() {
        rows.now.saturating_sub(node.began()).min(rows.elapsed())
    } else {
        0
    };
    stats.calls = reading.calls.into();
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
