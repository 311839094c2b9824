//! The series of time steps, in bounded memory.

use super::ledger::Baseline;
use super::reading::{ByNode, Live};
use super::rows::Rows;
use super::touched::{Asker, Touched};
use crate::profile::{Bucket, Measure, PathInBucket, RowId, Sum, Work};
use crate::region::Recorder;
use crate::sorting::combine_by_key;
use crate::tree::{Cycles, Node, Role};
use std::collections::BTreeMap;

/// At this many, neighbours are joined in pairs.
const MAX_BUCKETS: usize = 1024;
/// A bucket takes this many nodes, and beyond them those with this part of its time. What it
/// leaves out is carried into a later bucket, so totals stay exact.
const ALWAYS_TAKEN: usize = 128;
const SMALLEST_PART: u64 = 200;
/// Buckets are also joined when they hold this many shares, or as many as there is memory for, but
/// never to under half of [`FEWEST_BUCKETS`].
const MAX_SHARES: usize = 1 << 18;
const FIRST_SHARES: usize = 1 << 13;
const FEWEST_BUCKETS: usize = 32;

#[derive(Clone, Copy, Default, PartialEq)]
struct Figures {
    calls: u64,
    cycles: Cycles,
    /// Items, bytes and flops.
    work: [Sum; 3],
}

impl Figures {
    #[inline]
    fn of(live: &Live) -> Self {
        let work = live.sums.map_or([0; 3], |sums| {
            [sums.read(Measure::Items), sums.read(Measure::Bytes), sums.read(Measure::Flops)]
        });
        Figures { calls: live.calls.calls, cycles: live.calls.cycles, work }
    }

    #[cold]
    fn at_reset(baseline: &Baseline, lane: usize, node: &Node) -> Self {
        let reading = baseline.get(lane, node);
        let work = [Measure::Items, Measure::Bytes, Measure::Flops];
        let work = work.map(|measure| reading.amounts()[measure as usize]);
        Figures { calls: reading.calls.calls, cycles: reading.calls.cycles, work }
    }

    #[inline]
    fn add(&mut self, more: &Figures) {
        (self.calls, self.cycles) =
            (self.calls + more.calls, self.cycles.wrapping_add(more.cycles));
        self.work = std::array::from_fn(|at| self.work[at].wrapping_add(more.work[at]));
    }

    /// An estimate may have been revised down.
    #[inline]
    fn beyond(&self, less: &Figures) -> Figures {
        Figures {
            calls: self.calls.saturating_sub(less.calls),
            cycles: self.cycles.saturating_sub(less.cycles),
            work: std::array::from_fn(|at| self.work[at].wrapping_sub(less.work[at])),
        }
    }
}

/// What one node did.
#[derive(Clone, Copy)]
struct Share {
    node: &'static Node,
    figures: Figures,
}

/// A bucket, by node and in cycles.
struct RawBucket {
    steps: u64,
    cycles: Cycles,
    shares: Vec<Share>,
}

/// A node's sums at the end of the latest step, and how much of them is in buckets.
#[derive(Default)]
struct Balance {
    node: Option<&'static Node>,
    /// Whether it is in [`StepSeries::changed`].
    is_listed: bool,
    latest: Figures,
    booked: Figures,
}

impl Balance {
    #[inline]
    fn unbooked(&self) -> Option<Share> {
        let figures = self.latest.beyond(&self.booked);
        (figures != Figures::default()).then_some(Share { node: self.node?, figures })
    }
}

pub struct StepSeries {
    buckets: Vec<RawBucket>,
    /// How many shares they hold, and how many there is room for.
    shares: usize,
    most_shares: usize,
    /// Steps to a bucket.
    width: u64,
    /// The steps since the last bucket, and when they began and ended.
    pending: u64,
    pending_from: Cycles,
    pub last_step: Cycles,
    pub count: u64,
    balances: ByNode<Balance>,
    /// The lanes and indices of the nodes that the pending steps have changed.
    changed: Vec<(u32, u32)>,
}

impl StepSeries {
    pub const fn new() -> Self {
        StepSeries {
            buckets: Vec::new(),
            shares: 0,
            most_shares: FIRST_SHARES,
            width: 1,
            pending: 0,
            pending_from: 0,
            last_step: 0,
            count: 0,
            balances: ByNode::new(),
            changed: Vec::new(),
        }
    }

    /// Forgets the steps so far, and everything else before `now`.
    pub fn restart(&mut self, now: Cycles) {
        *self = StepSeries { pending_from: now, last_step: now, ..StepSeries::new() };
    }

