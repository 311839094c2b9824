//! The life of the process: its state, its start, its end, and writing the outputs.

mod ending;
mod entry;
mod helper;
#[cfg(feature = "mpi")]
pub mod job;
mod outputs;
#[cfg(unix)]
mod signals;
mod start;
mod state;

pub use ending::{Occasion, profile};
#[cfg(any(feature = "cuda", feature = "opencl"))]
pub use entry::watch;
pub use entry::{add_work, enter, recording, started};
pub use state::PROCESS;
