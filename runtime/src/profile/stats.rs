//! The figures of one row, and how two sets of them combine.

use super::DETAILED_RANKS;
use crate::sorting::combine_by_key;

/// Nanoseconds or operations summed over a large job do not fit in 64 bits. Sums are integers so
/// that a merge gives the same result in any order.
pub type Sum = u128;

/// How two measurements relate, which decides what their elapsed time is together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Join {
    /// One after the other, as in a restart: times add up.
    InTurn,
    /// At once in one process: the busier counts.
    Threads,
    /// At once in several processes: their spread is kept.
    Ranks,
}

/// `None` means "not measured".
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Stats {
    pub calls: Sum,
    pub total_ns: Sum,
    pub self_ns: Sum,
    pub max_ns: u64,
    pub wall: Spread,
    /// How many threads ran it, over all ranks.
    pub threads: u32,
    /// The estimated cost of recording it.
    pub cost_ns: Sum,
    pub error_ns: Option<Sum>,
    pub work: Work,
    pub unit: Option<String>,
    pub message_bytes: Option<Sum>,
    pub device_ns: Option<Sum>,
    pub allocations: Sum,
    pub allocated_bytes: Sum,
    /// Whether a worker had to guess that this is where its job came from.
    pub inferred: bool,
    /// Empty while only one rank has run it; see [`Stats::by_rank`].
    pub detail: Vec<RankStats>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Work {
    pub items: Option<Sum>,
    pub bytes: Option<Sum>,
    pub flops: Option<Sum>,
}

/// Elapsed time over the ranks that ran a row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Spread {
    pub ranks: u32,
    pub sum_ns: Sum,
    pub min_ns: u64,
    pub min_rank: u32,
    pub max_ns: u64,
    pub max_rank: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RankStats {
    pub rank: u32,
    pub calls: Sum,
    pub total_ns: Sum,
    pub self_ns: Sum,
    pub wall_ns: u64,
}

pub fn add(sum: &mut Sum, more: Sum) {
    *sum = sum.saturating_add(more);
}

fn add_measured(sum: &mut Option<Sum>, more: Option<Sum>) {
    if let Some(more) = more {
        add(sum.get_or_insert(0), more);
    }
}

impl Work {
    pub fn add(&mut self, other: Work) {
        add_measured(&mut self.items, other.items);
        add_measured(&mut self.bytes, other.bytes);
        add_measured(&mut self.flops, other.flops);
    }

    pub fn is_declared(&self) -> bool {
        *self != Work::default()
    }
}

impl Spread {
    pub fn of(rank: u32, ns: u64) -> Self {
        Spread {
            ranks: 1,
            sum_ns: ns.into(),
            min_ns: ns,
            min_rank: rank,
            max_ns: ns,
            max_rank: rank,
        }
    }

    pub fn mean_ns(&self) -> f64 {
        self.sum_ns as f64 / f64::from(self.ranks.max(1))
    }

    /// A tie goes to the lower rank, whatever the order of merging.
    fn join(self, other: Spread, join: Join) -> Spread {
        if self.ranks == 0 || other.ranks == 0 {
            return if self.ranks == 0 { other } else { self };
        }
        let sum_ns = self.sum_ns.saturating_add(other.sum_ns);
        let low = std::cmp::min_by_key(self, other, |spread| (spread.min_ns, spread.min_rank));
        let high = std::cmp::max_by_key(self, other, |spread| (spread.max_ns, !spread.max_rank));
        let (min_ns, min_rank) = (low.min_ns, low.min_rank);
        match join {
            Join::Threads => high,
            Join::Ranks => Spread {
                ranks: self.ranks.saturating_add(other.ranks),
                sum_ns,
                min_ns,
                min_rank,
                ..high
            },
            Join::InTurn => Spread {
                ranks: self.ranks.max(other.ranks),
                sum_ns,
                min_ns: self.min_ns.saturating_add(other.min_ns),
                min_rank,
                max_ns: self.max_ns.saturating_add(other.max_ns),
                max_rank: high.max_rank,
            },
        }
    }
}

impl Stats {
    pub fn merge(&mut self, other: &Stats, join: Join) {
        let mut wall = self.wall.join(other.wall, join);
        if wall.ranks > 1 || self.wall.max_rank != other.wall.max_rank {
            wall = self.merge_detail(other, wall);
        }
        self.wall = wall;
        self.threads = match join {
            Join::InTurn => self.threads.max(other.threads),
            Join::Threads | Join::Ranks => self.threads.saturating_add(other.threads),
        };
        add(&mut self.calls, other.calls);
        add(&mut self.total_ns, other.total_ns);
        add(&mut self.self_ns, other.self_ns);
        add(&mut self.cost_ns, other.cost_ns);
        add(&mut self.allocations, other.allocations);
        add(&mut self.allocated_bytes, other.allocated_bytes);
        add_measured(&mut self.error_ns, other.error_ns);
        add_measured(&mut self.message_bytes, other.message_bytes);
        add_measured(&mut self.device_ns, other.device_ns);
        self.work.add(other.work);
        self.max_ns = self.max_ns.max(other.max_ns);
        self.inferred |= other.inferred;
        if other.unit > self.unit {
            self.unit.clone_from(&other.unit);
        }
    }

    /// Returns the spread: from the detail if that covers every rank, else `rough`.
    fn merge_detail(&mut self, other: &Stats, rough: Spread) -> Spread {
        let (mut detail, more) = (self.by_rank(), other.by_rank());
        let complete =
            detail.len() + more.len() == self.wall.ranks as usize + other.wall.ranks as usize;
        detail.extend(more);
        combine_by_key(
            &mut detail,
            |figures| figures.rank,
            |first, later| {
                add(&mut first.calls, later.calls);
                add(&mut first.total_ns, later.total_ns);
                add(&mut first.self_ns, later.self_ns);
                first.wall_ns = first.wall_ns.saturating_add(later.wall_ns);
            },
        );
        let each = detail.iter().map(|figures| Spread::of(figures.rank, figures.wall_ns));
        let exact = each.fold(Spread::default(), |all, one| all.join(one, Join::Ranks));
        let wall = if complete { exact } else { rough };
        detail.retain(|figures| figures.rank < DETAILED_RANKS && wall.ranks > 1);
        self.detail = detail;
        wall
    }

    /// Each rank's figures, as far as they are kept.
    pub fn by_rank(&self) -> Vec<RankStats> {
        let Stats { calls, total_ns, self_ns, wall, .. } = *self;
        match wall.ranks {
            1 => vec![RankStats {
                rank: wall.max_rank,
                calls,
                total_ns,
                self_ns,
                wall_ns: wall.max_ns,
            }],
            _ => self.detail.clone(),
        }
    }

    /// For one thread.
    pub fn device_mean_ns(&self) -> Option<f64> {
        Some(self.device_ns? as f64 / f64::from(self.threads.max(1)))
    }

    /// The part of the elapsed time that is the row's own.
    pub fn self_wall_ns(&self) -> f64 {
        self.wall.mean_ns() * (self.self_ns as f64 / self.total_ns.max(1) as f64).min(1.0)
    }

    /// The slowest rank's time over the average, with that rank; or if the ranks are even, the
    /// busiest thread's over the average thread's.
    pub fn imbalance(&self) -> Option<(f64, Option<u32>)> {
        let Spread { ranks, max_ns, max_rank, .. } = self.wall;
        let over_ranks = max_ns as f64 / self.wall.mean_ns();
        if ranks > 1 && over_ranks > 1.05 {
            return Some((over_ranks, Some(max_rank)));
        }
        let over_threads = self.wall.mean_ns() * f64::from(self.threads) / self.total_ns as f64;
        (self.threads > ranks && self.total_ns > 0).then_some((over_threads, None))
    }
}

/// The ranks that ran any of several rows.
#[derive(Clone, Debug, Default)]
pub struct RankSet {
    known: [u64; DETAILED_RANKS as usize / 64],
    /// What we can tell of the ranks with no detail.
    at_least: u32,
}

impl RankSet {
    pub fn add(&mut self, stats: &Stats) {
        self.at_least = self.at_least.max(stats.wall.ranks);
        for rank in stats.detail.iter().map(|figures| figures.rank).chain([stats.wall.max_rank]) {
            self.known
                .get_mut(rank as usize / 64)
                .into_iter()
                .for_each(|word| *word |= 1 << (rank % 64));
        }
    }

    pub fn count(&self) -> f64 {
        self.known
            .iter()
            .map(|word| word.count_ones())
            .sum::<u32>()
            .max(self.at_least)
            .max(1)
            .into()
    }
}
