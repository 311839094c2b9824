//! The call tree of one thread. It finds a call's node, counts the call and sums its time. It reads
//! no clock and knows of no feature: those keep what they need for each node in a [`SideTable`].
//!
//! Each type comes in two halves. The one named `Own…` is not `Sync`, so only the thread that
//! records can have it, and only it has methods that write. Any thread may read the other.

mod arena;
mod changes;
mod children;
mod growth;
mod key;
mod node;
mod room;
mod stack;
mod table;

pub use arena::{Arena, Shield};
pub use growth::{Found, MAX_DEPTH, OwnTree, Tree};
pub use key::key;
pub use node::{Arrival, Cycles, Node, OwnNode, Role, STRUCTURE, Shortcut, TOP};
pub use room::{KnownPaths, Room};
pub use stack::Stack;
pub use table::{OwnSideTable, SideTable};
