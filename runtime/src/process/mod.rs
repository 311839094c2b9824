//! The life of the process: its state, its start, its end, and writing the outputs.

#[cfg(unix)]
mod allocator_probe;
#[cfg(unix)]
mod death;
mod ending;
mod entry;
mod family;
#[cfg(unix)]
mod fatal;
mod helper;
#[cfg(feature = "mpi")]
mod interim;
#[cfg(feature = "mpi")]
pub mod job;
#[cfg(unix)]
mod last_words;
mod locked;
mod outputs;
#[cfg(unix)]
mod python;
#[cfg(feature = "mpi")]
mod sequel;
#[cfg(unix)]
mod signals;
mod start;
mod state;
#[cfg(any(feature = "cuda", feature = "opencl"))]
pub mod watching;

pub use ending::{Occasion, profile, save};
pub use entry::{add_work, enter, recording, started};
#[cfg(all(unix, feature = "mpi"))]
pub use signals::without_crash_handlers;
pub use state::PROCESS;
