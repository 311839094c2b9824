//! The series of time steps, in bounded memory.

use super::ledger::{Field, read_into};
use super::node::Node;
use crate::clock::Cycles;
use crate::sorting::combine_by_key;

/// At this many, neighbours are joined in pairs.
const MAX_BUCKETS: usize = 1024;
/// A bucket takes this many nodes, and beyond them those with this part of its time. What it
/// leaves out is carried into a later bucket, so totals stay exact.
const ALWAYS_TAKEN: usize = 128;
const SMALLEST_PART: u64 = 200;

const FIELDS: [Field; 5] = [Field::Calls, Field::Cycles, Field::Items, Field::Bytes, Field::Flops];

/// What one node did: its calls, cycles, items, bytes and flops.
#[derive(Clone, Copy)]
pub struct Share {
    pub node: &'static Node,
    pub sums: [u64; 5],
}

#[derive(Clone, Default)]
pub struct Bucket {
    pub steps: u64,
    pub cycles: Cycles,
    pub shares: Vec<Share>,
}

/// A node's sums at the end of the latest step, and how much of them is in buckets.
#[derive(Clone)]
struct Account {
    node: &'static Node,
    latest: [u64; 5],
    booked: [u64; 5],
}

impl Account {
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

pub struct Series {
    buckets: Vec<Bucket>,
    /// Steps to a bucket.
    width: u64,
    /// The steps since the last bucket, and when they began and ended.
    pending: u64,
    pending_from: Cycles,
    pub last_step: Cycles,
    pub count: u64,
    accounts: Vec<Vec<Account>>,
}

impl Series {
    pub const fn new() -> Self {
        Series {
            buckets: Vec::new(),
            width: 1,
            pending: 0,
            pending_from: 0,
            last_step: 0,
            count: 0,
            accounts: Vec::new(),
        }
    }

    #[inline]
    fn read(&mut self, now: Cycles, mut then: impl FnMut(&mut Account)) {
        let open = |node| Account { node, latest: [0; 5], booked: [0; 5] };
        read_into(&mut self.accounts, now, open, |account, reading| {
            account.latest = std::array::from_fn(|at| reading[FIELDS[at]]);
            then(account);
        });
    }

    /// Forgets the steps so far, and everything else before `now`.
    pub fn restart(&mut self, now: Cycles) {
        *self = Series { pending_from: now, last_step: now, ..Series::new() };
        self.read(now, |account| account.booked = account.latest);
    }

    pub fn step(&mut self, now: Cycles) {
        (self.count, self.pending, self.last_step) = (self.count + 1, self.pending + 1, now);
        if self.pending < self.width {
            return self.read(now, |_| {});
        }
        let cycles = now.saturating_sub(self.pending_from);
        let mut shares = Vec::with_capacity(
            self.buckets.last().map_or(0, |last| last.shares.len().min(2 * ALWAYS_TAKEN)),
        );
        self.read(now, |account| {
            if shares.len() < ALWAYS_TAKEN
                || account.latest[1].saturating_sub(account.booked[1]) >= cycles / SMALLEST_PART
            {
                account.book(&mut shares);
            }
        });
        self.buckets.push(Bucket { steps: self.pending, cycles, shares });
        (self.pending, self.pending_from) = (0, now);
        if self.buckets.len() == MAX_BUCKETS {
            self.buckets = self.buckets.chunks(2).map(join).collect();
            self.width *= 2;
        }
    }

    /// All the steps so far. The last bucket also takes what was being carried.
    pub fn buckets(&self) -> Vec<Bucket> {
        let mut rest = Bucket {
            steps: self.pending,
            cycles: self.last_step.saturating_sub(self.pending_from),
            shares: Vec::new(),
        };
        self.accounts.iter().flatten().for_each(|account| account.clone().book(&mut rest.shares));
        let mut buckets = self.buckets.clone();
        match buckets.pop_if(|_| rest.steps == 0) {
            Some(last) => buckets.push(join(&[last, rest])),
            None if rest.steps > 0 => buckets.push(rest),
            None => {}
        }
        buckets
    }
}

fn join(buckets: &[Bucket]) -> Bucket {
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
    let total = |field: fn(&Bucket) -> u64| buckets.iter().map(field).sum();
    Bucket { steps: total(|bucket| bucket.steps), cycles: total(|bucket| bucket.cycles), shares }
}
