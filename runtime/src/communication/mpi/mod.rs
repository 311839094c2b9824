//! Defines the `MPI_*` functions, and forwards them to `PMPI_*`. `table` lists them; `call`,
//! `collectives` and `requests` say what each kind moves; `job` has start and end.
//!
//! MPI is asked about a call's arguments only after the call has succeeded, and only about those
//! that the standard makes significant on this rank, so we cause no error of our own.

// Every function here is handed the program's arguments to MPI, and may rely on what the standard
// requires of them once the call has succeeded.
#![allow(unsafe_op_in_unsafe_fn, clippy::too_many_arguments)]

mod call;
mod collectives;
mod job;
mod meeting;
mod peers;
mod requests;
mod table;

/// Each `MPI_*` returns an `int`, and this one means success.
const SUCCESS: std::ffi::c_int = 0;
