//! Carries the call path into the jobs of rayon and of `std::thread`.
//!
//! The attribute knows only names, so the choice is made here, by type. A *probe* has an inherent
//! method for the types that we know, and a trait gives all other types one that changes nothing.
//! The compiler prefers the inherent one. `macros/src/on/forks` has the other half.

pub mod functions;
mod iterator;
mod methods;
mod origin;
mod probes;
pub mod traits;

pub use iterator::carry;
pub use origin::{Job, Origin};
pub use rayon;
pub use std::thread;
