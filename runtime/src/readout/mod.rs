//! Reads the lanes, and turns what it finds into a profile. Only `History::reset` changes anything
//! in a lane, so taking a profile has no effect on later ones.

mod collect;
mod cost;
mod elapsed;
mod fit;
mod history;
mod ledger;
mod marks;
mod phase_sums;
mod phases;
mod reading;
mod row_times;
mod rows;
mod samples;
mod steps;
mod threads;
mod touched;
mod waits;

pub use history::History;
pub use phases::PhaseId;
pub use samples::Draft;
pub use threads::{Panics, Scene};
