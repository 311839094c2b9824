//! All that the process remembers of MPI.

use super::job::Job;
use super::peers::{PeerLists, Peers};
use super::pending::{ByHandle, Pending};
use std::sync::OnceLock;

pub struct Library {
    /// It is set by `MPI_Init`.
    pub job: OnceLock<Job>,
    pub peers: PeerLists,
    pub requests: ByHandle<Pending>,
    /// The peers of each message that a probe has matched, for the timeline.
    pub matched: ByHandle<Peers>,
}

impl Library {
    pub const fn new() -> Self {
        Library {
            job: OnceLock::new(),
            peers: PeerLists::new(),
            requests: ByHandle::new(),
            matched: ByHandle::new(),
        }
    }
}
