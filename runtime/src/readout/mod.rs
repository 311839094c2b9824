//! Reads the lanes, and turns what it finds into a profile. Only `History::reset` changes anything
//! in a lane, so taking a profile has no effect on later ones.

mod collect;
mod fit;
mod history;
mod ledger;
mod marks;
mod phases;
mod rows;
mod steps;
mod threads;
mod waiting;

pub use history::History;
pub use phases::PhaseId;
