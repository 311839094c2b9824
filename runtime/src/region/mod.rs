//! Opens and closes calls.
//!
//! A call begins in `guard`, which has the shortcuts, and otherwise goes on to `call`. A first call
//! comes by way of `first_call`, and one that ends out of order goes to `ending`.

mod allocation;
mod call;
mod chores;
mod context;
mod ending;
mod first_call;
mod guard;
mod job;
mod lane;
mod task;
mod this_thread;
mod thread_life;

pub use allocation::{allocated, for_the_program, freed};
pub use context::Switched;
pub use first_call::{holder, known_holder, open_first};
pub use guard::{ByHand, Guard};
pub use job::{open_job, open_known_job, spawn};
pub use lane::{Lane, OwnLane, Recorder};
pub use task::TaskRegion;
pub use this_thread::{Busy, is_busy, own_lane, unrecorded};
pub use thread_life::attach;
