//! The figures of one row, with the list of measures, and how two sets of them combine.

use super::json::stored;
use super::measure::{Quantity, Sum, SumField, add, stats_and_measures};
use super::spread::{Join, Spread};
use crate::sorting::combine_by_key;
use std::borrow::Cow;

/// Only ranks below this keep figures of their own in each row, a message matrix and a timeline.
pub const DETAILED_RANKS: u32 = 256;

stats_and_measures! {
    /// `None` means "not measured".
    #[derive(Default)]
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
        /// Whether a worker had to guess that this is where its job came from.
        pub inferred: bool,
        /// Empty while only one rank has run it; see [`Stats::by_rank`].
        pub detail: Vec<RankStats>,
        /// The part of `wall.sum_ns` that is the row's own. Like the next, early files lack it.
        pub self_wall_ns: Option<Sum>,
        /// The busiest thread's part of `total_ns`, summed over ranks.
        pub busiest_ns: Option<Sum>,
        pub forks: Option<Vec<ForkStats>>,
        /// It is there in a merge of jobs of several sizes.
        pub scaled: Option<Scaled>,
        /// The processor time of its samples and its children's.
        pub cpu_ns: Option<Sum>,
    }

    // A new measure goes last, `as Option<Sum>`, so that earlier files and CSV columns stay valid.
    pub enum Measure {
        Items(Count) { field: work.items, csv: "items" }
        Bytes(Count) { field: work.bytes, csv: "bytes" }
        Flops(Count) { field: work.flops, csv: "flops" }
        MessageBytes(Count) { field: message_bytes as Option<Sum>, csv: "message_bytes" }
        DeviceTime(Nanoseconds) { field: device_ns as Option<Sum>, csv: "device_s", heading: "device" }
        Allocations(Count) { field: allocations as Sum, csv: "allocations" }
        AllocatedBytes(Count) { field: allocated_bytes as Sum, csv: "allocated_bytes" }
    }
}

stored! {
    #[derive(Copy, Default)]
    pub struct Work {
        pub items: Option<Sum>,
        pub bytes: Option<Sum>,
        pub flops: Option<Sum>,
    }

    /// What the sums would be if each job had had `wall.ranks` ranks.
    #[derive(Copy)]
    pub struct Scaled {
        pub calls: Sum,
        pub self_ns: Sum,
    }

    /// The forks on one line of a row's function.
    #[derive(Copy)]
    pub struct ForkStats {
        /// 0 for contexts.
        pub line: u32,
        pub calls: Sum,
        pub jobs: Sum,
        pub elapsed_ns: Sum,
        /// The time really spent in its jobs, on all threads.
        pub busy_ns: Sum,
    }

    #[derive(Copy)]
    pub struct RankStats {
        pub rank: u32,
        pub calls: Sum,
        pub total_ns: Sum,
        pub self_ns: Sum,
        pub wall_ns: u64,
    }
}

impl Work {
    pub fn add(&mut self, other: Work) {
        self.items.add_if_measured(other.items);
        self.bytes.add_if_measured(other.bytes);
        self.flops.add_if_measured(other.flops);
    }

    pub fn is_declared(&self) -> bool {
        *self != Work::default()
    }
}

impl Stats {
    pub fn merge(&mut self, other: &Stats, join: Join) {
        let mut other = Cow::Borrowed(other);
        if join == Join::Resized {
            let ranks = self.wall.ranks.max(other.wall.ranks);
            self.as_if_on(ranks);
            other.to_mut().as_if_on(ranks);
        }
        let other = &*other;
        if self.scaled.or(other.scaled).is_some() {
            let (mut sums, more) = (self.for_averages(), other.for_averages());
            add(&mut sums.calls, more.calls);
            add(&mut sums.self_ns, more.self_ns);
            self.scaled = Some(sums);
        }
        self.self_wall_ns = Some(self.self_wall().saturating_add(other.self_wall()));
        self.busiest_ns = Some(self.busiest().saturating_add(other.busiest()));
        other.forks.as_ref().inspect(|forks| self.add_forks(forks));
        let mut wall = self.wall.join(other.wall, join);
        if wall.ranks > 1 || self.wall.max_rank != other.wall.max_rank {
            wall = self.merge_detail(other, wall);
        }
        self.wall = wall;
        self.threads = match join {
            Join::InTurn | Join::Resized => self.threads.max(other.threads),
            Join::Threads | Join::Ranks => self.threads.saturating_add(other.threads),
        };
        add(&mut self.calls, other.calls);
        add(&mut self.total_ns, other.total_ns);
        add(&mut self.self_ns, other.self_ns);
        add(&mut self.cost_ns, other.cost_ns);
        self.error_ns.add_if_measured(other.error_ns);
        self.cpu_ns.add_if_measured(other.cpu_ns);
        Measure::ALL.into_iter().for_each(|measure| self.add(measure, other.get(measure)));
        self.max_ns = self.max_ns.max(other.max_ns);
        self.inferred |= other.inferred;
        if other.unit > self.unit {
            self.unit.clone_from(&other.unit);
        }
    }

