//! What a profile holds about each process.

use super::json::{stored, stored_words};
use super::timeline::Timeline;
use super::tree::RowId;

stored_words! {
    /// What has timed the calls that were not hot.
    pub enum ClockKind {
        Counter = "counter",
        System = "system",
    }
}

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
        /// The profiler's cost beside that of the rows: steps, phases, new paths and switches.
        pub cost_ns: Option<u64>,
        pub clock: Option<ClockKind>,
        /// The time between the kernel's ticks, if any path was timed by those.
        pub tick_ns: Option<u64>,
        /// What it has taken from its peers with one-sided gets.
        pub fetched: Option<Vec<Traffic>>,
        /// The part of `wall_ns` before `MPI_Init` or after `MPI_Finalize`.
        pub outside_mpi_ns: Option<u64>,
        /// For how long the threads that opened regions ran, and for how long they were ready to and
        /// had no processor.
        pub ran_ns: Option<u64>,
        pub waited_ns: Option<u64>,
    }

    /// Where a thread was when the profile was taken, or when it panicked.
    pub struct Stop {
        pub thread: String,
        pub path: RowId,
        /// How long the innermost region had been open.
        pub open_ns: u64,
        pub panicked: bool,
        /// It is there for the thread that has crashed.
        pub crashed: Option<bool>,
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

impl Traffic {
    pub fn add(&mut self, more: Traffic) {
        self.messages = self.messages.saturating_add(more.messages);
        self.bytes = self.bytes.saturating_add(more.bytes);
    }
}
