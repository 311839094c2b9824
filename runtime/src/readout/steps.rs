//! The series of time steps, in bounded memory.

use super::ledger::read_into;
use super::rows::Rows;
use crate::profile::{Bucket, Kind, Measure, PathInBucket, RowId, Work};
use crate::region::Recorder;
use crate::sorting::combine_by_key;
use crate::tree::{Cycles, Node, Role};
use std::collections::HashMap;
use std::iter::successors;

/// At this many, neighbours are joined in pairs.
const MAX_BUCKETS: usize = 1024;
/// A bucket takes this many nodes, and beyond them those with this part of its time. What it
/// leaves out is carried into a later bucket, so totals stay exact.
const ALWAYS_TAKEN: usize = 128;
const SMALLEST_PART: u64 = 200;

/// What one node did: its calls, cycles, items, bytes and flops.
#[derive(Clone, Copy)]
struct Share {
    node: &'static Node,
    sums: [u64; 5],
}

/// A bucket, by node and in cycles.
#[derive(Clone, Default)]
struct RawBucket {
    steps: u64,
    cycles: Cycles,
    shares: Vec<Share>,
}

/// A node's sums at the end of the latest step, and how much of them is in buckets.
#[derive(Clone)]
struct Balance {
    node: &'static Node,
    latest: [u64; 5],
    booked: [u64; 5],
}

impl Balance {
    #[inline]
    fn book(&mut self, shares: &mut Vec<Share>) {
        // An estimate may have been revised down.
        let sums: [u64; 5] =
            std::array::from_fn(|at| self.latest[at].saturating_sub(self.booked[at]));
        if sums != [0; 5] {
            self.booked.iter_mut().zip(sums).for_each(|(booked, more)| *booked += more);
            shares.push(Share { node: self.node, sums });
        }
    }
}

pub struct StepSeries {
    buckets: Vec<RawBucket>,
    /// Steps to a bucket.
    width: u64,
    /// The steps since the last bucket, and when they began and ended.
    pending: u64,
    pending_from: Cycles,
    pub last_step: Cycles,
    pub count: u64,
    balances: Vec<Vec<Balance>>,
}

impl StepSeries {
    pub const fn new() -> Self {
        StepSeries {
            buckets: Vec::new(),
            width: 1,
            pending: 0,
            pending_from: 0,
            last_step: 0,
            count: 0,
            balances: Vec::new(),
        }
    }

    #[inline]
    fn read(&mut self, recorder: &Recorder, now: Cycles, mut then: impl FnMut(&mut Balance)) {
        let open = |node| Balance { node, latest: [0; 5], booked: [0; 5] };
        read_into(recorder, now, &mut self.balances, open, |balance, _, reading| {
            let work = |measure: Measure| reading.measures[measure as usize];
            balance.latest = [
                reading.calls,
                reading.cycles,
                work(Measure::Items),
                work(Measure::Bytes),
                work(Measure::Flops),
            ];
            then(balance);
        });
    }

    /// Forgets the steps so far, and everything else before `now`.
    pub fn restart(&mut self, recorder: &Recorder, now: Cycles) {
        *self = StepSeries { pending_from: now, last_step: now, ..StepSeries::new() };
        self.read(recorder, now, |balance| balance.booked = balance.latest);
    }

    pub fn step(&mut self, recorder: &Recorder, now: Cycles) {
        (self.count, self.pending, self.last_step) = (self.count + 1, self.pending + 1, now);
        if self.pending < self.width {
            return self.read(recorder, now, |_| {});
        }
        let cycles = now.saturating_sub(self.pending_from);
        let mut shares = Vec::with_capacity(
            self.buckets.last().map_or(0, |last| last.shares.len().min(2 * ALWAYS_TAKEN)),
        );
        self.read(recorder, now, |balance| {
            if shares.len() < ALWAYS_TAKEN
                || balance.latest[1].saturating_sub(balance.booked[1]) >= cycles / SMALLEST_PART
            {
                balance.book(&mut shares);
            }
        });
        self.buckets.push(RawBucket { steps: self.pending, cycles, shares });
        (self.pending, self.pending_from) = (0, now);
        if self.buckets.len() == MAX_BUCKETS {
            self.buckets = self.buckets.chunks(2).map(join).collect();
            self.width *= 2;
        }
    }

    /// All the steps so far. The last bucket also takes what was being carried.
    pub fn buckets(&self, rows: &mut Rows) -> Vec<Bucket> {
        let mut rest = RawBucket {
            steps: self.pending,
            cycles: self.last_step.saturating_sub(self.pending_from),
            shares: Vec::new(),
        };
        self.balances.iter().flatten().for_each(|balance| balance.clone().book(&mut rest.shares));
        let mut buckets = self.buckets.clone();
        match buckets.pop_if(|_| rest.steps == 0) {
            Some(last) => buckets.push(join(&[last, rest])),
            None if rest.steps > 0 => buckets.push(rest),
            None => {}
        }
        buckets.into_iter().map(|bucket| by_path(bucket, rows)).collect()
    }
}

/// A path's time is what was really spent at or under it, as in the tree. So a node's time counts
/// for all the rows above it, in place of as much of the time of the node that it ran in.
fn by_path(bucket: RawBucket, rows: &mut Rows) -> Bucket {
    let (mut entries, mut times) = (Vec::new(), HashMap::<RowId, i128>::new());
    for Share { node, sums: [calls, cycles, work @ ..] } in bucket.shares {
        if rows.is_timed(node) {
            let around = node.chain().skip(1).find(|&outer| rows.is_timed(outer));
            for (node, sign) in [(node, 1)].into_iter().chain(around.map(|around| (around, -1))) {
                let row = rows.row_of(node).filter(|_| !matches!(node.role, Role::Wait));
                for row in successors(row, |&row| rows.tree.rows[row].key.parent) {
                    *times.entry(row).or_default() += sign * i128::from(rows.ns(cycles));
                }
            }
        }
        if rows.is_recorded(node)
            && node.site.kind != Kind::Thread
            && let Some(path) = rows.row_of(node)
        {
            let [items, bytes, flops] = work.map(|count| (count > 0).then_some(count.into()));
            let calls = if rows.is_shown(node) { calls.into() } else { 0 };
            entries.push(PathInBucket {
                path,
                calls,
                total_ns: 0,
                work: Work { items, bytes, flops },
            });
        }
    }
    let times = times.into_iter().filter(|&(path, ns)| ns > 0 && !rows.is_a_thread(path));
    entries.extend(times.map(|(path, ns)| PathInBucket {
        path,
        calls: 0,
        total_ns: ns as u128,
        work: Work::default(),
    }));
    let mut bucket = Bucket { steps: bucket.steps, wall_ns: rows.ns(bucket.cycles), entries };
    bucket.tidy();
    bucket
}

fn join(buckets: &[RawBucket]) -> RawBucket {
    let mut shares: Vec<Share> =
        buckets.iter().flat_map(|bucket| &bucket.shares).copied().collect();
    combine_by_key(
        &mut shares,
        |share| std::ptr::from_ref(share.node),
        |first, later| {
            first
                .sums
                .iter_mut()
                .zip(later.sums)
                .for_each(|(sum, more)| *sum = sum.saturating_add(more));
        },
    );
    let total = |field: fn(&RawBucket) -> u64| buckets.iter().map(field).sum();
    RawBucket { steps: total(|bucket| bucket.steps), cycles: total(|bucket| bucket.cycles), shares }
}
