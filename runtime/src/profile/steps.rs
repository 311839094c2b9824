//! The series of time steps. Past a limit, neighbouring steps share a bucket.

use super::stats::add;
use super::{Join, RowId, Sum, Work, json};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Steps {
    pub buckets: Vec<Bucket>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bucket {
    pub steps: u64,
    /// On the slowest rank.
    pub wall_ns: u64,
    /// In order of path.
    pub entries: Vec<Entry>,
}

/// What one path did during a bucket's steps, summed over threads and ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub path: RowId,
    #[serde(serialize_with = "json::sum")]
    pub calls: Sum,
    #[serde(serialize_with = "json::sum")]
    pub total_ns: Sum,
    pub work: Work,
}

impl Bucket {
    pub fn entry(&self, path: RowId) -> Entry {
        self.entries.iter().find(|entry| entry.path == path).copied().unwrap_or_default()
    }

    /// Puts the entries in order, with one for each path.
    pub fn tidy(&mut self) {
        self.entries.sort_by_key(|entry| entry.path);
        self.entries.dedup_by(|later, first| {
            let same = later.path == first.path;
            if same {
                add(&mut first.calls, later.calls);
                add(&mut first.total_ns, later.total_ns);
                first.work.add(later.work);
            }
            same
        });
    }

    fn merge(&mut self, other: Bucket, join: Join) {
        (self.steps, self.wall_ns) = match join {
            Join::InTurn => {
                (self.steps.saturating_add(other.steps), self.wall_ns.saturating_add(other.wall_ns))
            }
            Join::Threads | Join::Ranks => {
                (self.steps.max(other.steps), self.wall_ns.max(other.wall_ns))
            }
        };
        self.entries.extend(other.entries);
        self.tidy();
    }
}

impl Steps {
    pub fn count(&self) -> u64 {
        self.buckets.iter().fold(0, |count, bucket| count.saturating_add(bucket.steps))
    }

    /// The buckets in which to look for trends. The first also holds all that came before the steps.
    pub fn settled(&self) -> &[Bucket] {
        &self.buckets[usize::from(self.buckets.len() > 2)..]
    }

    fn width(&self) -> u64 {
        self.buckets.first().map_or(0, |bucket| bucket.steps)
    }

    /// Joins the buckets in pairs.
    fn coarsen(&mut self) {
        let mut old = std::mem::take(&mut self.buckets).into_iter();
        while let Some(mut first) = old.next() {
            first.merge(old.next().unwrap_or_default(), Join::InTurn);
            self.buckets.push(first);
        }
    }

    pub(super) fn merge(&mut self, mut other: Steps, join: Join) {
        other.buckets.iter_mut().for_each(Bucket::tidy);
        if join == Join::InTurn {
            return self.buckets.extend(other.buckets);
        }
        while self.width() < other.width() && self.buckets.len() > 1 {
            self.coarsen();
        }
        while other.width() < self.width() && other.buckets.len() > 1 {
            other.coarsen();
        }
        self.buckets.resize_with(self.buckets.len().max(other.buckets.len()), Bucket::default);
        self.buckets
            .iter_mut()
            .zip(other.buckets)
            .for_each(|(ours, theirs)| ours.merge(theirs, join));
    }
}
