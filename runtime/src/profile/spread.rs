//! Elapsed time over ranks, and how two elapsed times combine.

use super::json::stored;
use super::measure::Sum;

/// How two measurements relate, which decides what their elapsed time is together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Join {
    /// One after the other, as in a restart: times add up.
    InTurn,
    /// The same on another number of ranks: the times for one rank add up.
    Resized,
    /// At once in one process: the busier counts.
    Threads,
    /// At once in several processes: their spread is kept.
    Ranks,
}

stored! {
    /// Elapsed time over the ranks that ran a row.
    #[derive(Copy, Default)]
    pub struct Spread {
        pub ranks: u32,
        pub sum_ns: Sum,
        pub min_ns: u64,
        pub min_rank: u32,
        pub max_ns: u64,
        pub max_rank: u32,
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
    pub(super) fn join(self, other: Spread, join: Join) -> Spread {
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
            Join::InTurn | Join::Resized => Spread {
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
