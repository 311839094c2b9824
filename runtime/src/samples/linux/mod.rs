//! Sampling on Linux.
//!
//! The kernel sends a thread a signal for each period of its processor time (`sources`, `signal`).
//! The handler weighs the sample (`threads`), follows the stack (`unwind`) and counts it (`table`).
//! It takes no lock, does not allocate, and reads the program's memory only through the kernel.

mod frame_rules;
mod machine;
mod memory;
mod modules;
mod names;
mod program_time;
mod rate;
mod sampler;
mod signal;
mod sources;
mod table;
mod threads;
mod unwind;
mod workspaces;

pub use names::Symbols;
pub use sampler::Sampler;
