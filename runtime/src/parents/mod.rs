//! Keeps track of where a call belongs when that is not simply under the thread's innermost region.
//! These files only keep the books: `region` opens and closes the calls.

mod guess;
mod jobs;
mod moves;
mod position;
mod switches;

pub use guess::{Guess, Guesses};
pub use jobs::{JOB, Outstanding, SPAWN, WAIT};
pub use moves::{Moves, OwnMoves};
pub use position::{OwnPosition, Position, Positions, ThreadKind};
pub use switches::{CallId, Switch, Switches};
