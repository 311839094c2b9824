//! All that the process remembers of MPI.

use super::job::Job;
use super::peers::{PeerLists, Peers};
use super::pending::{ByHandle, Pending};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

pub struct Library {
    /// It is set once we know that MPI has started.
    pub job: OnceLock<Job>,
    pub peers: PeerLists,
    pub requests: ByHandle<Pending>,
    /// The peers of each message that a probe has matched, for the timeline.
    pub matched: ByHandle<Peers>,
    pub windows: ByHandle<Peers>,
    /// Whether the ranks have been called to merge.
    pub has_ended: AtomicBool,
}

impl Library {
    pub const fn new() -> Self {
        Library {
            job: OnceLock::new(),
            peers: PeerLists::new(),
            requests: ByHandle::new(),
            matched: ByHandle::new(),
            windows: ByHandle::new(),
            has_ended: AtomicBool::new(false),
        }
    }
}
