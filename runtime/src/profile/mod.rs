//! The profile: plain data, shared by the running program and the command. The field names are
//! the file format, which `docs/format.md` describes.

#[cfg(feature = "cli")]
pub mod check;
#[cfg(feature = "cli")]
pub mod diff;
pub mod file;
pub mod flat;
#[cfg(feature = "cli")]
mod focus;
pub(crate) mod json;
pub mod labels;
#[cfg(feature = "_serde")]
mod merge;
pub mod outline;
#[cfg(feature = "mpi")]
pub mod ranks;
mod stats;
mod steps;
mod tree;

pub use stats::{Join, RankSet, RankStats, Spread, Stats, Sum, Work};
pub use steps::{Bucket, Entry, Steps};
pub use tree::{Fold, Key, Label, Row, RowId, SiteId, Tree, TreeBuilder};

use std::collections::BTreeMap;

/// Only ranks below this keep figures of their own in each row, a message matrix and a timeline.
pub const DETAILED_RANKS: u32 = 256;

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Profile {
    pub run: Run,
    pub ranks: Vec<Rank>,
    pub sites: Vec<Site>,
    pub paths: Tree,
    pub phases: Vec<Phase>,
    pub steps: Steps,
    /// Entry `k` counts the sent messages whose size in bytes has `k` binary digits.
    pub message_sizes: Vec<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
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
}

/// One process.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Rank {
    pub rank: u32,
    pub host: String,
    /// Since 1970.
    pub started_ns: u64,
    pub wall_ns: u64,
    pub threads: u32,
    /// The time in communication of the thread that spent the most there.
    pub comm_ns: u64,
    /// Why the profile was taken, unless the program simply ended.
    pub ending: Option<String>,
    pub stops: Vec<Stop>,
    pub peak: Option<Peak>,
    pub sent: Vec<Traffic>,
    pub timeline: Option<Timeline>,
}

/// Where a thread was when the profile was taken, or when it panicked.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Stop {
    pub thread: String,
    pub path: RowId,
    /// How long the innermost region had been open.
    pub open_ns: u64,
    pub panicked: bool,
}

/// The most bytes that were allocated at once.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Peak {
    pub bytes: u64,
    pub path: Option<RowId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Traffic {
    pub peer: u32,
    pub messages: u64,
    pub bytes: u64,
}

/// Times count from the rank's start.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Timeline {
    pub tracks: Vec<Track>,
    pub marks: Vec<Mark>,
    pub marks_left_out: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Track {
    pub thread: String,
    pub spans: Vec<Span>,
    pub left_out: u64,
    /// Spans shorter than this were dropped to make room.
    pub shortest_ns: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Span {
    pub path: RowId,
    pub start_ns: u64,
    pub duration_ns: u64,
    pub message: Option<Message>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Message {
    pub bytes: Option<u64>,
    pub peer: Option<u32>,
    pub tag: Option<i32>,
}

/// A phase, a step or a named point.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Mark {
    pub kind: MarkKind,
    pub name: String,
    pub start_ns: u64,
    pub duration_ns: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "_serde", serde(rename_all = "lowercase"))]
pub enum MarkKind {
    Phase,
    Step,
    Point,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Phase {
    pub name: String,
    pub stats: Stats,
    pub paths: Tree,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "_serde", serde(rename_all = "lowercase"))]
pub enum Kind {
    #[default]
    Region,
    Comm,
    Thread,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Site {
    pub kind: Kind,
    pub module: String,
    pub name: String,
    /// `name` with the module paths of its types, where it has any.
    pub qualified: Option<String>,
    pub file: String,
    pub line: u32,
    /// Whether the filter left it out, so that having no row says nothing about it.
    pub filtered: bool,
}

/// What makes two sites the same in a merge or a comparison. A line number is no part of it.
pub type Identity = (Kind, String, String);

impl Site {
    pub fn identity(&self) -> Identity {
        (self.kind, self.module.clone(), self.qualified.as_ref().unwrap_or(&self.name).clone())
    }
}

impl Profile {
    /// The elapsed time of the run, averaged over its ranks.
    pub fn wall_ns(&self) -> f64 {
        self.ranks.iter().map(|rank| rank.wall_ns as f64).sum::<f64>() / self.rank_count()
    }

    pub fn rank_count(&self) -> f64 {
        self.ranks.len().max(1) as f64
    }

    pub fn kind(&self, row: &Row) -> Kind {
        self.sites[row.key.site].kind
    }

    /// A path's elapsed time during some steps. Buckets hold thread time, which is scaled as it is
    /// over the whole run.
    pub fn elapsed_in(&self, bucket: &Bucket, path: RowId) -> f64 {
        let stats = &self.paths[path].stats;
        bucket.entry(path).total_ns as f64 * stats.wall.mean_ns() / stats.total_ns.max(1) as f64
    }

    /// Calls `visit` on each reference to a row of `paths` from outside the tree.
    #[cfg(feature = "_serde")]
    fn each_reference(&mut self, mut visit: impl FnMut(&mut RowId)) {
        for rank in &mut self.ranks {
            rank.stops.iter_mut().for_each(|stop| visit(&mut stop.path));
            rank.peak.iter_mut().flat_map(|peak| &mut peak.path).for_each(&mut visit);
            let tracks = rank.timeline.iter_mut().flat_map(|timeline| &mut timeline.tracks);
            tracks.flat_map(|track| &mut track.spans).for_each(|span| visit(&mut span.path));
        }
        let entries = self.steps.buckets.iter_mut().flat_map(|bucket| &mut bucket.entries);
        entries.for_each(|entry| visit(&mut entry.path));
    }
}

#[cfg(all(test, feature = "cli"))]
mod tests;
