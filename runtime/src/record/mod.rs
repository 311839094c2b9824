//! The recorder. Each thread sums into a tree of its own, its [lane](lane::Lane), whose
//! [nodes](node::Node) are call paths. A call goes through `guard`; what is rare goes on to
//! `call`. `collect` turns the lanes into a profile.

mod arena;
mod call;
mod children;
mod collect;
mod context;
pub mod devices;
mod estimate;
mod guard;
mod hot;
mod key;
mod lane;
mod ledger;
pub mod memory;
pub mod messages;
mod naming;
mod nesting;
mod node;
mod paths;
mod session;
mod site;
mod steps;
mod task;
mod thread_exit;
mod timeline;
mod waiting;
mod work;
mod workers;

pub use call::allocator_is_annotated;
pub use context::{Entered, Place};
pub use guard::{ByHand, Guard, enter};
#[cfg(feature = "mpi")]
pub use lane::calls_so_far;
pub use lane::{is_busy, note_panic, unrecorded};
pub use nesting::confirm_open;
pub use session::{PhaseId, Session};
pub use site::{
    Body, Fork, Listed, Name, Scope, Site, Source, configure, is_recording, settings,
    wants_timeline,
};
pub use task::Task;
pub use work::{Work, add_work};

/// Starts what the process needs for a report. It is called on each slow path, before recording.
pub type Start = fn();

#[cfg(test)]
mod tests;
