//! Keeps track of where a call belongs when that is not simply under the thread's innermost region.
//! These files only keep the books: `region` opens and closes the calls.

mod forks;
mod moves;
mod position;
mod switches;
mod workers;

pub use forks::forks;
pub use moves::{Moves, OwnMoves};
pub use position::{OwnPosition, Position, Positions, ThreadKind};
pub use switches::{CallId, Switch, Switches};
pub use workers::{JobOrigin, KnownOrigins, is_stolen};
