//! What a profile holds about each process.

use super::json::stored;
use super::timeline::Timeline;
use super::tree::RowId;

stored! {
    /// One process.
    #[derive(Default)]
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
    pub struct Stop {
        pub thread: String,
        pub path: RowId,
        /// How long the innermost region had been open.
        pub open_ns: u64,
        pub panicked: bool,
    }

    /// The most bytes that were allocated at once.
    pub struct Peak {
        pub bytes: u64,
        pub path: Option<RowId>,
    }

    #[derive(Copy, Default)]
    pub struct Traffic {
        pub peer: u32,
        pub messages: u64,
        pub bytes: u64,
    }
}
