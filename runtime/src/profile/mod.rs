//! The profile: plain data, shared by the running program and the command. The types inside
//! `stored!` are the file format, which `docs/formats.md` describes.

#![forbid(unsafe_code)]

#[cfg(feature = "cli")]
pub mod check;
#[cfg(feature = "cli")]
pub mod diff;
pub mod file;
pub mod flat;
#[cfg(feature = "cli")]
mod focus;
#[cfg(feature = "mpi")]
pub mod gather;
pub mod hot_code;
pub(crate) mod json;
pub mod labels;
mod lines;
mod measure;
#[cfg(feature = "_serde")]
mod merge;
#[cfg(feature = "cli")]
mod nest;
pub mod outline;
mod rank;
#[cfg(feature = "cli")]
mod restarts;
mod site;
mod source;
mod spread;
mod stats;
mod steps;
mod text_out;
mod timeline;
mod tree;
mod whole;

pub use lines::{Function, FunctionId, Lines, Spot};
pub use measure::{Quantity, Sum};
pub use rank::{ClockKind, Peak, Rank, Stop, Traffic};
pub use site::{Identity, Kind, Site, distinct_tail};
pub use source::{digest_of_source, read_source};
pub use spread::{Join, Spread};
pub use stats::{DETAILED_RANKS, ForkStats, Measure, RankSet, RankStats, Stats, Work};
pub use steps::{Bucket, PathInBucket, Steps};
pub use text_out::TextOut;
pub use timeline::{Mark, MarkKind, Message, Span, Timeline, Track};
pub use tree::{Fold, Key, Label, PathRow, RowId, SiteId, Tree, TreeBuilder};
pub use whole::{Phase, Profile, Run};
