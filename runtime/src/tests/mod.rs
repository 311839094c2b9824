//! Tests that span the layers. The recorder runs on clocks that only they move.

mod clocks;
mod estimates;
mod model;
mod moved_calls;
mod profiles;
mod puppet;
mod random_programs;
mod readings;
mod rig;
