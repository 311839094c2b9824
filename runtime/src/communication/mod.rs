//! Communication: operations of any transport, and the `MPI_*` functions.

#[cfg(feature = "mpi")]
mod intercepted;
mod operation;

pub use operation::Operation;
