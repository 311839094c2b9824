//! All that the process remembers of MPI.

use super::job::{Job, has_started};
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

    /// Why some of the program's calls may be missing.
    pub fn hidden_calls(&self) -> Option<&'static str> {
        let job = self.job.get();
        if job.map_or_else(has_started, |job| !job.was_seen_starting) {
            Some(
                "MPI was started by code whose calls are not seen, such as Fortran's, and its waits count as computing",
            )
        } else {
            job.filter(|job| job.has_fortran_bindings)
                .map(|_| "MPI calls from Fortran are not seen, and their waits count as computing")
        }
    }
}
