//! A whole profile, and the facts about its run.

use super::json::stored;
use super::lines::Lines;
use super::rank::{Rank, Traffic};
use super::site::{Kind, Site};
use super::stats::{Measure, Stats};
use super::steps::{Bucket, Steps};
use super::tree::{PathRow, RowId, Tree};
use crate::sorting::combine_by_key;
use std::collections::BTreeMap;

stored! {
    #[derive(Default)]
    pub struct Profile {
        pub run: Run,
        pub ranks: Vec<Rank>,
        pub sites: Vec<Site>,
        pub paths: Tree,
        pub phases: Vec<Phase>,
        pub steps: Steps,
        /// Entry `k` counts the sent messages whose size in bytes has `k` binary digits.
        pub message_sizes: Vec<u64>,
        /// It is there if samples were taken.
        pub lines: Option<Lines>,
    }

    #[derive(Default)]
    pub struct Run {
        pub program: String,
        pub command: Vec<String>,
        pub date: String,
        pub debug: bool,
        /// How device work was timed, if any was.
        pub device: Option<String>,
        /// How many ranks the job had, which is more than `ranks` holds if some left no profile.
        pub job_size: u32,
        pub meta: BTreeMap<String, String>,
        /// What a reader has to know to trust the figures.
        pub warnings: Vec<String>,
        /// Why the ranks' times do not tell which rank is slow.
        pub incomparable: Option<String>,
        /// In a merge of restarts, the sum of their lengths.
        pub length_ns: Option<u64>,
    }

    pub struct Phase {
        pub name: String,
        pub stats: Stats,
        pub paths: Tree,
        pub lines: Option<Lines>,
    }
}

impl Profile {
    /// The elapsed time of the run, which lasts as long as its last rank.
    pub fn wall_ns(&self) -> f64 {
        self.ranks.iter().map(|rank| rank.wall_ns).chain(self.run.length_ns).max().unwrap_or(0)
            as f64
    }

    /// What has gone from each rank to each other, whichever of them made the call.
    pub fn traffic(&self) -> Vec<(u32, Traffic)> {
        let mut all = Vec::new();
        for rank in &self.ranks {
            all.extend(rank.sent.iter().map(|&sent| (rank.rank, sent)));
            let fetched = rank.fetched.iter().flatten();
            all.extend(fetched.map(|&got| (got.peer, Traffic { peer: rank.rank, ..got })));
        }
        combine_by_key(
            &mut all,
            |(from, sent)| (*from, sent.peer),
            |first, later| first.1.add(later.1),
        );
        all
    }

    pub fn rank(&self, index: u32) -> Option<&Rank> {
        self.ranks.binary_search_by_key(&index, |rank| rank.rank).ok().map(|at| &self.ranks[at])
    }

    pub fn rank_count(&self) -> f64 {
        self.ranks.len().max(1) as f64
    }

    pub fn kind(&self, row: &PathRow) -> Kind {
        self.sites[row.key.site].kind
    }

    /// The format has no way to leave allocations out, and stores zeros if none were counted.
    pub fn may_have(&self, measure: Measure) -> bool {
        !matches!(measure, Measure::Allocations | Measure::AllocatedBytes)
            || self.ranks.iter().any(|rank| rank.peak.is_some())
    }

    /// A path's elapsed time during some steps. Buckets hold thread time, which is scaled as it is
    /// over the whole run, unless that is made of several.
    pub fn elapsed_in(&self, bucket: &Bucket, path: RowId) -> f64 {
        let (stats, entry) = (&self.paths[path].stats, bucket.entry(path));
        let scaled = || entry.total_ns as f64 * stats.wall.mean_ns() / stats.total_ns.max(1) as f64;
        entry.elapsed_ns.map_or_else(scaled, |ns| ns as f64)
    }

    /// Calls `visit` on each reference to a row of `paths` from outside the tree.
    #[cfg(feature = "_serde")]
    pub(crate) fn each_reference(&mut self, mut visit: impl FnMut(&mut RowId)) {
        for rank in &mut self.ranks {
            rank.stops.iter_mut().for_each(|stop| visit(&mut stop.path));
            rank.peak.iter_mut().flat_map(|peak| &mut peak.path).for_each(&mut visit);
            let tracks = rank.timeline.iter_mut().flat_map(|timeline| &mut timeline.tracks);
            tracks.flat_map(|track| &mut track.spans).for_each(|span| visit(&mut span.path));
        }
        let entries = self.steps.buckets.iter_mut().flat_map(|bucket| &mut bucket.entries);
        entries.for_each(|entry| visit(&mut entry.path));
        let spots = self.lines.iter_mut().flat_map(|lines| &mut lines.spots);
        spots.flat_map(|spot| &mut spot.path).for_each(visit);
    }
}