    pub fn step(
        &mut self,
        recorder: &Recorder,
        touched: &mut Touched,
        baseline: &Baseline,
        now: Cycles,
    ) {
        (self.count, self.pending, self.last_step) = (self.count + 1, self.pending + 1, now);
        touched.read(recorder, now, Asker::Steps, |lane, live| {
            let balance = self.balances.at(lane, live.node.index);
            if balance.node.replace(live.node).is_none() {
                balance.booked = Figures::at_reset(baseline, lane, live.node);
            }
            balance.latest = Figures::of(live);
            if !std::mem::replace(&mut balance.is_listed, true) {
                self.changed.push((lane as u32, live.node.index));
            }
        });
        if self.pending < self.width {
            return;
        }
        let cycles = now.saturating_sub(self.pending_from);
        let mut shares = Vec::with_capacity(self.changed.len().min(ALWAYS_TAKEN));
        for (lane, index) in self.changed.drain(..) {
            let balance = self.balances.at(lane as usize, index);
            balance.is_listed = false;
            let is_large = balance.latest.cycles.saturating_sub(balance.booked.cycles)
                >= cycles / SMALLEST_PART;
            if (shares.len() < ALWAYS_TAKEN || is_large)
                && let Some(share) = balance.unbooked()
            {
                balance.booked.add(&share.figures);
                shares.push(share);
            }
        }
        self.shares += shares.len();
        self.buckets.push(RawBucket { steps: self.pending, cycles, shares });
        (self.pending, self.pending_from) = (0, now);
        let count = self.buckets.len();
        if count == MAX_BUCKETS
            || (count >= FEWEST_BUCKETS && count.is_multiple_of(2) && !self.makes_room(recorder))
        {
            self.coarsen();
        }
    }

    fn makes_room(&mut self, recorder: &Recorder) -> bool {
        let more = 2 * self.most_shares;
        if self.shares > self.most_shares && more <= MAX_SHARES && recorder.room.admit_steps(more) {
            self.most_shares = more;
        }
        self.shares <= self.most_shares
    }

    #[cold]
    fn coarsen(&mut self) {
        let mut old = std::mem::take(&mut self.buckets).into_iter();
        while let Some(pair) = old.next().zip(old.next()) {
            self.buckets.push(join(pair));
        }
        self.shares = self.buckets.iter().map(|bucket| bucket.shares.len()).sum();
        self.width *= 2;
    }

    /// All the steps so far. The last bucket also takes what was being carried.
    pub fn buckets(&self, rows: &mut Rows) -> Vec<Bucket> {
        let pending = RawBucket {
            steps: self.pending,
            cycles: self.last_step.saturating_sub(self.pending_from),
            shares: Vec::new(),
        };
        let all: Vec<&RawBucket> =
            self.buckets.iter().chain((pending.steps > 0).then_some(&pending)).collect();
        let with_rest = |(at, bucket): (usize, &&RawBucket)| {
            let rest = self
                .balances
                .all()
                .take_while(|_| at + 1 == all.len())
                .filter_map(Balance::unbooked);
            by_path(bucket.steps, bucket.cycles, bucket.shares.iter().copied().chain(rest), rows)
        };
        all.iter().enumerate().map(with_rest).collect()
    }
}

/// A path's time is what was really spent at or under it, as in the tree. So a node's time counts
/// for all the rows above it, in place of as much of the time of the node that it ran in.
fn by_path(
    steps: u64,
    cycles: Cycles,
    shares: impl Iterator<Item = Share>,
    rows: &mut Rows,
) -> Bucket {
    // Times wrap while they are summed, since a part of one may be taken before it is added.
    let mut sums = BTreeMap::<RowId, Figures>::new();
    for Share { node, figures: Figures { calls, cycles, work } } in shares {
        if rows.is_timed(node) {
            let (around, ns) =
                (node.chain().skip(1).find(|&outer| rows.is_timed(outer)), rows.ns(cycles));
            for (node, ns) in
                [(node, ns)].into_iter().chain(around.map(|around| (around, ns.wrapping_neg())))
            {
                if let Some(row) = rows.row_of(node).filter(|_| !matches!(node.role, Role::Wait)) {
                    sums.entry(row).or_default().add(&Figures { cycles: ns, ..Figures::default() });
                }
            }
        }
        if rows.is_recorded(node)
            && let Some(row) = rows.row_of(node)
        {
            let calls = if rows.is_shown(node) { calls } else { 0 };
            sums.entry(row).or_default().add(&Figures { calls, cycles: 0, work });
        }
    }
    let mut entries = Vec::with_capacity(sums.len());
    while let Some((path, Figures { calls, cycles: ns, work })) = sums.pop_last() {
        if let Some(parent) = rows.tree.rows[path].key.parent {
            sums.entry(parent).or_default().add(&Figures { cycles: ns, ..Figures::default() });
        }
        let [items, bytes, flops] = work.map(|count| (count > 0).then_some(count));
        let (work, total_ns) = (Work { items, bytes, flops }, (ns as i64).max(0) as Sum);
        if (calls > 0 || total_ns > 0 || work.is_declared()) && !rows.is_a_thread(path) {
            entries.push(PathInBucket {
                path,
                calls: calls.into(),
                total_ns,
                work,
                elapsed_ns: None,
            });
        }
    }
    entries.reverse();
    Bucket { steps, wall_ns: rows.ns(cycles), entries }
}

fn join((first, second): (RawBucket, RawBucket)) -> RawBucket {
    let mut shares = [first.shares, second.shares].concat();
    combine_by_key(
        &mut shares,
        |share| std::ptr::from_ref(share.node),
        |first, later| first.figures.add(&later.figures),
    );
    shares.shrink_to_fit();
    RawBucket { steps: first.steps + second.steps, cycles: first.cycles + second.cycles, shares }
}
