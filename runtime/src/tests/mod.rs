//! The recorder, on clocks that only the tests move.

mod clocks;
mod estimates;
mod model;
mod puppet;
mod random_programs;
mod readings;
mod rig;
