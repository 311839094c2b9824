//! Reads the lanes, and turns what it finds into a profile. Only `History::reset` changes anything
//! in a lane, so taking a profile has no effect on later ones.

mod collect;
mod elapsed;
mod fit;
mod history;
mod ledger;
mod marks;
mod phases;
mod row_times;
mod rows;
mod steps;
mod threads;

pub use history::History;
pub use phases::PhaseId;
