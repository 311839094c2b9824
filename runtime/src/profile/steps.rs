//! The series of time steps. Past a limit, neighbouring steps share a bucket.

use super::json::stored;
use super::measure::{Sum, add, add_if_any};
use super::stats::Work;
use super::tree::RowId;
use crate::sorting::combine_by_key;

stored! {
    #[derive(Default)]
    pub struct Steps {
        pub buckets: Vec<Bucket>,
    }

    #[derive(Default)]
    pub struct Bucket {
        pub steps: u64,
        /// On the slowest rank.
        pub wall_ns: u64,
        /// In order of path.
        pub entries: Vec<PathInBucket>,
    }

    /// What one path did during a bucket's steps, summed over threads and ranks.
    #[derive(Copy, Default)]
    pub struct PathInBucket {
        pub path: RowId,
        pub calls: Sum,
        pub total_ns: Sum,
        pub work: Work,
        /// It is there in a merge of runs, which may have had other numbers of threads and ranks.
        pub elapsed_ns: Option<u64>,
    }
}

impl Bucket {
    pub fn entry(&self, path: RowId) -> PathInBucket {
        let found = self.entries.binary_search_by_key(&path, |entry| entry.path);
        found.map(|at| self.entries[at]).unwrap_or_default()
    }

    /// Puts the entries in order, with one for each path.
    pub fn tidy(&mut self) {
        combine_by_key(
            &mut self.entries,
            |entry| entry.path,
            |first, later| {
                add(&mut first.calls, later.calls);
                add(&mut first.total_ns, later.total_ns);
                first.work.add(later.work);
                add_if_any(&mut first.elapsed_ns, later.elapsed_ns);
            },
        );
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
}
