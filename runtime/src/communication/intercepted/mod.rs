//! Defines the `MPI_*` functions, and forwards them to `PMPI_*`. `table` lists them, and the other
//! files say what each kind of function moves.
//!
//! # Safety
//! Each `unsafe fn` here has the same contract: its arguments are the program's to the call that
//! `forward` makes. MPI is asked about them only after that call has succeeded, and only about
//! those that the standard makes significant on this rank. So we cause no error of our own.

#![allow(clippy::too_many_arguments)]

mod collectives;
mod completion;
mod files;
mod function;
mod job;
mod point_to_point;
mod requests;
mod table;
mod windows;