    /// Keeps the elapsed time for one rank, and gives up each rank's own figures.
    pub fn as_if_on(&mut self, ranks: u32) {
        let had = self.wall.ranks;
        if had > 0 {
            let scaled = |sum: Sum| sum.saturating_mul(ranks.into()) / Sum::from(had);
            (self.busiest_ns, self.self_wall_ns) =
                (Some(self.busiest()), Some(scaled(self.self_wall())));
            (self.wall.ranks, self.wall.sum_ns) = (ranks, scaled(self.wall.sum_ns));
            let Scaled { calls, self_ns } = self.for_averages();
            self.scaled = Some(Scaled { calls: scaled(calls), self_ns: scaled(self_ns) });
            self.detail.clear();
        }
    }

    /// The sums to divide by a number of ranks.
    pub fn for_averages(&self) -> Scaled {
        self.scaled.unwrap_or(Scaled { calls: self.calls, self_ns: self.self_ns })
    }

    pub fn calls_per_rank(&self) -> f64 {
        self.for_averages().calls as f64 / f64::from(self.wall.ranks.max(1))
    }

    pub fn cpu_ns_per_rank(&self) -> Option<f64> {
        let scale = self
            .scaled
            .map_or(1.0, |scaled| scaled.self_ns.max(1) as f64 / self.self_ns.max(1) as f64);
        Some(self.cpu_ns? as f64 * scale / f64::from(self.wall.ranks.max(1)))
    }

    pub fn add_forks(&mut self, more: &[ForkStats]) {
        let forks = self.forks.get_or_insert_default();
        forks.extend(more);
        combine_by_key(
            forks,
            |fork| fork.line,
            |first, later| {
                add(&mut first.calls, later.calls);
                add(&mut first.jobs, later.jobs);
                add(&mut first.elapsed_ns, later.elapsed_ns);
                add(&mut first.busy_ns, later.busy_ns);
            },
        );
    }

    fn self_wall(&self) -> Sum {
        let share = || (self.self_ns as f64 / self.total_ns.max(1) as f64).min(1.0);
        self.self_wall_ns.unwrap_or_else(|| (self.wall.sum_ns as f64 * share()) as Sum)
    }

    fn busiest(&self) -> Sum {
        self.busiest_ns.unwrap_or(self.wall.sum_ns)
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

    /// A time for one thread, or a count for one rank.
    pub fn mean(&self, measure: Measure) -> Option<f64> {
        let sharers = match measure.quantity() {
            Quantity::Nanoseconds => self.threads,
            Quantity::Count => self.wall.ranks,
        };
        Some(self.get(measure)? as f64 / f64::from(sharers.max(1)))
    }

    /// The part of the elapsed time that is the row's own.
    pub fn self_wall_ns(&self) -> f64 {
        self.self_wall().min(self.wall.sum_ns) as f64 / f64::from(self.wall.ranks.max(1))
    }

    /// The slowest rank's time over the average, with that rank; or if the ranks are even, the
    /// busiest thread's over the average thread's.
    pub fn imbalance(&self) -> Option<(f64, Option<u32>)> {
        let Spread { ranks, max_ns, max_rank, .. } = self.wall;
        let over_ranks = max_ns as f64 / self.wall.mean_ns();
        if ranks > 1 && over_ranks > 1.05 && self.scaled.is_none() {
            return Some((over_ranks, Some(max_rank)));
        }
        let busiest = self.busiest() as f64 / f64::from(ranks.max(1));
        let over_threads = busiest * f64::from(self.threads) / self.total_ns as f64;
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
